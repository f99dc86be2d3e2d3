"""Puts mlac in the place of FlashMLA, and of vLLM's and SGLang's kernels. See docs/engines.md."""

import os

from mlac.engines import _flash_mla, _sglang, _vllm
from mlac.errors import Error

__all__ = ["install", "load_plugin"]

_SWITCH = "MLAC_ENGINES"


def install() -> None:
    """Makes `import flash_mla` give mlac, and adapts vLLM and SGLang here and in their workers.

    It imports neither engine, and may be called before or after they are imported, but must come
    before one is started.
    """
    _flash_mla.provide()
    _adapt_engines()
    os.environ[_SWITCH] = "1"


def load_plugin() -> None:
    """The entry point that each engine calls in each of its processes."""
    if os.environ.get(_SWITCH) != "1":
        return
    try:
        _adapt_engines()
    except Error as error:
        # SGLang logs a plugin's Exception and goes on, which would leave it half adapted.
        raise SystemExit(str(error)) from error


def _adapt_engines() -> None:
    _vllm.adapter.install()
    _sglang.adapter.install()
