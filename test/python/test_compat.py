"""flash_mla_sparse_fwd: its answers, and what it refuses."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import mlac
from mlac.compat import flash_mla_sparse_fwd
from places import needs_gpu
from sparse_case import assert_right, make_case, run_and_check


@pytest.mark.parametrize(
    "shape",
    [
        {"heads": 1, "slots": 1},
        {"heads": 65, "slots": 129},
        {"heads": 6, "kv_heads": 2, "queries": 4},
        {"queries": 0},
        {"dtype": torch.float16, "d_qk": 512, "extras": True},
    ],
    ids=str,
)
def test_matches_float64(device, shape):
    case = make_case(device, **shape)
    out, max_logits, lse = run_and_check(case)
    assert [r.dtype for r in (out, max_logits, lse)] == [case["q"].dtype, *[torch.float32] * 2]
    assert out.device == max_logits.device == lse.device == case["q"].device


@pytest.mark.parametrize("dropped", ["attn_sink", "topk_length"])
def test_each_option_alone(dropped):
    case = make_case(extras=True, d_qk=128) | {"d_v": 64}
    del case[dropped]
    run_and_check(case)


def test_writes_to_out(device):
    case = make_case(device)
    out = torch.empty(2, 3, 512, dtype=torch.bfloat16, device=device)
    results = flash_mla_sparse_fwd(**case, out=out)
    assert results[0] is out
    assert_right(results, case)


def test_threads_get_the_same_bits():
    case = make_case()
    expected = run_and_check(case)
    with ThreadPoolExecutor(4) as pool:
        for results in pool.map(lambda _: flash_mla_sparse_fwd(**case), range(32)):
            assert all(map(torch.equal, results, expected))


def misalign(tensor):
    return torch.cat([tensor.flatten()[:1], tensor.flatten()])[1:].view_as(tensor)


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("q", lambda q: q.tolist(), "'q' must be a tensor, found list"),
        ("q", lambda q: q[0], "'q' must be a tensor of rank 3, found rank 2"),
        ("q", lambda q: q.float(), "'q' must have type bf16 or f16, found torch.float32"),
        ("q", misalign, "'q' must be aligned to 16 bytes"),
        ("q", lambda q: q.to("meta"), "'kv' must be on meta, found cpu"),
        ("kv", lambda kv: None, "'kv' must be a tensor, found NoneType"),
        ("kv", lambda kv: kv.half(), "'kv' must have type bf16, found f16"),
        ("kv", lambda kv: kv.double(), "'kv' must have type bf16, found torch.float64"),
        ("kv", lambda kv: kv[..., :512], "'kv' must have shape [?, ?, 576], found [90, 1, 512]"),
        ("kv", lambda kv: kv[:, 0], "'kv' must be a tensor of rank 3, found rank 2"),
        ("kv", lambda kv: kv[(None,) * 5], "'kv' must be a tensor of rank 3, found rank 8"),
        ("kv", lambda kv: kv.to("meta"), "'kv' must be on cpu, found meta"),
        ("kv", lambda kv: kv.to_sparse(), "'kv' must be a strided tensor"),
        ("kv", lambda kv: kv.repeat(1, 1, 2)[..., ::2], "'kv' must have stride 1"),
        ("indices", lambda i: i.short(), "'indices' must have type i32, found i16"),
        ("indices", lambda i: i[:1], "'indices'"),
        ("sm_scale", lambda s: "1", "'sm_scale' must be a number that fits f32, found str"),
        ("sm_scale", lambda s: 1e300, "'sm_scale' must be a number that fits f32, found 1e+300"),
        ("sm_scale", torch.tensor, "'sm_scale' must be a number that fits f32, found Tensor"),
        ("d_v", lambda _: 640, "'d_v' must be a multiple of 16 up to the width of 'q', 576"),
        ("d_v", lambda _: 100, "'d_v' must be a multiple of 16"),
        ("d_v", lambda _: "512", "'d_v' must be an int, found str"),
        ("attn_sink", lambda s: s[:2], "'attn_sink'"),
        ("topk_length", lambda n: n[:1], "'topk_length'"),
        ("out", lambda _: torch.empty(2, 3, 512), "'out' must have type bf16, found f32"),
        ("out", lambda _: torch.empty(2, 4, 512).bfloat16(), "[2, 3, 512], found [2, 4, 512]"),
        ("out", lambda _: torch.empty(512).bfloat16().expand(2, 3, 512), "'out' is written"),
    ],
)
def test_refuses(name, spoil, message):
    case = make_case(extras=True)
    case[name] = spoil(case.get(name))
    with pytest.raises(mlac.ArgumentError, match=re.escape(message)):
        flash_mla_sparse_fwd(**case)


def test_refuses_an_unsupported_width():
    with pytest.raises(mlac.ArgumentError, match="width of 'q' must be a multiple of 16"):
        flash_mla_sparse_fwd(**make_case(d_qk=520))


@needs_gpu
def test_refuses_mixed_devices():
    case = make_case("cuda")
    with pytest.raises(mlac.ArgumentError, match=r"'indices' must be on cuda:\d+, found cpu"):
        flash_mla_sparse_fwd(**case | {"indices": case["indices"].cpu()})


@needs_gpu
def test_a_graph_captures_the_first_call(compiler):
    case = make_case("cuda", extras=True)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = flash_mla_sparse_fwd(**case)
    assert len(compiler.runs) == 1
    for length in (5, 60):
        case["topk_length"].fill_(length)
        graph.replay()
        assert_right(results, case)


@needs_gpu
def test_runs_on_the_current_stream():
    case = make_case("cuda")
    run_and_check(case)
    late = torch.zeros_like(case["q"])
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        late.copy_(case["q"])
        assert_right(flash_mla_sparse_fwd(**case | {"q": late}), case)


@needs_gpu
def test_allocates_only_its_outputs():
    case = make_case("cuda")
    before = torch.cuda.memory_stats()["allocation.all.allocated"]
    flash_mla_sparse_fwd(**case)
    assert torch.cuda.memory_stats()["allocation.all.allocated"] == before + 3
