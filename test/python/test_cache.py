"""When mlac compiles, and when it does not."""

import multiprocessing
import os
import shlex
import stat
from pathlib import Path

import pytest
import torch

import mlac
from mlac import _runtime
from sparse_case import make_case, run_and_check
from stock import name_prefill, run_compiler, write_source

SOURCE = write_source(name_prefill(64, 64))


def get_folder(root):
    return root / f"user-{os.geteuid()}"


def test_sizes_compile_nothing(compiler):
    run_and_check(make_case())
    run_and_check(
        make_case(queries=5, heads=8, kv_heads=2, keys=999, slots=33) | {"sm_scale": 0.01}
    )
    assert len(compiler.runs) == 1


def test_eight_processes_share_a_cold_cache(compiler):
    # Forked, since importing PyTorch eight times is slow.
    context = multiprocessing.get_context("fork")
    start = context.Barrier(8)

    def work():
        torch.set_num_threads(1)
        start.wait()
        run_and_check(make_case())

    processes = [context.Process(target=work, daemon=True) for _ in range(8)]
    for process in processes:
        process.start()
    for process in processes:
        process.join(timeout=120)
        assert process.exitcode == 0
    assert len(compiler.runs) == 1


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-9], lambda b: b[:-1] + b"\xff"])
def test_a_damaged_entry_is_rebuilt(compiler, tmp_path, damage):
    mlac.compile(SOURCE, "cpu")
    [entry] = get_folder(tmp_path / "cache").glob("*.mlab")
    intact = entry.read_bytes()
    entry.write_bytes(damage(intact))
    mlac.compile(SOURCE, "cpu")
    assert len(compiler.runs) == 2
    assert entry.read_bytes() == intact


def test_the_key_covers_every_input(compiler, tmp_path, monkeypatch):
    # Ignores its options, so that any will do.
    compiler.rewrite(
        'echo "$@" >> "$0.log"\nfor last; do :; done\n'
        f'exec "{compiler.real}" - --target=cpu -o "$last"'
    )

    def assert_compiles_once(source=SOURCE):
        before = len(compiler.runs)
        for _ in range(2):
            mlac.compile(source, device="cpu")
        assert len(compiler.runs) == before + 1

    assert_compiles_once()
    assert_compiles_once(SOURCE.replace("%cache", "%kv"))
    monkeypatch.setenv("MLAC_TARGET", "sm_90a")
    assert_compiles_once()
    monkeypatch.setenv("MLAC_SCHEDULE", "mine")
    assert_compiles_once()
    presets = tmp_path / "presets.mlir"
    monkeypatch.setenv("MLAC_PRESETS", str(presets))
    for text in ("// one", "// two"):
        presets.write_text(text)
        assert_compiles_once()
    os.utime(compiler.script, (1, 1))
    assert_compiles_once()
    assert f"--target=sm_90a --simulate --schedule=mine --presets={presets} -" in compiler.runs[-1]


def test_compat_follows_the_environment_between_calls(compiler, monkeypatch):
    run_and_check(make_case())
    monkeypatch.setenv("MLAC_TARGET", "sm_90a")
    run_and_check(make_case())
    assert [run.split()[0] for run in compiler.runs] == ["--target=cpu", "--target=sm_90a"]


def test_a_gpu_that_needs_ptx_gets_it(compiler, monkeypatch):
    monkeypatch.setattr(_runtime, "choose_code", lambda *_: _runtime.Code("sm_90a", "ptx"))
    mlac.compile(SOURCE, device="cpu")
    [entry] = Path(os.environ["MLAC_CACHE_DIR"]).rglob("*.mlab")
    assert compiler.runs[0].startswith("--target=sm_90a --ptx ")
    assert b".target sm_90a" in entry.read_bytes()


def test_the_default_cache_is_private(compiler, tmp_path, monkeypatch):
    monkeypatch.delenv("MLAC_CACHE_DIR")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    mlac.compile(SOURCE, "cpu")
    folder = get_folder(tmp_path / "mlac")
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    folder.chmod(0o777)
    with pytest.raises(mlac.Error, match="no other can write"):
        mlac.compile(SOURCE, "cpu")


def test_an_unusable_cache_is_named(compiler, tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(mlac.Error, match=r"MLAC_CACHE_DIR.*Not a directory"):
        mlac.compile(SOURCE, "cpu")


def test_a_killed_compiler_leaves_no_entry(compiler, tmp_path):
    compiler.rewrite("kill -KILL $$")
    with pytest.raises(mlac.CompileError, match="signal: Killed"):
        mlac.compile(SOURCE, "cpu")
    assert not list(tmp_path.rglob("*.mlab"))


def test_without_jit_the_cache_still_serves(compiler, monkeypatch):
    mlac.compile(SOURCE, "cpu")
    monkeypatch.setenv("MLAC_JIT", "0")
    mlac.compile(SOURCE, "cpu")
    with pytest.raises(mlac.NotFoundError, match=r"(?s)MLAC_JIT is 0.*--kernel.*MLAC_BUNDLE"):
        run_and_check(make_case())
    monkeypatch.setenv("MLAC_JIT", "no")
    with pytest.raises(mlac.Error, match="MLAC_JIT must be 0 or 1, found 'no'"):
        run_and_check(make_case())
    assert len(compiler.runs) == 1


def test_a_prebuilt_bundle_needs_no_compiler(compiler, tmp_path, monkeypatch):
    bundle = tmp_path / "model.mlab"
    run_compiler("--kernel", name_prefill(), "--target=cpu", "-o", bundle)
    monkeypatch.setenv("MLAC_BUNDLE", str(bundle))

    run_and_check(make_case(d_qk=512))
    assert len(compiler.runs) == 1, "a variant that the bundle lacks is compiled"

    compiler.script.unlink()
    monkeypatch.setenv("MLAC_JIT", "0")
    run_and_check(make_case())
    with pytest.raises(mlac.NotFoundError, match=r"model\.mlab does not have it") as error:
        run_and_check(make_case(dtype=torch.float16))

    # The error's advice works.
    [command] = (line for line in str(error.value).splitlines() if "mla-compile --kernel" in line)
    monkeypatch.chdir(tmp_path)
    run_compiler(*shlex.split(command)[1:])
    monkeypatch.setenv("MLAC_BUNDLE", f"{bundle}:more.mlab")
    run_and_check(make_case(dtype=torch.float16))


def test_a_gpu_gets_ptx_where_there_is_no_ptxas(compiler, monkeypatch):
    monkeypatch.setattr(_runtime, "choose_code", lambda *_: _runtime.Code("sm_90a", "cubin"))
    monkeypatch.setenv("MLAC_PTXAS", "absent")
    mlac.compile(SOURCE, device="cpu")
    assert compiler.runs[0].startswith("--target=sm_90a --ptx ")
