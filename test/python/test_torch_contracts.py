"""What PyTorch expects of any op, for each function: gradients, versions, tracers, lazy tensors."""

import numpy as np
import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing._internal.two_tensor import TwoTensor

import mlac
from calls import NAMES, make_call, normal, positive
from mlac import View
from places import assert_same_bits
from test_torch_ops import Recorder

each_function = pytest.mark.parametrize("name", NAMES)
CHOOSERS = ("topk", "select", "compat.fast_topk_v2", "program.best")
WRITERS = ("store", "program.append")


def as_function(call):
    return lambda *tensors: tuple(call.with_tensors(*tensors).run())


def compile_anew(function, **options):
    torch.compiler.reset()
    return torch.compile(function, **{"backend": "aot_eager", **options})


def spoil_each_float(name, spoil):
    """The call, with each of its float tensors in turn replaced."""
    for i, tensor in enumerate(make_call(name).list_tensors()):
        if tensor.is_floating_point():
            call = make_call(name)
            tensors = call.list_tensors()
            tensors[i] = spoil(tensors[i])
            yield call.with_tensors(*tensors)


@each_function
def test_a_gradient_is_never_dropped(name):
    expected = make_call(name).run()
    for call in spoil_each_float(name, torch.Tensor.requires_grad_):
        if name in CHOOSERS:
            assert_same_bits(call.run(), expected)
        else:
            with pytest.raises(mlac.ArgumentError, match="requires a gradient"):
                call.run()
        for mode in (torch.no_grad, torch.inference_mode):
            with mode():
                assert_same_bits(call.run(), expected)


@pytest.mark.parametrize("name", ["attention", "store", "quantize", "program.attend"])
def test_a_tangent_is_never_dropped(name):
    with forward_ad.dual_level(), torch.no_grad():
        assert_same_bits(make_call(name).run(), make_call(name).run())
        for call in spoil_each_float(name, lambda tensor: forward_ad.make_dual(tensor, tensor)):
            with pytest.raises(mlac.ArgumentError, match="requires a gradient"):
                call.run()


@pytest.mark.parametrize("name", ["attention", "program.attend"])
def test_transforms_and_traced_graphs_refuse_gradients(name):
    call = make_call(name)
    q = call.get("q")

    def total(q):
        return call.change({"q": q}).run()[0].sum()

    graph, needy = make_fx(total)(q), q.clone().requires_grad_()
    for attempt, message in (
        (lambda: torch.func.grad(total)(q), "requires a gradient"),
        (lambda: torch.func.jvp(total, (q,), (q,)), "requires a gradient"),
        (lambda: torch.func.vmap(total)(q[None]), "vmap"),
        (lambda: graph(needy), "requires a gradient"),
        (lambda: compile_anew(total)(needy), "requires a gradient"),
    ):
        with pytest.raises(mlac.Error, match=message):
            attempt()
    with torch.no_grad():
        assert compile_anew(total)(needy) == total(q)


@pytest.mark.parametrize("name", ["attention", "topk"])
def test_written_buffers_must_need_no_gradient(name):
    call, needy = make_call(name), torch.empty(2**16, requires_grad=True)
    for workspace in (needy, lambda size: needy):
        with pytest.raises(mlac.ArgumentError, match="'workspace' requires a gradient"):
            call.change({"workspace": workspace}).run()
    if name == "attention":
        with pytest.raises(mlac.ArgumentError, match="'lse' requires a gradient"):
            call.change({"lse": needy[:16].view(2, 2, 4)}).run()


def give_buffers(name):
    """The call with all the buffers that it takes, and those."""
    call, results = make_call(name), make_call(name).run()
    if name in WRITERS:
        return call, [call.get("cache")]
    buffers = {"out": results[0], "workspace": torch.empty(2**16)}
    buffers["lse"] = results[-1]
    if name not in ("gather", "decode"):  # Theirs are inputs.
        buffers["scales"] = results[-1]
    buffers = {key: torch.zeros_like(value) for key, value in buffers.items() if call.takes(key)}
    return call.change(buffers), list(buffers.values())


@each_function
def test_writes_and_only_writes_bump_versions(name):
    call, written = give_buffers(name)
    before = [tensor._version for tensor in call.list_tensors()]
    results = call.run()
    for tensor, version in zip(call.list_tensors(), before, strict=True):
        assert (tensor._version > version) == any(tensor is buffer for buffer in written)
    with torch.inference_mode():
        frozen = give_buffers(name)[0]
        assert_same_bits(frozen.run(), results)
    assert_same_bits(frozen.run(), results)


def test_backward_notices_a_store():
    call, weight = make_call("store"), normal(64).requires_grad_()
    loss = (call.get("cache") * weight).sum()
    call.run()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@each_function
def test_modes_and_fake_tensors_see_the_op(name):
    expected = make_call(name).run()
    for call in (make_call(name), give_buffers(name)[0]):
        with Recorder() as recorder:
            assert_same_bits(call.run(), expected)
        assert recorder.calls
        with FakeTensorMode() as mode:
            fakes = call.map_tensors(mode.from_tensor).run()
        metas = call.map_tensors(lambda tensor: tensor.to("meta")).run()
        for real, fake, meta in zip(call.run(), fakes, metas, strict=True):
            assert len({(t.shape, t.stride(), t.dtype) for t in (real, fake, meta)}) == 1
            assert meta.is_meta


class Module(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *tensors):
        return self.function(*tensors)


TRACERS = {
    "make_fx": lambda function, tensors: make_fx(function)(*tensors),
    "pre_dispatch": lambda function, tensors: make_fx(function, pre_dispatch=True)(*tensors),
    "symbolic": lambda function, tensors: make_fx(function, tracing_mode="symbolic")(*tensors),
    "export": lambda function, tensors: torch.export.export(Module(function), tensors).module(),
}
HAS_JIT = hasattr(torch.jit, "trace")
if HAS_JIT:
    TRACERS["jit"] = lambda function, tensors: torch.jit.trace(function, tensors, check_trace=False)


@each_function
@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore:.*torch.jit.trace")
def test_a_traced_graph_follows_its_inputs(name):
    expected = make_call(name, seed=1).run()
    for tracer in TRACERS.values():
        call = make_call(name)
        graph = tracer(as_function(call), tuple(call.list_tensors()))
        assert_same_bits(graph(*make_call(name, seed=1).list_tensors()), expected)


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore:.*torch.jit.trace")
@pytest.mark.skipif(not HAS_JIT, reason="this PyTorch has no torch.jit.trace")
def test_jit_trace_follows_a_size():
    def score(q, keys, weights):
        return mlac.token_scores(q, View(keys), weights)

    q, keys, weights = normal(2, 4, 64), normal(30, 64), positive(2, 4)
    graph = torch.jit.trace(score, (q, keys[:9], weights))
    assert torch.equal(graph(q, keys, weights), score(q, keys, weights))


def test_subclasses_get_the_op():
    class Tagged(torch.Tensor):
        pass

    call, other = make_call("attention"), make_call("attention", seed=1)
    q, expected = call.get("q"), call.run()
    tagged = call.change({"q": q.as_subclass(Tagged)}).run()
    assert type(tagged[0]) is Tagged
    assert_same_bits(tagged, expected)
    pair = call.change({"q": TwoTensor(q, other.get("q"))}).run()[0]
    assert_same_bits([pair.a, pair.b], [expected[0], call.change({"q": other.get("q")}).run()[0]])


def make_zero_tensor(tensor):
    return torch._efficientzerotensor((2, *tensor.shape), dtype=tensor.dtype)[1]


@pytest.mark.parametrize("name", ["attention", "store", "topk", "program.attend"])
@pytest.mark.parametrize("spoil", [torch._neg_view, make_zero_tensor])
def test_values_that_are_not_in_memory_are_refused(name, spoil):
    for call in spoil_each_float(name, spoil):
        # A default device is a mode, under which the checks take another path.
        with torch.device("cpu"), pytest.raises(mlac.ArgumentError, match="pass a clone"):
            call.run()
        with pytest.raises(mlac.ArgumentError, match="pass a clone"):
            call.run()


def freeze(array):
    array.flags.writeable = False
    return array


def test_numpy_arrays_that_are_read_only_or_reversed():
    scores, slots = freeze(np.float32([[3, 9, 5]])), np.int32([0])
    assert mlac.topk(scores, 2).tolist() == [[1, 2]]
    out, cache = freeze(np.zeros((1, 2), np.int32)), freeze(np.zeros((2, 64), np.float16))
    best = make_call("program.best").function
    for attempt, message in (
        (lambda: mlac.topk(scores, 2, out=out), "'out' is written"),
        (lambda: best(scores, 2, out=out), "'indices' is written"),
        (lambda: mlac.store(normal(1, 64), cache, slots), "'cache' is written"),
        (lambda: mlac.topk(scores[:, ::-1], 2), "'scores' must have no negative stride"),
        (lambda: best(scores[:, ::-1], 2), "'scores' must have no negative stride"),
        (lambda: mlac.topk(scores.astype(">f4"), 2), "'scores' cannot be shared"),
    ):
        with pytest.raises(mlac.ArgumentError, match=message):
            attempt()
    assert not out.any()
    assert not cache.any()
    assert mlac.topk(scores[::-1], 2).tolist() == [[1, 2]]


def test_a_workspace_function_serves_under_a_mode_and_a_compiler():
    call, sizes = make_call("attention"), []
    given = call.change({"workspace": lambda size: sizes.append(size) or torch.empty(size)})
    with Recorder():
        assert_same_bits(given.run(), call.run())
    assert_same_bits(compile_anew(given.run)(), call.run())
    assert sizes == [mlac.workspace_size(call.function, **call.arguments)] * 2
    with pytest.raises(mlac.ArgumentError, match="size of 'workspace' is unknown"):
        given.map_tensors(lambda tensor: tensor.to("meta")).run()


@pytest.mark.parametrize(
    ("changes", "is_whole"),
    [
        ({"out": normal(2, 2, 4, 64).half()}, True),
        ({"out": normal(2, 2, 4, 128)}, True),
        ({"out": normal(2, 2, 4, 128)[..., ::2]}, True),
        ({"q": normal(2, 2, 4, 64).requires_grad_()}, True),
        ({"q": torch._neg_view(normal(2, 2, 4, 64))}, False),
        ({"view.lengths": torch.ones(2, dtype=torch.int16)}, True),
        ({"offset": 3}, True),
        ({"workspace": torch.empty(8)[::2]}, True),
        ({"scale": torch.tensor(0.1)}, False),
        ({"scale": None}, True),
        ({"d_v": 64.0}, False),
        ({"causal": "no"}, False),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_a_compiled_call_refuses_what_an_eager_one_does(changes, is_whole):
    call = make_call("attention").change(changes)
    [name] = changes
    for run in (call.run, lambda: compile_anew(lambda: call.run(), fullgraph=is_whole)()):
        with pytest.raises(mlac.ArgumentError, match=f"'{name}'"):
            run()


def test_a_compiled_call_takes_what_an_eager_one_does():
    scores, out = np.float32([[3, 9, 5]]), np.zeros((1, 2), np.int32)
    compile_anew(lambda: mlac.topk(scores, np.int64(2), out=out))()
    assert out.tolist() == [[1, 2]]
    call = make_call("attention").change({"causal": 1, "f32": None, "scale": 1})
    assert_same_bits(compile_anew(call.run, fullgraph=True)(), call.run())


def test_a_compiled_graph_writes_to_the_callers_buffers():
    names = ("attention", "topk", "quantize", "store", "compat.flash_mla_sparse_fwd")
    calls = [give_buffers(name)[0] for name in names]
    compile_anew(lambda: [call.run() for call in calls], backend="inductor", fullgraph=True)()
    for name, call in zip(names, calls, strict=True):
        written = call.get("cache" if name == "store" else "out")
        assert_same_bits([written], make_call(name).run()[:1])


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_a_compiled_call_does_not_write_over_its_input(backend):
    q, kv = normal(2, 4, 64), normal(900, 64)
    wanted, before = mlac.attention(q, View(kv), 0.1)[0], kv.clone()
    with pytest.raises(mlac.ArgumentError, match=r"must not overlap 'view\.cache'"):
        compile_anew(lambda: mlac.attention(q, View(kv), 0.1, workspace=kv), backend=backend)()
    assert torch.equal(kv, before)
    into_copy = compile_anew(
        lambda: mlac.attention(q, View(kv), 0.1, out=q.clone())[0], backend=backend
    )
    assert torch.equal(into_copy(), wanted)
