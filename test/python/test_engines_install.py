"""What mlac.compat.install() replaces, what it leaves, and what it refuses."""

import shutil
import sys
from importlib import import_module
from types import ModuleType

import pytest
import torch

import mlac
from engine_replays import ENGINES, Sglang, Vllm
from engine_stand_ins import STAND_INS, _stand_ins  # noqa: F401
from engine_traffic import Traffic
from mlac.engines import load_plugin


def make_batch(engine):
    traffic = Traffic(*engine.layouts)
    return traffic, traffic.extend([0, 1], [5, 2])


def test_flash_mla_is_mlac():
    mlac.compat.install()
    import flash_mla
    from flash_mla.flash_mla_interface import flash_mla_sparse_fwd

    assert flash_mla.flash_mla_with_kvcache is mlac.compat.flash_mla_with_kvcache
    assert flash_mla.get_mla_metadata is mlac.compat.get_mla_metadata
    assert flash_mla_sparse_fwd is mlac.compat.flash_mla_sparse_fwd
    assert not {"vllm", "sglang", "deep_gemm"} & set(sys.modules)


def test_another_flash_mla_that_is_in_use_is_refused():
    sys.modules["flash_mla"] = ModuleType("flash_mla")
    with pytest.raises(mlac.Error, match="'flash_mla' is already imported"):
        mlac.compat.install()


def test_the_plugin_does_nothing_unless_asked():
    load_plugin()
    engine = Vllm("cpu", fp8=True)
    with pytest.raises(NotImplementedError, match="the engine's own kernel"):
        engine.write(make_batch(engine)[1])


def test_the_plugin_leaves_flash_mla_to_the_engine(monkeypatch):
    monkeypatch.setenv("MLAC_ENGINES", "1")
    load_plugin()
    assert (
        import_module("sglang.srt.layers.attention.dsa_backend")._flashmla_kv_padded_heads(8) == 8
    )
    assert "flash_mla" not in sys.modules


@pytest.mark.parametrize("name", ENGINES)
def test_installing_after_the_import_and_twice(name):
    engine = ENGINES[name]("cpu", fp8=True)
    traffic, batch = make_batch(engine)
    with pytest.raises(NotImplementedError, match="the engine's own kernel"):
        engine.prefill(batch)
    mlac.compat.install()
    mlac.compat.install()
    traffic.check(batch, *ENGINES[name]("cpu", fp8=True).prefill(batch))


def test_deep_gemm_is_left_alone():
    modules = [import_module(name) for name in ("deep_gemm", "vllm.utils.deep_gemm")]
    before = [dict(vars(module)) for module in modules]
    mlac.compat.install()
    for engine in ENGINES.values():
        engine("cpu", fp8=True)
    assert [vars(sys.modules[module.__name__]) for module in modules] == before


@pytest.fixture
def other_release(tmp_path, monkeypatch):
    shutil.copytree(STAND_INS, tmp_path / "site", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.syspath_prepend(tmp_path / "site")
    return tmp_path / "site"


@pytest.mark.parametrize(
    ("file", "old", "message"),
    [
        ("_custom_ops.py", "concat_and_cache_mla", "_custom_ops has no concat_and_cache_mla"),
        ("_custom_ops.py", "quant_block_size", r"takes \(k, .*, other, .*\), and not \(k, "),
        ("models/deepseek_v32/common/kernels.py", "k_pe_out", "fused_norm_rope takes no k_pe_out"),
    ],
)
def test_a_changed_function_is_named(other_release, file, old, message):
    path = other_release / "vllm" / file
    path.write_text(path.read_text().replace(old, "other"))
    mlac.compat.install()
    with pytest.raises(mlac.Error, match=f"adapter is for vllm 0.35.0; .*{message}"):
        list(map(import_module, ["vllm._custom_ops", "vllm.models.deepseek_v32.attention"]))


def test_a_moved_module_stops_a_worker_that_ignores_exceptions(other_release, monkeypatch):
    (other_release / "sglang/srt/mem_cache/memory_pool.py").unlink()
    import_module("sglang")
    monkeypatch.setenv("MLAC_ENGINES", "1")
    with pytest.raises(SystemExit, match=r"no module sglang\.srt\.mem_cache\.memory_pool"):
        load_plugin()


@pytest.mark.parametrize("fp8", [True, False])
def test_vllm_unfused_writers_ignore_rows_without_slots(fp8):
    mlac.compat.install()
    engine, ops = Vllm("cpu", fp8), import_module("vllm._custom_ops")
    traffic, batch = make_batch(engine)
    parts = batch.rows.repeat(2, 1).split([512, 64], 1)
    ops.concat_and_cache_mla(
        *parts, engine.cache, batch.slots, kv_cache_dtype=engine.cache_dtype, scale=torch.ones(1)
    )
    ops.indexer_k_quant_and_cache(batch.keys, engine.index_cache, batch.slots, 128, "ue8m0")
    traffic.check_caches((engine.cache, engine.index_cache), 0)


def test_vllm_layer_may_lack_either_cache():
    mlac.compat.install()
    engine = Vllm("cpu", fp8=True)
    traffic, batch = make_batch(engine)
    prepare, rows, keys = engine.layer.prepare, -batch.rows, -batch.keys
    assert torch.equal(prepare(batch.q, rows, keys, None, None, "fp8_ds_mla", None), -batch.q)
    prepare(batch.q, rows, None, batch.slots, engine.cache, "fp8_ds_mla", None)
    prepare(batch.q, rows, keys, batch.slots, None, "fp8_ds_mla", engine.index_cache)
    traffic.check_caches((engine.cache, engine.index_cache), 0)


def test_vllm_formats_that_mlac_does_not_serve_are_refused():
    mlac.compat.install()
    engine, ops = Vllm("cpu", fp8=True), import_module("vllm._custom_ops")
    _, batch = make_batch(engine)
    inputs = batch.q, batch.rows, batch.keys, batch.slots, engine.cache
    with pytest.raises(mlac.ArgumentError, match="found nvfp4_ds_mla"):
        engine.layer.prepare(*inputs, "nvfp4_ds_mla", engine.index_cache)
    with pytest.raises(mlac.ArgumentError, match="'kv_cache_dtype' is auto"):
        engine.layer.prepare(*inputs, "auto", engine.index_cache)
    with pytest.raises(mlac.ArgumentError, match="no shuffled cache"):
        engine.layer.prepare(*inputs, "fp8_ds_mla", engine.index_cache, shuffled=True)
    with pytest.raises(mlac.ArgumentError, match="found mxfp8"):
        ops.indexer_k_quant_and_cache(batch.keys, engine.index_cache, batch.slots, 128, "mxfp8")
    with pytest.raises(mlac.ArgumentError, match="no MX scales"):
        engine.indexer.fp8_fp4_mqa_logits((batch.index_q, batch.weights), *[None] * 5)


def test_sglang_rank_stores_only_its_own_index_keys():
    mlac.compat.install()
    engine = Sglang("cpu", fp8=True)
    traffic, batch = make_batch(engine)
    engine.write(batch._replace(keys=torch.zeros_like(batch.keys)))
    slots = torch.cat([3 * batch.slots + 1, 3 * batch.slots + 2])
    keys = torch.cat([batch.keys, -batch.keys])
    engine.indexer.write_keys(engine.index_cache, slots, keys, dcp_size=3, dcp_rank=1)
    traffic.check_caches((engine.cache, engine.index_cache), 0)


def test_sglang_calls_that_mlac_does_not_serve_are_refused():
    mlac.compat.install()
    engine = Sglang("cpu", fp8=True)
    with pytest.raises(mlac.ArgumentError, match=r"rows of 512 \+ 64"):
        engine.pool.quantize_k_cache_separate(torch.zeros(1, 512).bfloat16(), None)
    with pytest.raises(mlac.ArgumentError, match="--dcp-size"):
        engine.backend._call_get_mla_metadata()
