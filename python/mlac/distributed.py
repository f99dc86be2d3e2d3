"""Attention and top-k over a cache whose tokens are shared out among torch.distributed's ranks.

Every rank calls with the same queries, and its own shard of the keys.
"""

import torch
import torch.distributed as dist
from torch import Tensor

from mlac import _arrays, _attention, _indexing
from mlac._parameter import Parameter
from mlac._view import View
from mlac.errors import ArgumentError

__all__ = ["attention", "topk"]


def attention(
    q: Tensor,
    view: View,
    scale: float,
    *,
    d_v: int | None = None,
    extra: View | None = None,
    sink: Tensor | None = None,
    query_offsets: Tensor | None = None,
    group: "dist.ProcessGroup | None" = None,
) -> tuple[Tensor, Tensor]:
    """As mlac.attention to the rows of all ranks' views. Each rank gets the same results.

    A view's `indices` or `lengths` do the masking, since positions differ from shard to shard.
    """
    parts = _attention.attention(
        q, view, scale, d_v=d_v, extra=extra, query_offsets=query_offsets, f32=True
    )
    outs, lses = (_gather(part, group) for part in parts)
    types = [_arrays.adopt(Parameter(), array).dtype for array in (q, view.cache)]
    dtype = torch.float16 if torch.float16 in types else torch.bfloat16
    return _attention.merge(outs, lses, sink=sink, dtype=dtype)


def topk(
    scores: Tensor,
    k: int,
    interleave: int,
    *,
    lengths: Tensor | None = None,
    group: "dist.ProcessGroup | None" = None,
) -> Tensor:
    """Finds which of this rank's keys are among the `k` best of all, as mlac.topk would.

    Args:
        scores: [rows..., columns], of this rank's keys.
        interleave: The ranks take turns at stretches of this many tokens. For one stretch each,
            give its length. Ties go to the earlier token.
        lengths: This rank's columns of each row, as for mlac.topk.

    Returns:
        [rows..., k], int32: columns of `scores` in ascending order, and then -1.
    """
    if interleave < 1:
        raise ArgumentError(f"'interleave' must be positive, found {interleave}")
    ranks, rank = dist.get_world_size(group), dist.get_rank(group)
    none = torch.iinfo(torch.int64).max

    # Whatever is among the best of all is among the best of its rank.
    columns = _indexing.topk(scores, k, lengths=lengths).long()
    scores = _arrays.adopt(Parameter(), scores).detach()
    if scores.shape[-1]:
        values = scores.gather(-1, columns.clamp(min=0))
    else:
        values = scores.new_zeros(columns.shape)
    tokens = (columns // interleave * ranks + rank) * interleave + columns % interleave
    tokens = torch.where(columns < 0, none, tokens)

    tokens, order = torch.cat(_gather(tokens, group).unbind(), -1).sort()
    values = torch.cat(_gather(values, group).unbind(), -1).gather(-1, order)
    best = _indexing.topk(values, k, lengths=(tokens != none).sum(-1, dtype=torch.int32))
    chosen = tokens.gather(-1, best.clamp(min=0).long())

    is_own = (best >= 0) & (chosen // interleave % ranks == rank)
    own = chosen // (interleave * ranks) * interleave + chosen % interleave
    own = torch.where(is_own, own, none).sort().values
    return torch.where(own == none, -1, own).int()


def _gather(part: Tensor, group: "dist.ProcessGroup | None") -> Tensor:
    """[ranks, ...]"""
    whole = part.new_empty(dist.get_world_size(group), *part.shape)
    dist.all_gather(list(whole), part, group)
    return whole
