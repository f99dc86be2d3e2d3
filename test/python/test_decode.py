"""The decode functions of mlac.compat: their options, and what they refuse."""

import re

import pytest
import torch

import layouts
import mlac
import sparse_case
import stock
from decode_case import BF16, Dense, Ragged, Sparse
from layouts import FN, FNUZ, Layout
from mlac import compat
from places import assert_same_bits

# Narrow rows compile faster.
NARROW = Layout(torch.bfloat16, 128)


# For options that only change the program's text, whose ops have their own tests on the CPU.
on_gpus = pytest.mark.parametrize("device", ["simulator", "cuda"], indirect=True)


def drop(case, *names):
    for name in names:
        del case.arguments[name]
    return case


def test_dense_f16_with_several_kv_heads(device):
    case = Dense(device, Layout(torch.float16, 128), queries=2, heads=6, kv_heads=2)
    case.arguments |= {"causal": False, "head_dim_v": 64, "softmax_scale": 0.2}
    case["attn_sink"] = case.normal(6) + 4
    out, lse = case.check()
    assert (out.dtype, lse.dtype) == (torch.float16, torch.float32)


@on_gpus
def test_dense_fp8_queries_and_cache(device):
    case = Dense(device, Layout(FN, 576), queries=2, heads=16)
    case["q"] = (case["q"] * 30).to(FN)
    case["descale_q"], case["descale_k"] = torch.tensor([0.037]), torch.tensor(0.83)
    assert case.check()[0].dtype == torch.bfloat16


@on_gpus
def test_dense_fnuz_with_scales_by_value(device):
    case = Dense(device, Layout(FNUZ, 128))
    case["q"] = case["q"].to(FNUZ)
    case["descale_q"], case["descale_k"] = 1.7, 0.3
    case.check()


@on_gpus
def test_dense_over_a_format_of_two_planes(device):
    Dense(device, layouts.v4(), page_size=61).check()


@pytest.mark.parametrize("layout", [NARROW, layouts.v32(FNUZ)], ids=["bf16", "fnuz"])
@on_gpus
def test_sparse_with_no_options(device, layout):
    drop(Sparse(device, layout, queries=2), "attn_sink", "topk_length").check()


@on_gpus
def test_sparse_caches_of_different_formats(device):
    drop(Sparse(device, Layout(torch.bfloat16, 512), layouts.v4()), "topk_length").check()


@pytest.mark.parametrize(
    "layout", [NARROW, Layout(FNUZ, 128), layouts.nvfp4(128)], ids=["bf16", "fnuz", "nvfp4"]
)
@on_gpus
def test_ragged(device, layout):
    Ragged(device, layout, lengths=(150, 5, 70), queries=(1, 3, 2), heads=16).check()


def test_lse_has_flash_mlas_layout():
    dense, sparse = Dense("cpu", queries=2), Sparse("cpu", layouts.v32(), queries=2)
    strides = [case.function(**case.arguments)[1].stride() for case in (dense, sparse)]
    assert strides == [(6, 2, 1), (6, 1, 3)]


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int8])
def test_a_keyword_says_what_plain_bytes_hold(dtype):
    case = Sparse("cpu", layouts.v4(), layouts.v4(FNUZ))
    expected = case.check()
    case["extra_k_cache"] = case["extra_k_cache"].view(dtype)
    # It bears on the cache of bytes alone.
    assert_same_bits(case.run(fnuz=True), expected)
    case["k_cache"] = case["k_cache"].view(dtype)
    assert_same_bits(case.run(extra_fnuz=True), expected)


def test_mxfp4_may_have_pytorchs_types():
    case = Ragged("cpu", layouts.mxfp4())
    expected = case.check()
    case["kv"] = case["kv"].view(torch.float4_e2m1fn_x2)
    case["kv_scale"] = case["kv_scale"].view(torch.float8_e8m0fnu)
    assert_same_bits(case.run(), expected)


def test_dpsk_v4_puts_queries_before_heads(device):
    case = Sparse(device, layouts.v4(), layouts.v4(FNUZ), queries=2)
    given = case["q"].new_empty(2, 2, 3, 512)
    out, lse = compat.dpsk_v4_fp8_attention_fwd(
        **case.arguments, block_table=None, cache_seqlens=None, causal=True, out=given
    )
    assert out is given
    case.compare((out.flatten(0, 1), lse.view(4, 3)), case.compute_reference())


@pytest.mark.parametrize("dtype", [torch.bfloat16, FN], ids=str)
def test_tilelang_sparse_fwd(device, dtype):
    case = sparse_case.make_case(device, slots=200, d_qk=128) | {"d_v": 64}
    case["q"], case["kv"] = case["q"].to(dtype), case["kv"].to(dtype)
    out = compat.tilelang_sparse_fwd(**case)
    assert (out.shape, out.dtype) == ((1, 2, 3, 64), torch.bfloat16)
    expected = sparse_case.reference(**case)[0].flatten(1)
    error = out[0].cpu().flatten(1) - expected
    assert (error.norm(dim=1) <= 5e-3 * expected.norm(dim=1)).all()
    for given in (torch.zeros_like(out), torch.zeros_like(out[0])):
        assert compat.tilelang_sparse_fwd(**case, out=given).data_ptr() == given.data_ptr()
        assert_same_bits([given], [out])


def test_sizes_compile_nothing(compiler, monkeypatch):
    monkeypatch.setenv("MLAC_TARGET", "sm_90a")
    small = Layout(torch.bfloat16, 64)
    Dense("cpu", small).check()
    Dense("cpu", small, lengths=(999, 1, 5), queries=3, heads=8, page_size=5, kv_heads=2).check()
    assert len(compiler.runs) == 1


def test_the_callers_workspace(device):
    case = Dense(device, lengths=(700,))
    expected = case.check()
    size = mlac.workspace_size(case.function, **case.arguments)
    memory = torch.full((size + 256,), 0x55, dtype=torch.uint8, device=device)
    assert_same_bits(case.run(workspace=memory[:size]), expected)
    assert (memory[size:] == 0x55).all()
    assert_same_bits(case.run(workspace=memory.view(torch.bfloat16)), expected)


def test_a_split_uses_the_workspace_and_refuses_a_small_one(monkeypatch):
    monkeypatch.setenv("MLAC_TARGET", "sm_90a")
    case = Dense("cpu", lengths=(700,))
    size = mlac.workspace_size(case.function, **case.arguments)
    memory = torch.zeros(size, dtype=torch.uint8)
    case.check(workspace=memory)
    assert memory.any()
    with pytest.raises(mlac.ArgumentError, match=f"must have {size} bytes, found {size - 1}"):
        case.run(workspace=memory[:-1])


def test_batch_invariance_is_a_program_of_its_own(compiler, monkeypatch):
    monkeypatch.setenv("MLAC_BATCH_INVARIANT", "1")
    mlac.compile(stock.write_source(stock.name_prefill(64, 64)), "cpu")
    assert "--batch-invariant" in compiler.runs[0].split()

    monkeypatch.setenv("MLAC_JIT", "0")
    wanted = r"no code for 'attention\.batch_invariant\."
    for case in (Dense("cpu"), Sparse("cpu", BF16), Ragged("cpu")):
        with pytest.raises(mlac.NotFoundError, match=wanted):
            case.run()
    for function in (compat.flash_mla_sparse_fwd, compat.tilelang_sparse_fwd):
        with pytest.raises(mlac.NotFoundError, match=wanted):
            function(**sparse_case.make_case())

    monkeypatch.setenv("MLAC_BATCH_INVARIANT", "yes")
    with pytest.raises(mlac.Error, match="MLAC_BATCH_INVARIANT must be 0 or 1, found 'yes'"):
        Dense("cpu").run()


CASES = {
    "dense": lambda: Dense("cpu"),
    "v4": lambda: Sparse("cpu", layouts.v4(), layouts.v4(FNUZ)),
    "fp8": lambda: Ragged("cpu", Layout(FN, 576)),
    "mxfp4": lambda: Ragged("cpu", layouts.mxfp4()),
}


def widen_rows(cache):
    return torch.cat([cache, cache], -1)[..., : cache.shape[-1]]


@pytest.mark.parametrize(
    ("view", "name", "spoil", "message"),
    [
        ("dense", "q", lambda q: q[0], "'q' must be a tensor of rank 4, found rank 3"),
        ("dense", "q", lambda q: q.float(), "'q' must have type bf16, f16 or e4m3"),
        ("dense", "k_cache", lambda k: k.half(), "'k_cache' must hold bf16, found f16"),
        ("dense", "k_cache", lambda k: k.float(), "'k_cache' must have type bf16, f16, e4m3 or"),
        ("dense", "k_cache", lambda k: k.to(torch.float8_e5m2), "found torch.float8_e5m2"),
        ("dense", "k_cache", lambda k: k[..., :512], "'k_cache' must have shape [?, ?, ?, 576]"),
        ("dense", "k_cache", lambda k: k.view(FN), "rows of 576 or 656 bytes"),
        ("dense", "k_cache", lambda k: k.expand(-1, -1, 2, -1), "multiple of"),
        ("dense", "block_table", lambda _: None, "'block_table' must be a tensor, found NoneType"),
        ("dense", "block_table", lambda t: t[:1], "'block_table'"),
        ("dense", "cache_seqlens", lambda n: n.short(), "'cache_seqlens' must have type i32"),
        ("dense", "cache_seqlens", lambda n: n.to("meta"), "'cache_seqlens' must be on cpu"),
        ("dense", "head_dim_v", lambda _: 640, "'head_dim_v' must be a multiple of 16 up to"),
        ("dense", "head_dim_v", float, "'head_dim_v' must be an int, found float"),
        ("dense", "topk_length", lambda _: torch.ones(2).int(), "need 'indices'"),
        ("dense", "descale_k", lambda _: torch.ones(2), "'descale_k' must have one element"),
        ("dense", "out", lambda _: torch.ones(2, 3, 512).bfloat16(), "'out' must be a tensor of"),
        ("dense", "workspace", lambda _: 4096, "'workspace' must be a tensor, found int"),
        ("dense", "workspace", lambda _: torch.ones(8)[::2], "'workspace' must be contiguous"),
        ("dense", "workspace", lambda _: torch.ones(8).to("meta"), "'workspace' must be on cpu"),
        ("v4", "q", lambda q: q.half(), "'k_cache' must hold f16, found bf16"),
        ("v4", "causal", lambda _: True, "'causal' must be False with 'indices'"),
        ("v4", "indices", lambda i: i[:, 0], "'indices' must be a tensor of rank 3, found rank 2"),
        ("v4", "k_cache", lambda k: k.expand(-1, -1, 2, -1), "must have shape [?, ?, 1, 584]"),
        ("v4", "k_cache", widen_rows, "'k_cache'"),
        ("v4", "extra_k_cache", lambda k: k.contiguous(), "multiples of 16 bytes"),
        ("v4", "extra_k_cache", lambda _: None, "need 'extra_k_cache'"),
        ("v4", "extra_indices_in_kvcache", lambda _: None, "must be a tensor, found NoneType"),
        ("v4", "extra_topk_length", lambda n: n[:1], "'extra_topk_length'"),
        ("fp8", "kv_indptr", lambda n: n[:2], "'kv_indptr'"),
        ("fp8", "kv_scale", lambda s: s.double(), "'kv_scale' must have type f32"),
        ("mxfp4", "kv_scale", lambda _: None, "'kv_scale' must be a tensor, found NoneType"),
        ("mxfp4", "kv_scale", lambda s: s[:, :17], "'kv_scale'"),
        ("mxfp4", "kv_scale", lambda s: s[1:], "'kv_scale'"),
        ("mxfp4", "kv_scale", lambda s: s.view(FNUZ), "'kv_scale' must hold e4m3fn or"),
    ],
)
def test_refuses(view, name, spoil, message):
    case = CASES[view]()
    case.arguments[name] = spoil(case.arguments.get(name))
    with pytest.raises(mlac.ArgumentError, match=re.escape(message)):
        case.run()
