"""The programs behind mlac.compat, as MLIR text.

A variant depends on types, widths and formats, never on a run-time size. Its
function's name is stable, so a bundle that was compiled from its source can serve it.
"""

from mlac.variants._attention import (
    dense_decode,
    ragged_decode,
    sparse_attention,
    sparse_decode,
    sparse_prefill,
)
from mlac.variants._attention_writer import ScaleKind
from mlac.variants._indexer import (
    batched_scores,
    block_scores,
    interleave_scales,
    paged_scores,
    quantize,
    ranged_scores,
    topk,
)
from mlac.variants._writer import Variant

__all__ = [
    "ScaleKind",
    "Variant",
    "batched_scores",
    "block_scores",
    "dense_decode",
    "interleave_scales",
    "paged_scores",
    "quantize",
    "ragged_decode",
    "ranged_scores",
    "sparse_attention",
    "sparse_decode",
    "sparse_prefill",
    "topk",
]
