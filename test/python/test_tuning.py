"""What mla-tune writes, as the package uses it."""

import os
import subprocess
import sys
from pathlib import Path

import torch

import mlac

INPUTS = Path(__file__).parents[1] / "tools/mla-tune/Inputs"
# An installed package has the command beside the interpreter.
BUILD = os.environ.get("MLAC_BUILD_DIR")
TUNER = Path(BUILD, "bin/mla-tune") if BUILD else Path(sys.executable).with_name("mla-tune")


def test_the_package_follows_the_tuned_file(tmp_path, monkeypatch):
    program, tuned, cache = INPUTS / "attend.mlir", tmp_path / "tuned.mlir", tmp_path / "cache"
    monkeypatch.setenv("MLAC_CACHE_DIR", str(cache))
    monkeypatch.setenv("MLAC_TARGET", "cpu")
    q, kv = torch.randn(4, 2, 64).half(), torch.randn(100, 1, 64).half()
    indices = torch.randint(100, (4, 1, 80), dtype=torch.int32)
    keys = kv[indices[:, 0], 0].double()
    expected = (q.double() @ keys.mT / 8).softmax(-1) @ keys

    def tune(heads):
        shapes = [f"q=4x{heads}x64", "kv=100x1x64", "indices=4x1x80"]
        options = [f"--shape={shape}" for shape in shapes]
        subprocess.run([TUNER, program, *options, "--presets-only", "-o", tuned], check=True)

    def run_and_count_bundles():
        """Counts different contents, so a new key alone is not enough."""
        out = mlac.compile(program).attend(q, kv, indices, 1 / 8)
        torch.testing.assert_close(out.double(), expected, atol=5e-3, rtol=0)
        return len({path.read_bytes() for path in cache.glob("*/*.mlab")})

    assert run_and_count_bundles() == 1
    tune(heads=2)
    monkeypatch.setenv("MLAC_PRESETS", str(tuned))
    assert run_and_count_bundles() == 2
    tune(heads=4)
    assert run_and_count_bundles() == 3
    monkeypatch.setenv("MLAC_JIT", "0")
    assert run_and_count_bundles() == 3
