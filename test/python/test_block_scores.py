"""MiniMax's FP4 block scores against float64, in both layouts of scales."""

import itertools
import math

import pytest
import torch

import layouts
import mlac
from mlac import compat
from places import (
    FAMILIES,
    INT_MAX,
    INT_MIN,
    NATIVE,
    assert_same_bits,
    enter,
    find_written_rows,
    name_place,
    sample_blocks,
    spread,
)

FEW = pytest.mark.parametrize("device", [*NATIVE, "cpu:sm_90a"], ids=name_place, indirect=True)
PAGE = 128


@pytest.fixture(params=FAMILIES, ids=name_place)
def device(request, monkeypatch):
    torch.manual_seed(0)
    return enter(request.param, monkeypatch)


def add_up(counts):
    return torch.tensor([0, *itertools.accumulate(counts)], dtype=torch.int32)


def interleave(scales):
    """From [matrices, rows, scales] to the order of Blackwell's matrix unit."""
    padded = torch.nn.functional.pad(scales, (0, 0, 0, -scales.shape[1] % PAGE))
    split = padded.view(len(scales), -1, 4, 32, scales.shape[2] // 4, 4)
    return split.permute(0, 1, 4, 3, 2, 5).contiguous()


class Case:
    def __init__(self, queries, keys, heads=4, kv_heads=1, fp4_format="mxfp4"):
        self.layout = getattr(layouts, fp4_format)(128)
        pages = [-(-count // PAGE) for count in keys]
        q, q_scale = self.layout.encode(torch.randn(sum(queries), heads, 128))
        k, k_scale = self.layout.encode(torch.randn(sum(pages) + 1, kv_heads, PAGE, 128))
        self.arguments = {
            "q_fp4": q,
            "k_fp4": k,
            "q_scale": q_scale,
            "k_scale": k_scale,
            "cu_seqlens_q": add_up(queries),
            "cu_seqlens_k": add_up(keys),
            "cu_page_offsets": add_up(pages),
            "max_seqlen_q": max(queries, default=0),
            "max_seqlen_k": max(keys, default=0),
            "kv_indices": torch.randperm(sum(pages)).int() + 1,
            "fp4_format": fp4_format,
            "causal": True,
            "scale_layout": "public",
        }

    def __getitem__(self, name):
        return self.arguments[name]

    def run(self, device, **changes):
        return compat.fp4_indexer_block_scores(
            **{
                name: value.to(device) if isinstance(value, torch.Tensor) else value
                for name, value in (self.arguments | changes).items()
            }
        ).cpu()

    def expect(self):
        q = self.layout.decode(self["q_fp4"], self["q_scale"])
        k = self.layout.decode(self["k_fp4"], self["k_scale"])
        k = k.repeat_interleave(q.shape[1] // k.shape[1], 1)
        blocks = -(-self["max_seqlen_k"] // PAGE)
        expected = torch.full((q.shape[1], blocks, len(q)), -math.inf).double()
        for b, (first, end) in enumerate(itertools.pairwise(self["cu_seqlens_q"].tolist())):
            length = int(self["cu_seqlens_k"].diff()[b])
            offset = length - (end - first)
            if "qo_offset" in self.arguments:
                offset = int(self["qo_offset"][b])
            last = torch.arange(end - first) + (offset if self["causal"] else length)
            pages = self["kv_indices"][slice(*self["cu_page_offsets"][b : b + 2])]
            for block, page in enumerate(pages[:blocks].tolist()):
                if 0 <= page < len(k):
                    dots = torch.einsum("thd,hnd->htn", q[first:end], k[page])
                    keys = block * PAGE + torch.arange(PAGE)
                    hidden = (keys > last[:, None]) | (keys >= length)
                    expected[:, block, first:end] = dots.masked_fill(hidden, -math.inf).amax(-1)
        return expected

    def check(self, device):
        expected = self.expect()
        found = self.run(device, out=torch.full(expected.shape, math.nan))
        torch.testing.assert_close(found.double(), expected, rtol=1e-3, atol=1e-4)
        return found


@pytest.mark.parametrize(
    ("queries", "keys"),
    [([1, 3, 2], [700, 130, 128]), ([150, 0, 40], [150, 9, 500]), ([20], [5])],
    ids=["decode", "prefill", "more queries than keys"],
)
def test_causal_requests(device, queries, keys):
    Case(queries, keys).check(device)


@pytest.mark.parametrize(("heads", "kv_heads"), [(1, 1), (3, 1), (8, 2), (48, 1)])
def test_any_head_count(device, heads, kv_heads):
    Case([30, 2], [200, 129], heads, kv_heads).check(device)


def test_bad_pages_and_unselected_rows_are_never_used(device):
    case = Case([3, 2], [700, 131])
    case["kv_indices"][:4] = torch.tensor([-1, len(case["k_fp4"]), INT_MIN, INT_MAX])
    clean = case.check(device)
    case["k_scale"][0] = case["k_scale"][case["kv_indices"][-1], :, 3:] = 0xFF
    assert_same_bits([case.run(device)], [clean])


@pytest.mark.parametrize(
    ("queries", "keys"), [([], []), ([0], [9]), ([3], [0]), ([2, 2], [0, 9])], ids=str
)
def test_a_size_of_zero(device, queries, keys):
    Case(queries, keys).check(device)


def test_lengths_are_clamped_to_the_pages(device):
    case = Case([2, 2, 2], [128, 128, 256])
    case.arguments["causal"] = False
    case.arguments["cu_seqlens_k"] = add_up([-1, 1000, 2**30])
    case.check(device)


@pytest.mark.parametrize("name", ["q_fp4", "k_fp4", "k_scale", "out"])
def test_rows_beyond_2_and_4_gib(device, name):
    case = Case([3], [200], heads=3)
    expected = case.check(device)
    near = torch.zeros_like(expected) if name == "out" else case[name]
    found = case.run(device, **{name: spread(near.to(device), 2**31 + 2**20)})
    assert_same_bits([found], [expected])


def test_70000_queries(device, monkeypatch):
    case = Case([70_000], [9], heads=1)
    case.arguments["causal"] = False
    expected = case.expect()
    sample_blocks(monkeypatch)
    found = case.run(device, out=torch.full(expected.shape, math.nan))
    rows = find_written_rows(found[0].T)
    torch.testing.assert_close(found[..., rows].double(), expected[..., rows], rtol=1e-3, atol=1e-4)


def test_the_same_call_gives_the_same_bits(device, monkeypatch):
    case = Case([30, 2], [200, 300])
    first = case.check(device)
    # In the simulator, the warps then run in another order.
    monkeypatch.setenv("MLAC_SIM_SEED", "1")
    assert_same_bits([case.run(device)], [first])


@FEW
def test_offsets_move_the_mask(device):
    case = Case([40, 40, 2, 2], [300] * 4)
    case.arguments["qo_offset"] = torch.tensor([100, -20, INT_MAX, INT_MIN], dtype=torch.int32)
    case.check(device)


@FEW
@pytest.mark.parametrize("fp4_format", ["mxfp4", "nvfp4"])
def test_preordered_scales_give_the_same_bits(device, fp4_format):
    case = Case([130, 2], [200, 300], kv_heads=2, fp4_format=fp4_format)
    case.arguments["causal"] = False
    public = case["q_scale"], case["k_scale"]
    ordered = interleave(public[0].transpose(0, 1)), interleave(public[1].flatten(0, 1))
    reordered = compat.fp4_indexer_reorder_scales(*(scales.to(device) for scales in public))
    assert all(torch.equal(a.cpu(), b) for a, b in zip(reordered, ordered, strict=True))
    found = case.run(device, q_scale=ordered[0], k_scale=ordered[1], scale_layout="preordered_mma")
    assert_same_bits([found], [case.check(device)])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"fp4_format": "fp4"}, "'fp4_format' must be 'mxfp4' or 'nvfp4'"),
        ({"scale_layout": "mma"}, "'scale_layout' must be 'public' or 'preordered_mma'"),
        ({"scale_layout": "preordered_mma"}, "'q_scale' must be 2048 contiguous bytes"),
        ({"fp4_format": "nvfp4"}, r"'k_scale' must have shape \[2, 1, 128, 8\]"),
        ({"max_seqlen_k": -1}, "'max_seqlen_k' must not be negative"),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises(mlac.ArgumentError, match=message):
        Case([2], [9]).run("cpu", **change)
