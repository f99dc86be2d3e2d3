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
from mlac.variants._writer import ScaleKind, Variant

__all__ = [
    "ScaleKind",
    "Variant",
    "dense_decode",
    "ragged_decode",
    "sparse_attention",
    "sparse_decode",
    "sparse_prefill",
]
