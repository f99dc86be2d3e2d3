"""When mlac compiles, and when it does not."""

import multiprocessing
import os
import shlex
import shutil
import stat
import time
from pathlib import Path

import pytest
import torch

import mlac
from mlac import _digests, _ptxas, _runtime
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


def run_forked(count, task):
    """Forked, since importing PyTorch many times is slow."""
    context = multiprocessing.get_context("fork")
    start = context.Barrier(count)

    def work():
        torch.set_num_threads(1)
        start.wait()
        task()

    processes = [context.Process(target=work, daemon=True) for _ in range(count)]
    for process in processes:
        process.start()
    for process in processes:
        process.join(timeout=120)
        assert process.exitcode == 0


def test_eight_processes_share_a_cold_cache(compiler):
    run_forked(8, lambda: run_and_check(make_case()))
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
    compiler.script.write_text(compiler.script.read_text() + "# another build\n")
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


def write_ptxas(path, release):
    path.write_text(f"#!/bin/sh\necho 'Cuda compilation tools, release {release}, V{release}.1'\n")
    path.chmod(0o755)


def test_the_version_of_ptxas_is_followed(tmp_path, monkeypatch):
    ptxas = tmp_path / "ptxas"
    monkeypatch.setenv("MLAC_PTXAS", str(ptxas))
    assert _ptxas.get_version() == (0, 0)
    for release, version in (("12.4", (12, 4)), ("13.10", (13, 10)), ("none", (0, 0))):
        write_ptxas(ptxas, release)
        assert _ptxas.get_version() == version


def test_the_key_has_the_contents_of_ptxas(compiler, tmp_path, monkeypatch):
    compiler.rewrite(
        'echo "$MLAC_PTXAS" >> "$0.log"\nfor last; do :; done\n'
        f'exec "{compiler.real}" - --target=cpu -o "$last"'
    )
    monkeypatch.setattr(_runtime, "choose_code", lambda *_: _runtime.Code("sm_90a", "cubin"))
    for name, release in (("first", "12.9"), ("moved", "12.9"), ("other", "13.0")):
        write_ptxas(tmp_path / name, release)
        monkeypatch.setenv("MLAC_PTXAS", str(tmp_path / name))
        mlac.compile(SOURCE, device="cpu")
    assert compiler.runs == [str(tmp_path / "first"), str(tmp_path / "other")]


def test_a_moved_compiler_keeps_its_entries(compiler, tmp_path, monkeypatch):
    mlac.compile(SOURCE, "cpu")
    moved = shutil.copytree(tmp_path / "build", tmp_path / "moved", symlinks=True)
    os.utime(moved / "bin/mla-compile", (1, 1))
    monkeypatch.setenv("MLAC_BUILD_DIR", str(moved))
    monkeypatch.setenv("MLAC_JIT", "0")
    assert mlac.compile(SOURCE, "cpu")


def test_a_digest_is_remembered_until_the_file_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(_digests, "_COARSEST_TICK_NS", 10**7)
    hashed, hash_file = [], _digests._hash
    monkeypatch.setattr(_digests, "_hash", lambda path: hashed.append(path) or hash_file(path))
    tool = tmp_path / "tool"

    def install(contents):
        """With the same path, inode, size and time. Returns what two processes make of it."""
        tool.write_text(contents)
        os.utime(tool, (1, 1))
        time.sleep(0.02)
        digest = _digests.get_digest(tool, tmp_path)
        _digests._recall.cache_clear()
        assert _digests.get_digest(tool, tmp_path) == digest
        return digest

    assert install("one") != install("two")
    assert len(hashed) == 2


def number(index):
    """Programs that differ, and compile to bundles of one size."""
    return f"{SOURCE}// {index}"


def test_the_least_recently_used_entry_is_evicted(compiler, tmp_path, monkeypatch):
    folder = get_folder(tmp_path / "cache")
    mlac.compile(number(0), "cpu")
    [entry] = folder.glob("*.mlab")
    monkeypatch.setenv("MLAC_CACHE_BYTES", str(entry.stat().st_size * 5 // 2))
    (folder / "killed.lock").touch()
    for index in (1, 0, 2, 0, 2):
        mlac.compile(number(index), "cpu")
    assert len(compiler.runs) == 3
    assert [path.suffix for path in folder.iterdir() if path.suffix != ".digest"] == [".mlab"] * 2

    # Serving evicts nothing, whatever the limit.
    monkeypatch.setenv("MLAC_JIT", "0")
    monkeypatch.setenv("MLAC_CACHE_BYTES", "0")
    with pytest.raises(mlac.NotFoundError):
        mlac.compile(number(1), "cpu")
    for index in (0, 2, 0):
        mlac.compile(number(index), "cpu")


def test_processes_evict_each_others_entries_safely(compiler, tmp_path, monkeypatch):
    mlac.compile(SOURCE, "cpu")
    folder = get_folder(tmp_path / "cache")
    [entry] = folder.glob("*.mlab")
    built = shutil.copy(entry, tmp_path)
    compiler.rewrite(f'for last; do :; done\ncp "{built}" "$last.new" && mv "$last.new" "$last"')
    monkeypatch.setenv("MLAC_CACHE_BYTES", "0")
    run_forked(4, lambda: [mlac.compile(number(index % 3), "cpu") for index in range(15)])
    mlac.compile(number(3), "cpu")
    assert [path.suffix for path in folder.iterdir()] == [".mlab"]


def test_a_bad_limit_is_named(compiler, monkeypatch):
    monkeypatch.setenv("MLAC_CACHE_BYTES", "1G")
    with pytest.raises(mlac.Error, match="MLAC_CACHE_BYTES must be a number of bytes, found '1G'"):
        mlac.compile(SOURCE, "cpu")
