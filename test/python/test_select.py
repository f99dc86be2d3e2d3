"""mlac.select, against a sort of the scores that token_scores gives."""

import math

import pytest
import torch

import layouts
import mlac
from layouts import FN
from mlac import View
from places import FAMILIES, NATIVE, enter, name_place, needs_gpu

PAGE, PAGES, K = 16, 14, 24
FEW = pytest.mark.parametrize("device", [*NATIVE, "cpu:sm_90a"], ids=name_place, indirect=True)


@pytest.fixture(params=FAMILIES, ids=name_place)
def device(request, monkeypatch):
    torch.manual_seed(0)
    return enter(request.param, monkeypatch)


def integers(values, device):
    return torch.as_tensor(values, dtype=torch.int32, device=device)


def make_queries(device, *shape):
    return torch.randn(*shape, 8, 128).to(FN).to(device), torch.randn(*shape, 8).to(device)


def make_pages(device, lengths):
    layout, requests = layouts.indexer_fp8(), len(lengths)
    tokens, _ = layout.encode(torch.randn(requests * PAGES, PAGE, 1, 128))
    table = torch.randperm(requests * PAGES).view(requests, PAGES)
    cache = layouts.align_pages(layout.to_pages(tokens).to(device))
    return View(cache, table=integers(table, device), lengths=integers(lengths, device))


def expect(q, view, weights, k=K, first=0, last=0, **masks):
    scores = mlac.token_scores(q, view, weights, **masks).cpu()
    expected = torch.full((*scores.shape[:-1], k), -1, dtype=torch.int32)
    for row, chosen in zip(scores.flatten(0, -2), expected.flatten(0, -2), strict=True):
        visible = (~row.isneginf()).nonzero()[:, 0]
        row[visible[:first]] = row[visible.flip(0)[:last]] = math.inf
        best = row.sort(descending=True, stable=True).indices[: min(k, len(visible))]
        chosen[: len(best)] = best.sort().values
    return expected


def look_up(table, positions):
    pages = table.cpu()[:, None].expand(-1, positions.shape[1], -1)
    slots = pages.gather(2, positions.clamp(min=0).long() // PAGE) * PAGE + positions % PAGE
    return torch.where(positions < 0, -1, slots)


def test_decode_gives_slots_of_visible_keys(device):
    view = make_pages(device, [PAGES * PAGE, 0, 1, K + 1, 150])
    view.table[4, 2] = -1
    q, weights = make_queries(device, 5, 3)
    dirty = torch.full((2**20,), 0x7E, dtype=torch.uint8, device=device)
    found = mlac.select(q, view, weights, K, causal=True, slots=True, workspace=dirty)
    assert torch.equal(found.cpu(), look_up(view.table, expect(q, view, weights, causal=True)))


@FEW
@pytest.mark.parametrize("relative", [False, True])
def test_ranges_and_forced_keys(device, relative):
    view = View(torch.randn(200, 1, 128).to(FN).to(device))
    q, weights = make_queries(device, 6)
    options = {
        "starts": integers([0, 50, 190, 120, -4, 300], device),
        "ends": integers([200, 130, 999, 100, 30, 400], device),
        "relative": relative,
        "first": 2,
        "last": 3,
    }
    found = mlac.select(q, view, weights, K, **options)
    assert torch.equal(found.cpu(), expect(q, view, weights, **options))


@FEW
def test_ragged_requests_give_slots_of_a_flat_cache(device):
    offsets, query_offsets = integers([7, 90, 90, 200], device), integers([0, 4, 5, 9], device)
    view = View(torch.randn(200, 1, 128).to(FN).to(device), offsets=offsets)
    q, weights = make_queries(device, 9)
    masks = {"causal": True, "key_stride": 2, "query_offsets": query_offsets}
    positions = expect(q, view, weights, **masks)
    assert torch.equal(mlac.select(q, view, weights, K, **masks).cpu(), positions)
    first_slots = offsets[:-1].repeat_interleave(query_offsets.diff()).cpu()[:, None]
    expected = torch.where(positions < 0, -1, positions + first_slots)
    assert torch.equal(mlac.select(q, view, weights, K, slots=True, **masks).cpu(), expected)


@pytest.mark.parametrize("tokens", [2**17, 2**22])
def test_memory_is_bounded(tokens):
    q, weights = (tensor.expand(8192, *tensor.shape[1:]) for tensor in make_queries("cpu", 1))
    view = View(torch.zeros(1, 1, 128, dtype=FN).expand(tokens, 1, 128))
    size = mlac.workspace_size(mlac.select, q, view, weights, 2048, causal=True)
    assert 2**29 <= size < 2**29 + 2**21


@needs_gpu
def test_a_graph_replays_with_new_lengths():
    view, (q, weights) = make_pages("cuda", [200, 3]), make_queries("cuda", 2, 1)
    mlac.select(q, view, weights, K, causal=True)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        found = mlac.select(q, view, weights, K, causal=True)
    view.lengths.copy_(integers([0, 170], "cuda"))
    graph.replay()
    assert torch.equal(found.cpu(), expect(q, view, weights, causal=True))
