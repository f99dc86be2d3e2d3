"""Long calls, whose neighbouring queries share a gather, and whose invalid slots are dropped."""

import itertools
import os
from dataclasses import dataclass, field
from functools import partial

import pytest
import torch

import layouts
import mlac
from mlac import View
from places import FAMILIES, NATIVE, assert_same_bits, enter, is_simulated, name_place

PAGE = 16


def on(*places):
    return pytest.mark.parametrize("place", places, ids=map(name_place, places), indirect=True)


everywhere = on(*FAMILIES, "cpu:sm_120a")
on_some = on(*NATIVE, "cpu:sm_90a")


@pytest.fixture
def place(request, monkeypatch):
    """Gives a device. With few processors, a small call is long."""
    monkeypatch.setenv("MLAC_SIM_PROCESSORS", "2")
    torch.manual_seed(0)
    return enter(request.param, monkeypatch)


def count_queries(device, least):
    """`least` make a call long on two processors."""
    if device == "cuda":
        processors = torch.cuda.get_device_properties().multi_processor_count
    else:
        processors = 2 if is_simulated(device) else os.cpu_count()
    return least * -(-processors // 2)


def drift(queries, among, slots, changes=3):
    """Selections in random order, each of which differs from the last in a few keys."""
    order, rows = torch.randperm(among), []
    for _ in range(queries):
        for _ in range(changes):
            one, other = int(torch.randint(slots, ())), int(torch.randint(slots, among, ()))
            order[[one, other]] = order[[other, one]]
        rows.append(order[:slots][torch.randperm(slots)])
    return torch.stack(rows).int()


def scatter(queries, among, slots):
    return torch.rand(queries, among).topk(slots).indices.int()


def attend(q, keys, values):
    scores = q.double() @ keys.double().T * q.shape[-1] ** -0.5
    return scores.softmax(-1) @ values.double(), scores.logsumexp(-1)


def assert_right(results, q, get_rows):
    """`get_rows` gives the keys and values of a query's KV heads."""
    out, lse = (result.cpu() for result in results)
    queries = range(0, len(q), 1 + len(q) // 500)
    for query in queries:
        rows = get_rows(query)
        parts = [
            attend(own, *pair) for own, pair in zip(q[query].chunk(len(rows)), rows, strict=True)
        ]
        expected, expected_lse = (torch.cat(results) for results in zip(*parts, strict=True))
        assert torch.equal(out[query].isnan(), expected.isnan()), query
        error = (out[query] - expected).nan_to_num().norm()
        assert error <= 5e-3 * expected.nan_to_num().norm(), query
        torch.testing.assert_close(
            lse[query].double(), expected_lse, rtol=3e-5, atol=3e-5, equal_nan=True
        )


@dataclass
class Tokens:
    """Attention to single rows of one bf16 cache."""

    device: str
    indices: torch.Tensor
    heads: int = 8
    keys: int = 2000
    kv: torch.Tensor = field(init=False)

    def __post_init__(self):
        self.q = torch.randn(len(self.indices), self.heads, 192).bfloat16()
        self.kv = torch.randn(self.keys, 192).bfloat16()

    def run(self, **keywords):
        q, kv, indices = (each.to(self.device) for each in (self.q, self.kv, self.indices))
        return mlac.attention(q, View(kv, indices), 192**-0.5, d_v=128, **keywords)

    def get_rows(self, query):
        own = self.indices[query].long()
        rows = self.kv[own[(own >= 0) & (own < len(self.kv))]]
        return [(rows, rows[:, :128])]

    def check(self):
        results = self.run()
        assert_right(results, self.q, self.get_rows)
        return results

    def builds_union(self, queries):
        """Whether the call leaves the union of its last `queries` queries in the workspace."""
        kept = []

        def allocate(size):
            kept.append(torch.zeros(size, dtype=torch.uint8, device=self.device))
            return kept[0]

        self.run(workspace=allocate)
        union = self.indices[-queries:].unique()
        return bool(kept) and union.numpy().tobytes() in kept[0].cpu().numpy().tobytes()


@everywhere
@pytest.mark.parametrize("heads", [1, 8, 12, 24, 70])
def test_close_selections(place, heads):
    queries = count_queries(place, 130 if heads > 32 else 75)
    case = Tokens(place, drift(queries, 2000, 130), heads)
    assert_same_bits(case.check(), case.run())


@everywhere
def test_each_group_decides(place):
    queries = 16 * count_queries(place, 5)
    close, unrelated = drift(queries, 30_000, 130), scatter(queries, 30_000, 130)
    make = partial(Tokens, place, keys=30_000)
    size = next(size for size in (8, 4, 2) if make(close).builds_union(size))
    assert not make(unrelated).builds_union(size)
    is_close = (torch.arange(queries) // 8 % 2 == 0)[:, None]
    make(torch.where(is_close, close, unrelated)).check()


@on_some
@pytest.mark.parametrize("select", [drift, scatter])
def test_strided_indices(place, select):
    indices = select(count_queries(place, 75), 2000, 130)
    Tokens(place, indices.T.contiguous().T).check()


@on_some
def test_batch_invariant_calls_do_not_group(place, monkeypatch):
    monkeypatch.setenv("MLAC_BATCH_INVARIANT", "1")
    case = Tokens(place, drift(count_queries(place, 75), 2000, 130))
    whole = case.check()
    case.q, case.indices = case.q[5:6], case.indices[5:6]
    assert_same_bits([result[5:6] for result in whole], case.run())


@everywhere
def test_repeated_and_invalid_indices(place):
    indices = drift(count_queries(place, 130), 2000, 130)
    indices[3::20, 7] = indices[3::20, 100]
    indices[torch.rand(indices.shape) < 0.2] = -1
    indices[::7, :5] = torch.tensor([2000, -2, 2**31 - 1, -(2**31), 2**30])
    indices[32:50] = -1
    for heads in (8, 70):
        Tokens(place, indices, heads).check()


@everywhere
@pytest.mark.parametrize("poison", [torch.nan, torch.inf])
def test_a_neighbours_row_has_no_effect(place, poison):
    case = Tokens(place, drift(count_queries(place, 75), 1990, 130))
    case.kv[1990:, 5] = poison
    case.indices[[2, 40, -1], 9] = 1995
    out, lse = case.run()
    spoiled = (case.indices == 1995).any(1)
    assert not out[spoiled].isfinite().any()
    case.q, case.indices = case.q[~spoiled], case.indices[~spoiled]
    assert_right((out[~spoiled], lse[~spoiled]), case.q, case.get_rows)


@on_some
@pytest.mark.parametrize("keys", [200_000, 5_000_000, 2**30])
def test_slots_anywhere_in_a_large_cache(place, keys):
    """All rows but every 2,000th repeat, so the cache takes no memory."""
    queries = count_queries(place, 75)
    pages = torch.randint(keys // 2000, (2000,))
    close = drift(queries, 2000, 130)
    slots = (pages[close.long()] * 2000 + close).int().to(place)
    case = Tokens(place, close)
    cache = case.kv.to(place)[None, :, None].expand(keys // 2000, -1, -1, -1)
    results = mlac.attention(case.q.to(place), View(cache, slots), 192**-0.5, d_v=128)
    assert_right(results, case.q, case.get_rows)


@on_some
def test_the_first_queries_of_a_prompt(place):
    queries = count_queries(place, 30) + 100
    slots = torch.arange(256).expand(queries, -1)
    indices = slots.masked_fill(slots > torch.arange(queries)[:, None], -1).int()
    for heads in (16, 128):
        Tokens(place, indices, heads).check()


@on(*NATIVE, "cpu:sm_90a", "cpu:gfx942")
def test_ragged_requests_with_tables(place):
    """Positions mean other rows in each request, and some queries are in none."""
    counts = [0, 37, 1, 0, 3, count_queries(place, 70), 9]
    offsets = torch.tensor([2, *counts]).cumsum(0).int()
    queries = int(offsets[-1]) + 11
    case = Tokens(place, drift(queries, 400, 130), keys=7 * 25 * PAGE)
    table = torch.randperm(7 * 25).view(7, 25).int()
    lengths = torch.randint(100, 140, (queries,), dtype=torch.int32)
    past = torch.randint(200, 400, (7,), dtype=torch.int32)
    cache = case.kv.view(-1, PAGE, 1, 192)
    view = View(*(each.to(place) for each in (cache, case.indices, table, lengths)))
    results = mlac.attention(
        case.q.to(place),
        view,
        192**-0.5,
        d_v=128,
        causal=True,
        offset=past.to(place),
        query_offsets=offsets.to(place),
    )

    slots = torch.full_like(case.indices, -1)
    for request, (begin, end) in enumerate(itertools.pairwise(offsets.tolist())):
        own = case.indices[begin:end].long()
        last = past[request] + torch.arange(end - begin)[:, None]
        is_seen = (own <= last) & (torch.arange(130) < lengths[begin:end, None])
        slots[begin:end] = (table[request, own // PAGE] * PAGE + own % PAGE).where(is_seen, -1)
    case.indices = slots
    assert_right(results, case.q, case.get_rows)


@on(*NATIVE, "cpu:sm_90a", "cpu:gfx950")
def test_two_encoded_caches(place):
    layout, queries = layouts.v4(), count_queries(place, 50)
    sizes = 64 * (queries // 64 + 2), 1024
    tokens = [layout.encode(torch.randn(keys, 512))[0] for keys in sizes]
    rows = [layout.decode(each) for each in tokens]
    caches = [layout.to_pages(each.view(-1, 64, 1, 584)).to(place) for each in tokens]
    window = (torch.arange(queries)[:, None] + torch.arange(-10, 54)).clamp(min=-1).int()
    chosen = drift(queries, 1024, 120)
    q = torch.randn(queries, 8, 512).bfloat16()
    first, second = (
        View(layouts.align_pages(cache), indices[None].to(place))
        for cache, indices in zip(caches, (window, chosen), strict=True)
    )
    out, lse = mlac.attention(q[None].to(place), first, 512**-0.5, extra=second)

    def get_rows(query):
        own = window[query].long()
        both = torch.cat([rows[0][own[own >= 0]], rows[1][chosen[query].long()]]).bfloat16()
        return [(both, both)]

    assert_right((out[0], lse[0]), q, get_rows)


@everywhere
@pytest.mark.parametrize(("block", "dtype"), [(4, torch.bfloat16), (128, torch.float8_e4m3fn)])
def test_causal_blocks_with_values(place, block, dtype):
    """Each query has its own block, whose later keys are hidden from it and hold NaN at the end."""
    queries, slots = count_queries(place, 30), 256 // block + 1
    keys = queries + 700
    padded = -(-keys // block) * block
    k, v = torch.randn(2, padded, 2, 128).to(dtype)
    k[keys:] = v[keys:] = torch.nan
    q = torch.randn(queries, 8, 128).bfloat16()
    positions = torch.arange(keys - queries, keys)
    earlier = [drift(queries, 700 // block, slots - 1, changes=1) for _ in range(2)]
    blocks = torch.stack([torch.cat([each, positions[:, None] // block], 1) for each in earlier], 1)
    view = View(k.to(place), blocks.int().to(place), values=v.to(place), block=block)
    results = mlac.attention(q.to(place), view, 128**-0.5, causal=True, offset=700)
    wide = k.float(), v.float()

    def get_rows(query):
        own = (blocks[query, :, :, None] * block + torch.arange(block)).flatten(1)
        return [
            [each[seen[seen <= positions[query]], head] for each in wide]
            for head, seen in enumerate(own)
        ]

    assert_right(results, q, get_rows)


BIASED = """
!q = tensor<?x8x576xbf16>
!out = tensor<?x8x512xbf16>
func.func @biased(%q: !q, %kv: tensor<?x1x576xbf16>, %indices: tensor<?x1x?xi32>, %scale: f32,
                  %bias: tensor<8x?x?xf32>) -> !out {
  %view = mla.gather_kv %kv[%indices] : tensor<?x1x576xbf16>, tensor<?x1x?xi32> -> !mla.kv<576xbf16>
  %first = arith.constant 0 : i32
  %out, %lse = mla.attention %q, %view scale(%scale) offset(%first : i32)
      : !q, !mla.kv<576xbf16> -> !out, tensor<?x8xf32> score {
  ^bb0(%s: f32, %request: index, %head: index, %query: index, %key: index):
    %own = tensor.extract %bias[%head, %query, %key] : tensor<8x?x?xf32>
    %sum = arith.addf %s, %own : f32
    mla.yield %sum : f32
  }
  return %out : !out
}
"""


@on_some
def test_a_score_region_sees_each_querys_own_position(place):
    queries, keys = count_queries(place, 75), 400
    indices = drift(queries, keys, 130)
    q, kv = torch.randn(queries, 8, 576).bfloat16(), torch.randn(keys, 576).bfloat16()
    bias = torch.randn(8, queries, keys)
    q_there, kv_there, own, bias_there = (each.to(place) for each in (q, kv, indices, bias))
    out = mlac.compile(BIASED).biased(q_there, kv_there[:, None], own[:, None], 0.04, bias_there)

    scores = q.double() @ kv.double().T * 0.04 + bias.transpose(0, 1)
    hidden = torch.ones(queries, keys, dtype=torch.bool).scatter(1, indices.long(), False)
    expected = scores.masked_fill(hidden[:, None], -torch.inf).softmax(-1) @ kv[:, :512].double()
    errors = (out.cpu() - expected).flatten(1).norm(dim=1) / expected.flatten(1).norm(dim=1)
    assert errors.max() <= 5e-3
