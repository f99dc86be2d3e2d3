"""Loads mlac or one of its peers."""

import importlib
import importlib.metadata
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor

from mlac import compat

MLAC, FLASH_MLA, DEEP_GEMM, FLASHINFER = "mlac", "FlashMLA", "DeepGEMM", "FlashInfer"
FLEX = "FlexAttention"

# Each one's module, and a function that older versions lack.
PEERS = {
    FLASH_MLA: ("flash_mla", "flash_mla_sparse_fwd"),
    DEEP_GEMM: ("deep_gemm", "fp8_mqa_logits"),
    FLASHINFER: ("flashinfer", "top_k"),
    FLEX: ("torch.nn.attention.flex_attention", "flex_attention"),
}


@dataclass(frozen=True)
class Provider:
    name: str
    version: str
    functions: Any
    """With the names and signatures of mlac.compat's."""

    def pad(self, heads: int) -> int:
        """FlashMLA's sparse kernels take only 64 or 128 heads."""
        return heads + -heads % 64 if self.name == FLASH_MLA else heads


def describe_failure(error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line}"


def load_provider(name: str) -> Provider:
    if name == MLAC:
        return Provider(name, _find_version("mlac", "from a checkout"), compat)
    module_name, function_name = PEERS[name]
    module = importlib.import_module(module_name)
    function = getattr(module, function_name)
    if function is getattr(compat, function_name, None):
        raise ImportError(f"'{module_name}' holds mlac's own functions")
    version = _find_version(module_name, str(getattr(module, "__version__", "unknown")))
    if name == FLEX:
        return Provider(name, str(torch.__version__), module)
    if name != FLASHINFER:
        return Provider(name, version, module)

    def choose(scores: Tensor, lengths: Tensor, k: int) -> Any:
        """The cases' rows are full, so `lengths` adds nothing."""
        return function(scores, k, sorted=False)[1]

    return Provider(name, version, SimpleNamespace(fast_topk_v2=choose))


def _find_version(distribution: str, fallback: str) -> str:
    """Unlike `__version__`, a peer's metadata names its commit."""
    try:
        return importlib.metadata.version(distribution)
    except importlib.metadata.PackageNotFoundError:
        return fallback
