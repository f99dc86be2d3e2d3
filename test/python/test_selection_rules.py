"""Selection among blocks, candidates and pools, and other scoring rules, against float64."""

import math

import pytest
import torch

import layouts
import mlac
from calls import below, ints, normal
from layouts import FN
from mlac import View
from places import FAMILIES, NATIVE, enter, name_place

KEYS = 300
FEW = pytest.mark.parametrize("device", [*NATIVE, "cpu:sm_90a"], ids=name_place, indirect=True)


@pytest.fixture(params=FAMILIES, ids=name_place)
def device(request, monkeypatch):
    torch.manual_seed(0)
    return enter(request.param, monkeypatch)


def score(q, keys, weights=None, relu=True):
    products = torch.einsum("thd,jd->thj", q.cpu().double(), keys.cpu().double())
    weights = torch.ones(q.shape[:2]) if weights is None else weights.cpu()
    return ((products.relu() if relu else products) * weights.double()[..., None]).sum(1)


def hide_from(scores, ends):
    return scores.masked_fill(torch.arange(scores.shape[1]) >= ends[:, None], -math.inf)


def choose(scores, k, extra=None):
    """`extra` has what follows each row's choice."""
    rows = []
    for number, row in enumerate(scores):
        best = row.sort(descending=True, stable=True).indices[:k]
        own = sorted(best[~row[best].isneginf()].tolist()) + ([extra[number]] if extra else [])
        rows.append(own + [-1] * (k + bool(extra) - len(own)))
    return rows


def assert_close(found, expected, bound=1e-3):
    found, is_hidden = found.cpu().double(), expected.isneginf()
    assert torch.equal(found.isneginf(), is_hidden)
    found, expected = found.masked_fill(is_hidden, 0), expected.masked_fill(is_hidden, 0)
    assert ((found - expected).norm(dim=-1) <= bound * expected.norm(dim=-1)).all()


@pytest.mark.parametrize("block", [4, 64])
def test_blocks_are_chosen_by_their_best_visible_key(device, block):
    q, keys, weights = (x.to(device) for x in (normal(9, 8, 128), normal(KEYS, 128), normal(9, 8)))
    scores = hide_from(score(q, keys, weights), torch.arange(KEYS - 8, KEYS + 1))
    padded = torch.nn.functional.pad(scores, (0, -KEYS % block), value=-math.inf)
    best = padded.view(9, -1, block).amax(-1)
    best[torch.arange(9), (torch.arange(KEYS - 9, KEYS) // block)] = math.inf
    found = mlac.select(q, View(keys), weights, 3, block=block, last=1, causal=True)
    assert found.tolist() == choose(best, 3)


@pytest.mark.parametrize("slots", [False, True])
def test_candidates_in_any_order_give_distinct_ascending_keys(device, slots):
    layout, table = layouts.indexer_mxfp4(), torch.randperm(20)
    tokens, _ = layout.encode(torch.randn(20, 16, 1, 128))
    keys = layout.decode(tokens)[table].flatten(0, 2)
    q, weights, blocks = normal(5, 32, 128), torch.randn(5, 32), below(50, 5, 30).long() - 4
    is_named = (torch.arange(len(keys))[:, None, None] // 8 == blocks).any(-1).T
    scores = hide_from(score(q, keys, weights), torch.arange(201, 206))
    expected = torch.tensor(choose(scores.masked_fill(~is_named, -math.inf), 20))
    if slots:
        expected = table[expected // 16] * 16 + expected % 16

    cache = layouts.align_pages(layout.to_pages(tokens).to(device))
    view = View(cache, blocks[None].to(device), table[None].to(device), block=8)
    q, weights = q[None].to(device), weights[None].to(device)
    found = mlac.select(q, view, weights, 20, causal=True, offset=200, slots=slots)
    assert found[0].tolist() == expected.tolist()


@FEW
def test_a_tail_follows_the_chosen_pools(device):
    q, keys = normal(40, 16, 128).to(device), normal(10, 128).to(device)
    seen = torch.arange(1, 41)
    tails = [count // 4 if count % 4 else -1 for count in seen.tolist()]
    found = mlac.select(q, View(keys), None, 5, tail=True, causal=True, key_stride=4, offset=0)
    assert found.tolist() == choose(hide_from(score(q, keys), seen // 4), 5, tails)
    masks = {"causal": True, "key_stride": 4, "offset": 0, "ends": (seen // 4).to(device)}
    assert torch.equal(mlac.select(q, View(keys), None, 5, tail=True, **masks), found)


def test_arguments_that_would_mislead_are_refused():
    q, keys = normal(2, 4, 128), normal(60, 128)
    with pytest.raises(mlac.ArgumentError, match="'columns' cannot"):
        mlac.select(q, View(keys, torch.tensor([[50, 3], [4, 9]])), None, 1, columns=30)
    with pytest.raises(mlac.ArgumentError, match="'block' must be from"):
        mlac.token_scores(q, View(keys), None, block=2**30 + 1)


@FEW
def test_scores_without_relu_and_in_bf16(device):
    q, keys, weights = (x.to(device) for x in (normal(3, 4, 128), normal(KEYS, 128), normal(3, 4)))
    plain = mlac.token_scores(q, View(keys), weights, relu=False)
    assert_close(plain, score(q, keys, weights, relu=False))
    narrow = mlac.token_scores(q, View(keys), weights, relu=False, dtype=torch.bfloat16)
    assert torch.equal(narrow, plain.bfloat16())
    each = mlac.block_scores(q, View(keys), 1)
    assert_close(each[:, 2], score(q[:, 2:3], keys, relu=False))


@pytest.mark.parametrize("width", [32, 80, 256])
@pytest.mark.parametrize("dtype", [torch.bfloat16, FN])
def test_index_keys_have_any_width(device, width, dtype):
    q, keys = normal(11, 20, width, dtype=dtype), normal(KEYS, width, dtype=dtype)
    # A key's neighbour in memory must not reach its score.
    keys.view(torch.uint8)[100] = 0xFF
    ends = ints(*range(60, 100, 4), 100)
    found = mlac.token_scores(q.to(device), View(keys.to(device)), None, ends=ends.to(device))
    assert_close(found, hide_from(score(q, keys), ends))


def test_preshuffled_keys_score_as_others_do(device):
    rows, slots = normal(96, 128).to(device), torch.randperm(96).to(device)
    usual, shuffled = (torch.zeros(3, 32, 1, 132, dtype=torch.uint8, device=device) for _ in "ab")
    mlac.store(rows, usual, slots)
    mlac.store(rows, shuffled, slots, format="indexer_fp8_preshuffled")
    pages = usual.flatten(1)
    codes = pages[:, : 32 * 128].view(3, 2, 16, 8, 16).transpose(2, 3)
    assert torch.equal(shuffled.flatten(1), torch.cat([codes.flatten(1), pages[:, 32 * 128 :]], 1))

    keys = mlac.gather(usual, torch.arange(96, device=device))
    named = {"format": "indexer_fp8_preshuffled"}
    assert torch.equal(mlac.gather(shuffled, torch.arange(96, device=device), **named), keys)
    layout = layouts.indexer_fp8()
    exact = layout.decode(layout.from_pages(usual.cpu())).flatten(0, 2)
    q = normal(2, 8, 128, dtype=FN).to(device)
    assert_close(mlac.token_scores(q, View(shuffled, **named), None), score(q, exact))
    with pytest.raises(mlac.ArgumentError, match="multiple of 16"):
        mlac.gather(usual.view(12, 8, 1, 132), slots, **named)
