"""Loads mlac or one of its peers."""

import importlib
import importlib.metadata
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple

import torch

from mlac import compat

MLAC, FLASH_MLA, DEEP_GEMM, FLASHINFER = "mlac", "FlashMLA", "DeepGEMM", "FlashInfer"
FLEX, FLASHINFER_MSA, SGLANG = "FlexAttention", "FlashInfer MSA", "SGLang"
VLLM_FLASH_MLA, FA3, VLLM_FA3 = "vLLM's FlashMLA", "FlashAttention-3", "vLLM's FlashAttention-3"


class Peer(NamedTuple):
    module: str
    function: str
    """One that older versions lack."""


PEERS = {
    FLASH_MLA: Peer("flash_mla", "flash_mla_sparse_fwd"),
    VLLM_FLASH_MLA: Peer("vllm.third_party.flashmla.flash_mla_interface", "flash_mla_sparse_fwd"),
    FA3: Peer("flash_attn_interface", "flash_attn_varlen_func"),
    VLLM_FA3: Peer("vllm.vllm_flash_attn", "flash_attn_varlen_func"),
    DEEP_GEMM: Peer("deep_gemm", "fp8_mqa_logits"),
    SGLANG: Peer("sglang.kernels.ops.attention.dsv4.topk", "topk_transform_paged_v2"),
    FLASHINFER: Peer("flashinfer", "top_k"),
    FLASHINFER_MSA: Peer("flashinfer.msa_ops", "msa_sparse_attention"),
    FLEX: Peer("torch.nn.attention.flex_attention", "flex_attention"),
}


@dataclass(frozen=True)
class Provider:
    name: str
    version: str
    functions: Any
    """mlac.compat, or a peer's module."""

    def pad(self, heads: int) -> int:
        """FlashMLA's sparse kernels take 64 or 128 heads; on Hopper, vLLM's also 8, 16 or 32."""
        if self.name == VLLM_FLASH_MLA and heads <= 32 and not _is_past_hopper():
            return next(count for count in (8, 16, 32) if count >= heads)
        return heads + -heads % 64 if self.name in (FLASH_MLA, VLLM_FLASH_MLA) else heads


def _is_past_hopper() -> bool:
    return torch.cuda.is_available() and torch.cuda.get_device_capability()[0] > 9


def describe_failure(error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line}"


def load_provider(name: str) -> Provider:
    if name == MLAC:
        return Provider(name, _find_version("mlac", "from a checkout"), compat)
    peer = PEERS[name]
    module = importlib.import_module(peer.module)
    function = getattr(module, peer.function)
    if function is getattr(compat, peer.function, None):
        raise ImportError(f"'{peer.module}' holds mlac's own functions")
    version = str(getattr(module, "__version__", "unknown"))
    if name == FLASH_MLA and hasattr(module, "has_legacy"):
        return Provider(name, f"{version} (SGLang's)", _use_legacy_kernels(module))
    version = _find_version(peer.module.partition(".")[0], version)
    if name == VLLM_FA3:
        attend = partial(function, fa_version=3)
        return Provider(name, version, SimpleNamespace(flash_attn_varlen_func=attend))
    return Provider(name, str(torch.__version__) if name == FLEX else version, module)


def _use_legacy_kernels(flash_mla: Any) -> SimpleNamespace:
    """SGLang's build keeps Hopper, and the caches of V3.2 and V4, behind a flag."""
    return SimpleNamespace(
        flash_mla_sparse_fwd=partial(flash_mla.flash_mla_sparse_fwd, use_legacy=True),
        flash_mla_with_kvcache=partial(flash_mla.flash_mla_with_kvcache, use_legacy=True),
        get_mla_metadata=flash_mla.get_mla_metadata,
    )


def _find_version(distribution: str, fallback: str) -> str:
    """Unlike `__version__`, a peer's metadata names its commit."""
    try:
        return importlib.metadata.version(distribution)
    except importlib.metadata.PackageNotFoundError:
        return fallback
