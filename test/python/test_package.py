"""The package as pip installs it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import mlac

pytestmark = pytest.mark.skipif("MLAC_BUILD_DIR" in os.environ, reason="needs an installed package")
PACKAGE = Path(mlac.__file__).parent


def test_the_compiler_is_a_command(tmp_path):
    command, bundle = Path(sys.executable).with_name("mla-compile"), tmp_path / "topk.mlab"
    name = "topk.rank=2.scores=f32"
    subprocess.run([command, "--kernel", name, "--target=cpu", "-o", bundle], check=True)
    assert list(mlac.load(bundle).functions) == [name]


def test_the_binaries_need_no_llvm_and_the_runtime_is_small():
    binaries = [*PACKAGE.glob("bin/*"), *PACKAGE.glob("lib/*.so")]
    assert len(binaries) == 3
    libraries = subprocess.run(["ldd", *binaries], capture_output=True, text=True, check=True)
    assert not any(name in libraries.stdout for name in ("LLVM", "MLIR", "not found"))
    assert (PACKAGE / "lib/libmlac_runtime.so").stat().st_size < 2e6
