"""The entry points as PyTorch ops: opcheck, torch.compile and CUDA graphs."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import mlac
from mlac import View, compat
from places import assert_same_bits, needs_gpu

DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]
PAGE = 16


def make_inputs(device, requests=2):
    generator = torch.Generator().manual_seed(requests)

    def normal(*shape):
        return torch.randn(shape, generator=generator).bfloat16().to(device)

    return {
        "q": normal(requests, 1, 4, 128),
        "rows": normal(requests, 128),
        "cache": normal(requests * 3, PAGE, 1, 128),
        "table": torch.arange(requests * 3, dtype=torch.int32, device=device).view(-1, 3),
        "lengths": torch.arange(30, 30 + requests, dtype=torch.int32, device=device),
    }


def layer(q, rows, cache, table, lengths):
    """Every op of mlac's own."""
    mlac.store(rows, cache, table[:, 0] * PAGE + lengths - 1)
    view = View(cache, table=table, lengths=lengths)
    scores = mlac.token_scores(q, view, q[..., 0].float())[:, 0]
    slots = mlac.topk(scores, 8, lengths=lengths, table=table, page_size=PAGE)
    sparse = mlac.attention(q, View(cache, slots[:, None], tensor_scale=0.5), 0.1)
    dense = mlac.decode(q, cache, 0.1, table=table, lengths=lengths, out=torch.empty_like(q))
    merged = mlac.merge(torch.stack([sparse[0], dense[0]]), torch.stack([sparse[1], dense[1]]))
    codes = mlac.quantize(mlac.gather(cache, slots[0]), "mxfp4")
    return [*merged, *codes, mlac.block_scores(q, view, PAGE, causal=True, offset=20)]


def compat_layer(q, rows, cache, table, lengths):
    dense = compat.flash_mla_with_kvcache(q, cache, table, lengths, 64, None)
    slots = compat.fast_topk_v2(rows, lengths, 8)[:, None]
    pair = q.expand(-1, 2, -1, -1), slots.expand(-1, 2, -1)
    sparse = compat.flash_mla_with_kvcache(pair[0], cache, None, None, 64, None, indices=pair[1])
    return [*dense, *sparse, *compat.flash_mla_sparse_fwd(q[:, 0], cache[0], slots, 0.1, 64)]


class Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = {}

    def __torch_dispatch__(self, op, types, arguments=(), keywords=None):
        if op.namespace == "mlac":
            self.calls[op] = arguments
        return op(*arguments, **keywords or {})


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("function", "ops"), [(layer, 9), (compat_layer, 4)])
def test_opcheck(device, function, ops):
    graphs, inputs = [], make_inputs(device)
    torch.compile(
        function,
        fullgraph=True,
        dynamic=False,
        backend=lambda graph, values: graphs.append((graph, values)) or graph,
    )(**inputs)
    [(graph, values)] = graphs
    with Recorder() as recorder:
        graph(*values)
    assert len(recorder.calls) == ops
    for op, arguments in recorder.calls.items():
        torch.library.opcheck(op, arguments)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("function", [layer, compat_layer])
def test_one_compiled_graph_serves_any_batch(device, function):
    torch.compiler.reset()
    compiled = torch.compile(function, fullgraph=True, dynamic=True)
    for requests, stance in ((5, "default"), (7, "fail_on_recompile")):
        inputs, twins = make_inputs(device, requests), make_inputs(device, requests)
        with torch.compiler.set_stance(stance):
            assert_same_bits(compiled(**inputs), function(**twins))
        assert torch.equal(inputs["cache"], twins["cache"])


@needs_gpu
@pytest.mark.parametrize("function", [layer, compat_layer])
def test_a_cuda_graph_follows_its_inputs(function):
    inputs, graph = make_inputs("cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = function(**inputs)
    for change in (0, 9, -20):
        inputs["lengths"] += change
        graph.replay()
        assert_same_bits(results, function(**inputs))
