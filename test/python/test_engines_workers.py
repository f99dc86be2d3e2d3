"""The adapters in processes that an engine spawns, which find mlac by its entry points."""

import json
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from pathlib import Path

import pytest
import tomllib

import mlac
from engine_replays import ENGINES, replay
from engine_stand_ins import _stand_ins  # noqa: F401
from stock import run_compiler

PLUGIN_LOADERS = {
    "vllm": ("vllm.plugins", "load_general_plugins"),
    "sglang": ("sglang.srt.plugins", "load_plugins"),
}
DEEPSEEK_V32 = {
    "model_type": "deepseek_v32",
    "torch_dtype": "bfloat16",
    "num_attention_heads": 128,
    "num_key_value_heads": 128,
    "kv_lora_rank": 512,
    "qk_nope_head_dim": 128,
    "qk_rope_head_dim": 64,
    "v_head_dim": 128,
    "index_n_heads": 64,
    "index_head_dim": 128,
    "index_topk": 2048,
}


@pytest.fixture(autouse=True)
def _entry_points(tmp_path, monkeypatch):
    """What pip would write for pyproject.toml."""
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    folder = tmp_path / "site/mlac-0.dist-info"
    folder.mkdir(parents=True)
    (folder / "METADATA").write_text("Name: mlac\nVersion: 0\n")
    groups = project["entry-points"].items()
    lines = (f"[{group}]\n{name} = {to}\n" for group, each in groups for name, to in each.items())
    (folder / "entry_points.txt").write_text("".join(lines))
    monkeypatch.syspath_prepend(folder.parent)


def work(engine, caches):
    module, function = PLUGIN_LOADERS[engine]
    getattr(import_module(module), function)()
    for cache in caches:
        replay(engine, "cpu", cache == "fp8")
    return caches


def spawn(engine, *caches):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, engine, caches).result(timeout=300)


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    (folder / "config.json").write_text(json.dumps(DEEPSEEK_V32))
    run_compiler("--model", folder, "--tp", "8", "--target", "cpu", "-o", folder / "model.mlab")
    return folder / "model.mlab"


@pytest.mark.parametrize("engine", ENGINES)
def test_worker_serves_from_the_models_bundle(engine, bundle, compiler, monkeypatch):
    monkeypatch.setenv("MLAC_BUNDLE", str(bundle))
    monkeypatch.setenv("MLAC_JIT", "0")
    mlac.compat.install()
    assert spawn(engine, "fp8", "bf16") == ("fp8", "bf16")
    assert compiler.runs == []
