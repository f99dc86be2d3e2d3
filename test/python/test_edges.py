"""The edge rules of prefill, on the CPU, each family of GPU in the simulator, and a real GPU."""

import math

import pytest
import torch

import mlac
from places import (
    INT_MAX,
    INT_MIN,
    NATIVE,
    SIMULATED,
    TENSOR_MEMORY,
    assert_same_bits,
    enter,
    find_written_rows,
    name_place,
    sample_blocks,
    spread,
)
from sparse_case import assert_right, make_case
from stock import name_prefill, write_source

# The options are always passed, so that each target compiles one program.
NAME = name_prefill(extras=True)
SOURCE = write_source(NAME)
ARGUMENTS = ("q", "kv", "indices", "topk_length", "sm_scale", "attn_sink")


class Place:
    """Runs cases on one device, with one target."""

    def __init__(self, device):
        self.device = device
        self.function = mlac.compile(SOURCE, device=device)[NAME]

    def make_case(self, **sizes):
        """With a sink, and lengths that leave the rows whole."""
        case = make_case(self.device, extras=True, **sizes)
        case["topk_length"].fill_(case["indices"].shape[2])
        return case

    def run(self, case, out=None):
        """The results start as NaN, so that an element which is never written shows."""
        shape = case["q"].shape[:2]
        if out is None:
            out = case["q"].new_empty(*shape, 512)
        results = [out, *torch.empty(2, *shape, device=self.device)]
        for result in results:
            result.fill_(math.nan)
        out, lse, max_logits = self.function(*(case[name] for name in ARGUMENTS), out=results)
        return out, max_logits, lse

    def check(self, case, out=None):
        results = self.run(case, out)
        assert_right(results, case)
        return results


@pytest.fixture(params=[*NATIVE, *SIMULATED, TENSOR_MEMORY], ids=name_place)
def place(request, monkeypatch):
    return Place(enter(request.param, monkeypatch))


def assert_empty(results, rows=slice(None)):
    out, max_logits, lse = (result[rows] for result in results)
    assert not out.any()
    assert max_logits.isneginf().all()
    assert lse.isposinf().all()


def test_unselected_rows_are_never_used(place):
    case = place.make_case(slots=140)
    indices = case["indices"]
    # Odd rows are selected. Even ones, row 0 among them, are named only past the lengths.
    indices |= 1
    for query, length in enumerate((70, 3)):
        case["topk_length"][query] = length
        indices[query, :, length:] -= 1
    # So that a row just outside the cache is NaN too.
    padded = torch.nn.functional.pad(case["kv"], (0, 0, 0, 0, 8, 8))
    case["kv"] = padded[8:-8]
    clean = place.check(case)
    padded[:8] = padded[-8:] = padded[::2] = math.nan
    assert_same_bits(place.run(case), clean)


def test_invalid_indices_are_ignored(place):
    case = place.make_case(queries=4, slots=200, keys=90)
    indices = case["indices"][:, 0]
    invalid = indices.new_tensor([-1, -2, 90, 91, INT_MIN, INT_MAX, 2**22, 2**30])
    indices[0, ::5] = invalid.repeat(5)
    indices[1, :128] = -1
    indices[2] = invalid.repeat(25)
    indices[3, :-1], indices[3, -1] = -1, 89
    assert_empty(place.check(case), 2)


def test_a_repeated_index_counts_twice(place):
    case = place.make_case()
    case["indices"][...] = 7
    _, max_logits, lse = place.check(case)
    torch.testing.assert_close(lse, max_logits + math.log(70))


def test_lengths_are_clamped(place):
    lengths = [0, -1, INT_MIN, 1, 64, 71, INT_MAX]
    case = place.make_case(queries=len(lengths), slots=70)
    case["topk_length"] = case["topk_length"].new_tensor(lengths)
    assert_empty(place.check(case), slice(3))


@pytest.mark.parametrize("size", ["queries", "keys", "slots"])
def test_a_size_of_zero(place, size):
    case = place.make_case(**{size: 0})
    case["topk_length"].fill_(5)
    assert_empty(place.check(case))


@pytest.mark.parametrize("name", ["q", "kv", "indices", "out"])
def test_rows_beyond_2_and_4_gib(place, name):
    case = place.make_case(queries=3, keys=3, slots=5)
    gap = 2**31 + 2**20
    case["indices"][:, 0, :3] = case["indices"].new_tensor([2, 1, 0])
    out = None
    if name == "out":
        out = spread(case["q"].new_empty(3, 3, 512), gap)
    else:
        case[name] = spread(case[name], gap)
    place.check(case, out)


def test_an_index_times_a_small_stride_beyond_4_gib(place):
    case = place.make_case(keys=4200)
    case["kv"] = spread(case["kv"], 2**20)
    case["indices"][:, 0, :4] = case["indices"].new_tensor([2047, 2048, 4096, 4199])
    place.check(case)


@pytest.mark.parametrize("heads", [1, 3, 8, 16, 32, 48, 126, 256])
def test_head_counts(place, heads):
    case = place.make_case(heads=heads)
    # The head after the last must stay as it is.
    buffer = case["q"].new_full((2, heads + 1, 512), 7)
    place.check(case, buffer[:, :heads])
    assert (buffer[:, heads] == 7).all()


@pytest.mark.parametrize("slots", [1, 65, 192, 2176])
def test_index_widths(place, slots):
    place.check(place.make_case(queries=1 if slots > 1000 else 4, slots=slots, keys=300))


def test_70000_queries(place, monkeypatch):
    # A few distinct queries, in a cycle that divides no grid.
    period, repeats = 7, 10_000
    case = place.make_case(queries=period, heads=1, slots=5)
    expected = place.check(case)
    for name in ("q", "indices", "topk_length"):
        case[name] = torch.cat([case[name]] * repeats)
    sample_blocks(monkeypatch)
    results = place.run(case)
    rows = find_written_rows(results[0])
    assert_same_bits([r[rows] for r in results], [r[rows % period] for r in expected])


def test_infinite_sinks(place):
    case = place.make_case(heads=4)
    case["attn_sink"] = case["attn_sink"].new_tensor([math.inf, -math.inf, 1e30, -1e30])
    case["topk_length"][1] = 0
    results = place.check(case)
    assert not results[0][0, ::2].any()
    assert_empty(results, 1)


@pytest.mark.parametrize("scale", [0.0, -0.3, 37.5, -1e4, 1e30])
def test_scales(place, scale):
    case = place.make_case(slots=140) | {"sm_scale": scale}
    # Small integers make the products exact, so that a large scale has no error to magnify.
    case["q"], case["kv"] = case["q"].round(), case["kv"].round()
    case["attn_sink"].fill_(-math.inf)
    assert_right(place.run(case), case, logit_rtol=1e-6)


@pytest.mark.parametrize("magnitude", [2.0**10, 2.0**36])
def test_huge_logits_with_many_heads(place, magnitude):
    case = place.make_case(heads=40, slots=140) | {"sm_scale": 0.135}
    case["q"], case["kv"] = case["q"].round() * magnitude, case["kv"].round()
    case["attn_sink"].fill_(-math.inf)
    assert_right(place.run(case), case, logit_rtol=1e-6)


def test_strided_operands(place):
    case = place.make_case(queries=4, heads=6, slots=140, keys=180)
    case["q"] = torch.nn.functional.pad(case["q"], (8, 0))[::2, ::2, 8:]
    case["kv"] = torch.nn.functional.pad(case["kv"], (0, 8))[::2, :, :-8]
    case["indices"] = case["indices"][::2, :, 1::2]
    case["attn_sink"] = case["attn_sink"][1::2]
    case["topk_length"] = case["topk_length"].new_tensor([0, 70, 0, 33])[1::2]
    place.check(case)


def test_transposed_and_broadcast_operands(place):
    case = place.make_case(queries=3, heads=4, kv_heads=2)
    for name in ("q", "kv"):
        case[name] = case[name].transpose(0, 1).contiguous().transpose(0, 1)
    case["indices"] = case["indices"][:1].expand(3, -1, -1)
    place.check(case, case["q"].new_empty(4, 3, 512).transpose(0, 1))


@pytest.mark.parametrize("heads", [3, 65])
def test_an_output_that_is_aligned_only_to_its_element(place, heads):
    case = place.make_case(heads=heads)
    buffer = case["q"].new_full((2, heads, 515), 7)
    place.check(case, buffer[..., 1:513])
    assert (buffer[..., [0, 513, 514]] == 7).all()


def test_the_same_call_gives_the_same_bits(place, monkeypatch):
    case = place.make_case(queries=4, heads=65, slots=200)
    first = place.check(case)
    # In the simulator, the warps then run in another order.
    monkeypatch.setenv("MLAC_SIM_SEED", "1")
    assert_same_bits(place.run(case), first)
