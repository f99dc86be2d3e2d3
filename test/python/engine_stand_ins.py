"""A fixture that makes the modules of stand_ins/ importable, as if mlac were not yet installed."""

import sys
from pathlib import Path

import pytest

STAND_INS = Path(__file__).with_name("stand_ins")
PACKAGES = ("vllm", "sglang", "deep_gemm", "flash_mla")


def take_modules():
    names = [name for name in sys.modules if name.split(".")[0] in PACKAGES]
    return {name: sys.modules.pop(name) for name in names}


@pytest.fixture(autouse=True)
def _stand_ins(monkeypatch):
    monkeypatch.syspath_prepend(STAND_INS)
    monkeypatch.setattr(sys, "meta_path", list(sys.meta_path))
    monkeypatch.setenv("MLAC_ENGINES", "")
    others = take_modules()
    yield
    take_modules()
    sys.modules.update(others)
