"""DeepGEMM's `fp8_fp4_` functions, against float64."""

import math

import pytest
import torch

import layouts
from calls import below, ints
from layouts import FN
from mlac import compat
from test_selection_rules import assert_close, hide_from, score

PAGE, KEYS, HEADS = 32, 192, 32
BF16_BOUND = 1e-3 + 2**-8


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def encode(rows, is_fp4, device):
    """DeepGEMM's pair, and what it stands for."""
    if not is_fp4:
        return (rows.to(FN).to(device), None), rows.to(FN).double()
    layout = layouts.mxfp4(rows.shape[-1])
    codes, scales = layout.encode(rows)
    packed = torch.nn.functional.pad(scales, (0, 4 - scales.shape[-1])).view(torch.int32)[..., 0]
    return (codes.view(torch.int8).to(device), packed.to(device)), layout.decode(codes, scales)


def encode_keys(is_fp4, width, device):
    pair, keys = encode(torch.randn(KEYS, width), is_fp4, device)
    scales = torch.rand(KEYS) + 0.5
    return (pair, keys) if is_fp4 else ((pair[0], scales.to(device)), keys * scales[:, None])


def to_pages(pair):
    planes = [part.view(torch.uint8).view(KEYS // PAGE, -1) for part in pair]
    return torch.cat(planes, 1).view(KEYS // PAGE, PAGE, 1, -1)


CASES = pytest.mark.parametrize(
    ("is_fp4", "width", "dtype"),
    [(False, 32, torch.float32), (True, 64, torch.float32), (True, 128, torch.bfloat16)],
)


def get_bound(dtype):
    return BF16_BOUND if dtype == torch.bfloat16 else 1e-3


@CASES
def test_ranges(device, is_fp4, width, dtype):
    q, exact = encode(torch.randn(5, HEADS, width), is_fp4, device)
    (kv, keys), weights = encode_keys(is_fp4, width, device), torch.randn(5, HEADS).to(dtype)
    starts, ends = ints(0, 0, 7, 90, 3), ints(KEYS, 70, 60, 190, 3)
    found = compat.fp8_fp4_mqa_logits(
        q, kv, weights.to(device), starts.to(device), ends.to(device), logits_dtype=dtype
    )
    expected = hide_from(score(exact, keys, weights), ends)
    expected[torch.arange(KEYS) < starts[:, None]] = -math.inf
    assert_close(found, expected, get_bound(dtype))
    assert found.dtype == dtype
    assert found.stride(0) * found.itemsize == 1024


@CASES
def test_pages(device, is_fp4, width, dtype):
    q, exact = encode(torch.randn(2, 2, HEADS, width), is_fp4, device)
    (kv, keys), weights = encode_keys(is_fp4, width, device), torch.randn(4, HEADS).to(dtype)
    table, lengths = torch.arange(6).flip(0).repeat(2, 1).int(), ints([40, 41], [KEYS, 99])
    arguments = weights.to(device), lengths.to(device), table.to(device), None, KEYS, True, dtype
    found = compat.fp8_fp4_paged_mqa_logits(q, to_pages(kv), *arguments)
    scores = score(exact.flatten(0, 1), keys.view(6, PAGE, -1).flip(0).flatten(0, 1), weights)
    assert_close(found, hide_from(scores, lengths.flatten()), get_bound(dtype))


@pytest.mark.parametrize("kind", ["aligned", "unaligned", "paged"])
def test_candidates(device, kind):
    q, exact = encode(torch.randn(4, HEADS, 128), True, device)
    (kv, keys), weights = encode_keys(True, 128, device), torch.randn(4, HEADS).bfloat16()
    starts = ints(0, 3, 13, 40) * (kind != "paged")
    ends, blocks = ints(KEYS, 100, 150, 170), below(20, 4, 12).sort().values
    bounds = starts.to(device), ends.to(device)
    if kind == "paged":
        table = torch.arange(6, device=device).repeat(4, 1)
        metadata = compat.get_paged_sparse_mqa_logits_metadata(
            bounds[1], table, None, PAGE, blocks.to(device), torch.int8, 8
        )
        q = q[0][:, None], q[1][:, None]
        found = compat.fp8_fp4_paged_sparse_mqa_logits(
            q, to_pages(kv), weights.to(device), metadata, 12, 8
        )
    else:
        moved = kind == "unaligned"
        metadata = compat.get_sparse_mqa_logits_metadata(
            *bounds, KEYS, blocks.to(device), torch.int8, 8, moved
        )
        found = compat.fp8_fp4_sparse_mqa_logits(q, kv, weights.to(device), metadata, 12, 8, moved)
    scores = hide_from(score(exact, keys, weights), ends)
    scores[torch.arange(KEYS) < starts[:, None]] = -math.inf
    firsts = blocks * 8 + (starts % 8 * (kind == "unaligned"))[:, None]
    positions = (firsts[..., None] + torch.arange(8)).flatten(1)
    assert found.dtype == torch.bfloat16
    assert_close(found, scores.gather(1, positions), BF16_BOUND)
