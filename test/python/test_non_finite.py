"""NaN and infinities come out, in the results of the queries that meet them and in no others."""

import math

import pytest
import torch

import mlac
from layouts import FN, FNUZ
from mlac import View, compat
from places import FAMILIES, assert_same_bits, enter, name_place

BAD = [math.nan, math.inf, -math.inf]


@pytest.fixture(params=FAMILIES, ids=name_place)
def device(request, monkeypatch):
    torch.manual_seed(0)
    return enter(request.param, monkeypatch)


def spoil(tensor, index, value):
    """FP8 has no infinity, so it gets NaN."""
    copy = tensor.to(torch.float32, copy=True)
    copy[index] = value if tensor.itemsize > 1 else math.nan
    return copy.to(tensor.dtype)


def check(run, clean, spoiled, where):
    """`where` indexes what must not be finite in each result. The rest keeps its bits."""
    for before, after in zip(run(*clean), run(*spoiled), strict=True):
        before, after = before.cpu(), after.cpu()
        assert before.isfinite().all()
        assert not after[where].isfinite().any()
        after[where] = before[where]
        assert_same_bits([before], [after])


def test_attention(device):
    """With queries of one sign, an infinity in a key gives every head a product of one sign."""
    q, kv = torch.rand(3, 4, 128).bfloat16(), torch.rand(900, 1, 128).bfloat16() + 0.1
    indices = torch.arange(900, dtype=torch.int32, device=device).view(3, 1, 300)

    def run(q, kv):
        return compat.flash_mla_sparse_fwd(q.to(device), kv.to(device), indices, 0.1, d_v=64)

    for value in BAD:
        check(run, (q, kv), (q, spoil(kv, (555, 0, 100), value)), 1)
        check(run, (q, kv), (spoil(q, (1, 2, 100), value), kv), (1, 2))


@pytest.mark.parametrize("window", [None, 3])
@pytest.mark.parametrize("value", BAD[:2])
@pytest.mark.parametrize(
    ("queries", "heads", "length"), [(2, 4, 900), (5, 24, 200), (70, 3, 70), (3, 48, 130)]
)
def test_causal_queries_that_share_a_tile(device, queries, heads, length, value, window):
    """The row is that of the query in the middle, which earlier ones do not see."""
    q, kv = torch.rand(2, queries, heads, 128), torch.rand(2, length, 1, 128) + 0.1
    first = queries // 2

    def run(q, kv):
        view = View(kv.bfloat16().to(device), table=torch.arange(2, device=device)[:, None])
        return mlac.attention(q.bfloat16().to(device), view, 0.1, causal=True, window=window)

    spoiled = spoil(kv, (1, length - queries + first, 0, 100), value)
    check(run, (q, kv), (q, spoiled), (1, slice(first, window and first + window)))


def test_a_value_of_its_own_reaches_only_the_queries_that_see_it(device):
    q, keys, values = torch.randn(3, 1, 40, 2, 64).bfloat16().to(device)

    def run(values):
        return mlac.attention(q, View(keys, values=values), 0.1, causal=True)[:1]

    where = (0, slice(25, None), 1, 7)
    check(run, (values,), (spoil(values, (0, 25, 1, 7), math.nan),), where)


@pytest.mark.filterwarnings("ignore:'lossy' changes nothing")
@pytest.mark.parametrize(("dtype", "lossy"), [(FN, None), (FNUZ, None), (FN, "fp8"), (FNUZ, "fp8")])
def test_attention_to_fp8(device, dtype, lossy):
    q, kv = torch.randn(3, 16, 128).bfloat16(), torch.randn(300, 128).to(dtype)
    indices = torch.arange(300, dtype=torch.int32, device=device).view(3, 100)

    def run(q, kv):
        return mlac.attention(q.to(device), View(kv.to(device), indices), 0.1, lossy=lossy)

    check(run, (q, kv), (q, spoil(kv, (155, 7), math.nan)), 1)
    for value in BAD:
        check(run, (q, kv), (spoil(q, (1, 2, 100), value), kv), (1, 2))


@pytest.mark.parametrize("lossy", ["fp8", "fp4"])
def test_queries_that_are_rounded_with_block_scales(lossy, monkeypatch):
    enter("cpu:gfx950", monkeypatch)
    q = torch.randn(2, 16, 576).bfloat16()
    codes, scales = mlac.quantize(torch.randn(100, 576).bfloat16(), "mxfp4")

    def run(q):
        return mlac.attention(q, View(codes, scales=scales), 0.04, d_v=512, lossy=lossy)

    for value in BAD:
        check(run, (q,), (spoil(q, (1, 2, 100), value),), (1, 2))


@pytest.mark.parametrize("dtype", [torch.bfloat16, FN])
def test_index_scores(device, dtype):
    q, keys = (torch.rand(3, 4, 128) + 0.1).to(dtype), (torch.rand(100, 128) + 0.1).to(dtype)
    weights = torch.rand(3, 4, device=device)

    def score_tokens(q, keys):
        return [mlac.token_scores(q.to(device), View(keys.to(device)), weights)]

    def score_blocks(q, keys):
        return [mlac.block_scores(q.to(device), View(keys.to(device)), 32)]

    for value in BAD:
        bad_q, bad_keys = spoil(q, (1, 2, 5), value), spoil(keys, (70, 5), value)
        check(score_tokens, (q, keys), (bad_q, keys), 1)
        check(score_tokens, (q, keys), (q, bad_keys), (..., 70))
        check(score_blocks, (q, keys), (bad_q, keys), (1, 2))
        check(score_blocks, (q, keys), (q, bad_keys), (..., 2))


def test_merge(device):
    outs, lses = torch.randn(2, 3, 4, 64, device=device), torch.randn(2, 3, 4, device=device)
    check(mlac.merge, (outs, lses), (outs, spoil(lses, (0, 1, 2), math.nan)), (1, 2))
