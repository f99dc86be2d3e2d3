"""The signatures that serving engines already call, so that switching is one import.

Each function that attends, scores or chooses also takes these keywords:
    out: A tensor to write the output to.
    workspace: Scratch memory, or a function from its size to it; see mlac.workspace_size.
    fnuz: If it reads FP8, whether a cache of int8 or uint8 holds e4m3fnuz rather than e4m3fn.

A function reads bytes as its original does, or as a View does if the original takes none.
"""

from mlac.compat._deep_gemm import (
    fp8_mqa_logits,
    fp8_paged_mqa_logits,
    get_paged_mqa_logits_metadata,
)
from mlac.compat._deep_gemm_fp4 import (
    fp8_fp4_mqa_logits,
    fp8_fp4_paged_mqa_logits,
    fp8_fp4_paged_sparse_mqa_logits,
    fp8_fp4_sparse_mqa_logits,
    get_paged_sparse_mqa_logits_metadata,
    get_sparse_mqa_logits_metadata,
)
from mlac.compat._flash_mla import (
    FlashMLASchedMeta,
    flash_mla_sparse_fwd,
    flash_mla_with_kvcache,
    get_mla_metadata,
)
from mlac.compat._minimax import fp4_indexer_block_scores, fp4_indexer_reorder_scales
from mlac.compat._ragged import mla_decode_ragged
from mlac.compat._sglang_indexer import (
    act_quant,
    fast_topk_v2,
    fp8_index,
    tilelang_fp8_paged_mqa_logits,
)
from mlac.compat._tilelang import dpsk_v4_fp8_attention_fwd, tilelang_sparse_fwd
from mlac.engines import install

__all__ = [
    "FlashMLASchedMeta",
    "act_quant",
    "dpsk_v4_fp8_attention_fwd",
    "fast_topk_v2",
    "flash_mla_sparse_fwd",
    "flash_mla_with_kvcache",
    "fp4_indexer_block_scores",
    "fp4_indexer_reorder_scales",
    "fp8_fp4_mqa_logits",
    "fp8_fp4_paged_mqa_logits",
    "fp8_fp4_paged_sparse_mqa_logits",
    "fp8_fp4_sparse_mqa_logits",
    "fp8_index",
    "fp8_mqa_logits",
    "fp8_paged_mqa_logits",
    "get_mla_metadata",
    "get_paged_mqa_logits_metadata",
    "get_paged_sparse_mqa_logits_metadata",
    "get_sparse_mqa_logits_metadata",
    "install",
    "mla_decode_ragged",
    "tilelang_fp8_paged_mqa_logits",
    "tilelang_sparse_fwd",
]
