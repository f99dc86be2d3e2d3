"""Indices, tables, lengths and offsets of int64 mean what those of int32 do."""

import pytest
import torch

import mlac
from calls import NAMES, below, make_call, normal, positive
from mlac import View
from places import FAMILIES, INT_MAX, INT_MIN, assert_same_bits, enter, name_place


def widen(tensor):
    return tensor.long() if tensor.dtype == torch.int32 else tensor


@pytest.mark.parametrize("name", [name for name in NAMES if not name.startswith("program.")])
def test_each_function_gives_the_same_bits(name):
    call = make_call(name)
    assert_same_bits(call.map_tensors(widen).run(), call.run())


@pytest.mark.parametrize("place", FAMILIES, ids=name_place)
@pytest.mark.parametrize("queries", [3, 300])
def test_a_value_beyond_int32_does_not_wrap(place, queries, monkeypatch):
    """The low half of each such value would be valid. The larger call is long, so makes lists."""
    device = enter(place, monkeypatch)
    torch.manual_seed(0)
    q, cache = normal(2, queries, 8, 128).to(device), normal(8, 16, 1, 128).to(device)
    indices, table = below(64, 2, queries, 256).long(), torch.arange(8).view(2, 4)
    lengths = torch.tensor([2**32 + 5, 200])
    indices[..., ::3] += 2**32
    indices[..., 1::7] -= 2**32
    table[1, 2] += 2**32
    found, expected = (
        mlac.attention(
            q, View(cache, *(convert(x).to(device) for x in (indices, table, lengths))), 0.1
        )
        for convert in (widen, lambda x: x.clamp(INT_MIN, INT_MAX).int())
    )
    torch.testing.assert_close(found, expected, rtol=2**-7, atol=2**-9)


def test_the_indices_of_torch_topk_are_candidates():
    torch.manual_seed(0)
    q, keys, weights = normal(3, 4, 64), normal(500, 64), positive(3, 4)
    best = mlac.token_scores(q, View(keys), weights).topk(40).indices
    assert torch.equal(
        mlac.select(q, View(keys, best), weights, 9), mlac.select(q, View(keys), weights, 9)
    )
