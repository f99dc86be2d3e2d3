"""Windows, scales on values, and rows of any width, against float64."""

import math

import pytest
import torch

import mlac
from calls import below, ints, normal, positive
from layouts import FN
from mlac import View
from places import FAMILIES, NATIVE, assert_same_bits, enter, name_place

PAGE, PAGES, WINDOW = 48, 20, 100
FEW = pytest.mark.parametrize("device", [*NATIVE, "cpu:sm_90a"], ids=name_place, indirect=True)


@pytest.fixture(params=FAMILIES, ids=name_place)
def device(request, monkeypatch):
    torch.manual_seed(0)
    return enter(request.param, monkeypatch)


def attend(q, keys, values, scale, window):
    """One request, whose last query is at its last key."""
    behind = torch.arange(len(keys) - len(q), len(keys))[:, None] - torch.arange(len(keys))
    keys, values = (x.repeat_interleave(q.shape[1] // x.shape[1], 1) for x in (keys, values))
    scores = torch.einsum("thd,jhd->htj", q.double(), keys.double()) * scale
    weights = scores.masked_fill((behind < 0) | (behind >= window), -math.inf).softmax(-1)
    return torch.einsum("htj,jhd->thd", weights, values.double())


def assert_close(found, expected):
    errors = (found.cpu().double() - expected).flatten(-2).norm(dim=-1)
    assert (errors <= 5e-3 * expected.flatten(-2).norm(dim=-1)).all()


@pytest.mark.parametrize("queries", [1, 37])
def test_freed_pages_are_never_read(device, queries):
    lengths = [PAGES * PAGE, 517, WINDOW + queries, queries]
    q, rows = normal(4, queries, 4, 128), normal(4, PAGES * PAGE, 1, 128)
    expected = [
        attend(own, keys[:length], keys[:length], 0.1, WINDOW)
        for own, keys, length in zip(q, rows, lengths, strict=True)
    ]
    table = torch.arange(4 * PAGES).view(4, PAGES)
    for keys, pages, length in zip(rows, table, lengths, strict=True):
        first = max(length - queries - WINDOW + 1, 0)
        keys[:first] = keys[length:] = math.nan
        pages[: first // PAGE : 2] = -1
    found, _ = mlac.decode(
        q.to(device),
        rows.view(-1, PAGE, 1, 128).to(device),
        0.1,
        table=table.to(device),
        lengths=ints(*lengths).to(device),
        window=WINDOW,
    )
    assert_close(found, torch.stack(expected))


@FEW
def test_a_row_keeps_its_bits_in_any_batch(device, monkeypatch):
    monkeypatch.setenv("MLAC_BATCH_INVARIANT", "1")
    q, keys = normal(150, 4, 128).to(device), normal(700, 1, 128).to(device)
    whole = mlac.attention(q, View(keys), 0.1, causal=True, window=WINDOW)
    for query in (0, 77, 149):
        alone = mlac.attention(
            q[query : query + 1], View(keys[: 551 + query]), 0.1, causal=True, window=WINDOW
        )
        assert_same_bits(alone, [result[query : query + 1] for result in whole])


@FEW
def test_keys_and_values_have_scales_of_their_own(device):
    q, keys, values = normal(9, 8, 96), normal(200, 2, 96, dtype=FN), normal(200, 2, 48, dtype=FN)
    scales, value_scales = positive(200, 2, 1), positive(200, 2, 1) * 3
    view = View(keys, values=values, scales=scales, value_scales=value_scales)
    view = View(*(field.to(device) if torch.is_tensor(field) else field for field in view))
    found, _ = mlac.attention(q.to(device), view, 0.1, causal=True, window=WINDOW)
    expected = attend(q, keys.double() * scales, values.double() * value_scales, 0.1, WINDOW)
    assert_close(found, expected)


def test_values_that_have_two_readings_are_refused():
    q, scales = normal(2, 4, 64), positive(9, 1, 1)
    integers = torch.full((9, 1, 64), 100, dtype=torch.int8)
    view = View(normal(9, 1, 64, dtype=FN), values=integers, scales=scales, value_scales=scales)
    with pytest.raises(mlac.ArgumentError, match=r"'view\.values' may hold .* integers"):
        mlac.attention(q, view, 0.1)
    codes, by_32, by_16 = (torch.zeros(9, 1, size, dtype=torch.uint8) for size in (32, 2, 4))
    with pytest.raises(mlac.ArgumentError, match=r"'view\.values' may hold 'mxfp4' or 'nvfp4'"):
        mlac.attention(q, View(codes, values=codes, scales=by_32, value_scales=by_16), 0.1)


def test_plain_values_may_have_the_size_of_a_packed_row():
    q, keys, values = normal(3, 4, 64), normal(40, 1, 64, dtype=FN), normal(40, 1, 288, dtype=FN)
    found, _ = mlac.attention(q, View(keys, values=values), 0.1, causal=True)
    assert_close(found, attend(q, keys, values, 0.1, len(keys)))


@pytest.mark.parametrize(("width", "d_v"), [(96, 96), (160, 144)])
def test_a_narrow_row_keeps_clear_of_its_neighbours(device, width, d_v):
    """Each row of each tensor is followed by NaN, which must be neither read nor overwritten."""

    def spread(rows):
        wide = torch.full((*rows.shape[:-1], rows.shape[-1] + 64), math.nan).bfloat16().to(device)
        return wide[..., : rows.shape[-1]].copy_(rows), wide[..., rows.shape[-1] :]

    q, keys = normal(20, 6, width), normal(900, 1, width)
    out, beyond = spread(normal(20, 6, d_v))
    mlac.attention(spread(q)[0], View(spread(keys)[0]), 0.1, d_v=d_v, causal=True, out=out)
    assert_close(out, attend(q, keys, keys[..., :d_v], 0.1, len(keys)))
    assert beyond.isnan().all()


@FEW
def test_one_list_of_indices_serves_all_kv_heads(device):
    q, keys, values = (normal(n, 4, 64).to(device) for n in (3, 50, 50))
    indices = below(50, 3, 9).to(device)
    each = indices[:, None].repeat(1, 4, 1)
    assert_same_bits(
        mlac.attention(q, View(keys, indices, values=values), 0.1),
        mlac.attention(q, View(keys, each, values=values), 0.1),
    )
