"""The signatures that serving engines already call, so that switching is one import.

Each function that attends also takes these keywords:
    out: A tensor to write the output to.
    workspace: Scratch memory, or a function from its size to it; see mlac.workspace_size.
    fnuz: If it reads FP8, whether a cache of int8 or uint8 holds e4m3fnuz rather than e4m3fn.
"""

from mlac.compat._flash_mla import (
    FlashMLASchedMeta,
    flash_mla_sparse_fwd,
    flash_mla_with_kvcache,
    get_mla_metadata,
)
from mlac.compat._ragged import mla_decode_ragged
from mlac.compat._tilelang import dpsk_v4_fp8_attention_fwd, tilelang_sparse_fwd

__all__ = [
    "FlashMLASchedMeta",
    "dpsk_v4_fp8_attention_fwd",
    "flash_mla_sparse_fwd",
    "flash_mla_with_kvcache",
    "get_mla_metadata",
    "mla_decode_ragged",
    "tilelang_sparse_fwd",
]
