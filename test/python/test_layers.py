"""The layer examples at their real sizes. test/numerics/layers.test checks their results."""

from pathlib import Path

import pytest
import torch

import layouts
import mlac
from places import NATIVE, assert_same_bits, enter, name_place, needs_gpu

SOURCE = (Path(__file__).parents[2] / "examples/deepseek_v32_layer.mlir").read_text()
MIB = 2**20


def make_arguments(device, queries, tokens, heads=16, distinct_pages=64):
    """One request, whose pages repeat."""
    torch.manual_seed(0)

    def make_cache(layout):
        rows = torch.randn(distinct_pages, 64, 1, layout.width)
        return layout.to_pages(layout.encode(rows)[0]).to(device)

    def make_queries(*shape, dtype=torch.bfloat16):
        return torch.randn(queries, *shape, dtype=dtype, device=device)

    integers = [torch.randint(distinct_pages, (1, tokens // 64)), [tokens], [0, queries]]
    return [
        make_queries(64, 128),
        make_queries(64, dtype=torch.float32),
        make_cache(layouts.indexer_fp8()),
        make_queries(heads, 576),
        make_cache(layouts.v32()),
        *(torch.as_tensor(values, dtype=torch.int32, device=device) for values in integers),
        576**-0.5,
    ]


@pytest.mark.parametrize("tokens", [2**17, 2**20, 2**22])
def test_scores_stay_within_their_budget_at_any_context(tokens):
    arguments = make_arguments("cpu", 1, tokens)
    for index in (0, 1, 3):
        arguments[index] = arguments[index].expand(8192, *arguments[index].shape[1:])
    quantised_queries = 8192 * 64 * 132
    size = mlac.workspace_size(mlac.compile(SOURCE, device="cpu").layer, *arguments)
    assert 512 * MIB <= size - quantised_queries < 514 * MIB


@pytest.mark.parametrize("place", NATIVE, ids=name_place)
def test_chunks_do_not_change_the_result(place, monkeypatch):
    device = enter(place, monkeypatch)
    # The scores must outweigh the partial results, which grow with the chip.
    arguments = make_arguments(device, 40, 65536 if device == "cuda" else 4096)
    small = SOURCE.replace(" causal\n", " causal budget(120000)\n")
    layers = [mlac.compile(source, device=device).layer for source in (SOURCE, small)]
    whole, chunked = (mlac.workspace_size(layer, *arguments) for layer in layers)
    assert chunked < whole
    assert_same_bits(*(layer(*arguments) for layer in layers))


@needs_gpu
def test_many_queries_against_a_million_tokens():
    arguments = make_arguments("cuda", 8192, 2**20)
    layer = mlac.compile(SOURCE).layer
    _, indices = layer(*arguments)
    for index in (0, 1, 3):
        arguments[index] = arguments[index][-8:]
    arguments[7][1] = 8
    assert torch.equal(indices[-8:], layer(*arguments)[1])
