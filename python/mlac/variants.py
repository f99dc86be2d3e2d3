"""The programs behind mlac.compat, as MLIR text.

A variant depends on types and widths, never on a run-time size. Its function's
name is stable, so a bundle that was compiled from its source can serve it.
"""

from typing import NamedTuple

import torch

from mlac.errors import ArgumentError

_ELEMENTS = {torch.bfloat16: "bf16", torch.float16: "f16"}


class Variant(NamedTuple):
    name: str
    source: str


def sparse_prefill(
    dtype: torch.dtype, d_qk: int, d_v: int = 512, sink: bool = False, lengths: bool = False
) -> Variant:
    """The program of flash_mla_sparse_fwd."""
    if dtype not in _ELEMENTS:
        raise ArgumentError(f"'q' must have type bf16 or f16, found {dtype}")
    if not 0 < d_v <= d_qk:
        raise ArgumentError(f"'d_v' must be from 1 to the width of 'q', {d_qk}; found {d_v!r}")

    element = _ELEMENTS[dtype]
    name = f"sparse_prefill_{element}_{d_qk:d}_{d_v:d}"
    rows = f"tensor<?x?x{d_qk}x{element}>"
    view = f"!mla.kv<{d_qk}x{element}>"
    out = f"tensor<?x?x{d_v}x{element}>"
    results = f"{out}, tensor<?x?xf32>, tensor<?x?xf32>"
    arguments = f"%q: {rows}, %kv: {rows}, %indices: tensor<?x?x?xi32>, %sm_scale: f32"
    sink_clause = lengths_clause = ""
    if sink:
        name += "_sink"
        arguments += ", %attn_sink: tensor<?xf32>"
        sink_clause = " sink(%attn_sink : tensor<?xf32>)"
    if lengths:
        name += "_lengths"
        arguments += ", %topk_length: tensor<?xi32>"
        lengths_clause = " lengths(%topk_length : tensor<?xi32>)"

    source = f"""\
func.func @{name}({arguments})
    -> ({results}) {{
  %view = mla.gather_kv %kv[%indices]{lengths_clause}
      : {rows}, tensor<?x?x?xi32> -> {view}
  %out, %lse, %max_logits = mla.attention %q, %view scale(%sm_scale){sink_clause}
      empty_lse(0x7F800000)  // +inf
      : {rows}, {view} -> {results}
  return %out, %max_logits, %lse : {results}
}}
"""
    return Variant(name, source)
