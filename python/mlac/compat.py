"""The signatures that serving engines already call, so that switching is one import."""

import functools

import torch
from torch import Tensor

from mlac import variants
from mlac._environment import Settings, Snapshot, take_snapshot
from mlac._launcher import Launcher
from mlac._program import load_variant
from mlac.errors import ArgumentError

__all__ = ["flash_mla_sparse_fwd"]


def flash_mla_sparse_fwd(
    q: Tensor,
    kv: Tensor,
    indices: Tensor,
    sm_scale: float,
    d_v: int = 512,
    attn_sink: Tensor | None = None,
    topk_length: Tensor | None = None,
    *,
    out: Tensor | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """Attends each query to the rows of `kv` that `indices` names.

    Args:
        q: [queries, heads, d_qk], bf16 or f16.
        kv: [keys, kv_heads, d_qk], of the same type.
        indices: [queries, kv_heads, slots], int32. One outside `kv` is ignored.
        sm_scale: Multiplies the scores.
        d_v: A row's first `d_v` elements are its value.
        attn_sink: [heads], f32. Multiplies the output by sigmoid(lse - attn_sink).
        topk_length: [queries], int32. Later slots are ignored.
        out: [queries, heads, d_v], to write the output to.

    Returns:
        out, max_logits [queries, heads] and lse [queries, heads]. A query with
        nothing to attend to gets 0, -inf and +inf.
    """
    if not isinstance(q, Tensor):
        raise ArgumentError(f"'q' must be a tensor, found {type(q).__name__}")
    shape = q.shape
    if len(shape) != 3:
        raise ArgumentError(f"'q' must be a tensor of rank 3, found rank {len(shape)}")
    if not isinstance(d_v, int):
        raise ArgumentError(f"'d_v' must be an int, found {type(d_v).__name__}")

    arguments: list[Tensor | float] = [q, kv, indices, sm_scale]
    if attn_sink is not None:
        arguments.append(attn_sink)
    if topk_length is not None:
        arguments.append(topk_length)
    launcher = _load_sparse_prefill(
        q.dtype,
        shape[2],
        d_v,
        attn_sink is not None,
        topk_length is not None,
        q.device,
        take_snapshot(),
    )
    out, max_logits, lse = launcher(arguments, (out,))
    return out, max_logits, lse


@functools.cache
def _load_sparse_prefill(
    dtype: torch.dtype,
    d_qk: int,
    d_v: int,
    sink: bool,
    lengths: bool,
    device: torch.device,
    snapshot: Snapshot,
) -> Launcher:
    name, source = variants.sparse_prefill(dtype, d_qk, d_v, sink, lengths)
    return load_variant(name, source, device, Settings.decode(snapshot))
