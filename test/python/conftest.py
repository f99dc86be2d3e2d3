from pathlib import Path

import pytest
import torch

from mlac import _environment, _launcher


@pytest.fixture(autouse=True)
def _clean_environment(monkeypatch, tmp_path_factory):
    """The tests share one cache, which is not the user's."""
    for name in ("TARGET", "SCHEDULE", "PRESETS", "BUNDLE", "JIT", "BATCH_INVARIANT"):
        monkeypatch.delenv(f"MLAC_{name}", raising=False)
    monkeypatch.setenv("MLAC_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture(autouse=True, scope="session")
def _poison_new_memory():
    """Results and workspaces start with all bits set, which is NaN in each float."""
    get_allocator = _launcher.Launcher.get_allocator

    def get_poisoner(launcher):
        def allocate(*layout):
            tensor = get_allocator(launcher)(*layout)
            tensor.untyped_storage().fill_(0xFF)
            return tensor

        return allocate

    _launcher.Launcher.get_allocator = get_poisoner


@pytest.fixture(params=["cpu", "simulator", "cuda"])
def device(request, monkeypatch):
    """Where the tensors go, for each way to run them."""
    if request.param == "simulator":
        monkeypatch.setenv("MLAC_TARGET", "sm_90a")
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    return "cuda" if request.param == "cuda" else "cpu"


class CountedCompiler:
    """A build directory whose mla-compile notes each run, then runs the real one."""

    def __init__(self, root: Path):
        self.real = _environment.locate("bin/mla-compile")
        self.script = root / "bin/mla-compile"
        self.script.parent.mkdir(parents=True)
        (root / "lib").symlink_to(_environment.locate("lib"))
        self.log = root / "bin/mla-compile.log"
        self.log.touch()
        self.rewrite(f'echo "$@" >> "$0.log"\nexec "{self.real}" "$@"')

    def rewrite(self, body):
        self.script.write_text(f"#!/bin/sh\n{body}\n")
        self.script.chmod(0o755)

    @property
    def runs(self):
        return self.log.read_text().splitlines()


@pytest.fixture
def compiler(monkeypatch, tmp_path):
    """A counted compiler and a cold cache, for this process and its children."""
    counted = CountedCompiler(tmp_path / "build")
    monkeypatch.setenv("MLAC_BUILD_DIR", str(tmp_path / "build"))
    monkeypatch.setenv("MLAC_CACHE_DIR", str(tmp_path / "cache"))
    return counted
