"""Sparse attention's steps, shared out among torch.distributed's ranks.

Every rank calls with the same queries. `attention` and `topk` take its own shard of the keys, and
`select` takes all of them.
"""

import math

import torch
import torch.distributed as dist
from torch import Tensor

from mlac import _arrays, _attention, _indexing
from mlac._parameter import Parameter
from mlac._view import View
from mlac.errors import ArgumentError

__all__ = ["attention", "select", "topk"]

# Neighbouring queries share their loads of keys, so a rank takes stretches of up to this many.
_STRETCH = 64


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
    ranks, rank = _find_place(group)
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


def select(
    q: Tensor,
    view: View,
    weights: Tensor | None,
    k: int,
    *,
    block: int | None = None,
    first: int = 0,
    last: int = 0,
    tail: bool = False,
    slots: bool = False,
    relu: bool = True,
    q_scales: Tensor | None = None,
    q_format: str | None = None,
    columns: int | None = None,
    causal: bool = False,
    offset: Tensor | int | None = None,
    key_stride: int | None = None,
    query_offsets: Tensor | None = None,
    starts: Tensor | None = None,
    ends: Tensor | None = None,
    relative: bool = False,
    group: "dist.ProcessGroup | None" = None,
) -> Tensor:
    """As mlac.select, with the same arguments on every rank. Each scores a share of the queries."""
    q = _arrays.adopt(Parameter("q"), q)
    shape = tuple(_arrays.get_shape("q", q)[:-2])
    if not shape:
        raise ArgumentError("'q' must be a tensor of rank 3 or 4")
    if ends is None:
        ends = torch.full(shape, torch.iinfo(torch.int32).max, dtype=torch.int32, device=q.device)
    ends = _arrays.adopt(Parameter("ends"), ends)
    if not isinstance(ends, Tensor) or ends.shape != shape:
        raise ArgumentError(f"'ends' must be a tensor of shape {list(shape)}")

    count, (ranks, rank) = math.prod(shape), _find_place(group)
    shares = _deal(count, ranks, ends.device)
    places = shares.flatten().argsort()[:count]
    is_own = places // max(shares.shape[1], 1) == rank
    # The others' queries see no key, and so keep their positions but cost next to nothing.
    chosen = _indexing.select(
        q,
        view,
        weights,
        k,
        block=block,
        first=first,
        last=last,
        tail=tail,
        slots=slots,
        relu=relu,
        q_scales=q_scales,
        q_format=q_format,
        columns=columns,
        causal=causal,
        offset=offset,
        key_stride=key_stride,
        query_offsets=query_offsets,
        starts=starts,
        ends=ends * is_own.view(shape),
        relative=relative,
    )
    own = chosen.flatten(0, -2)[shares[rank].clamp(max=count - 1)]
    return _gather(own, group).flatten(0, 1)[places].view(chosen.shape)


def _deal(count: int, ranks: int, device: torch.device) -> Tensor:
    """[ranks, share]: each rank's queries, some of which may be past `count`.

    Stretches go to the ranks forwards and then backwards. A causal query's cost grows with its
    position, so a round within one request costs all ranks the same.
    """
    rounds = max(-(-count // (2 * ranks * _STRETCH)), 1)
    stretch = -(-count // (2 * ranks * rounds))
    numbers = torch.arange(rounds * 2 * ranks * stretch, device=device)
    forwards, backwards = numbers.view(rounds, 2, ranks, stretch).unbind(1)
    return torch.cat([forwards, backwards.flip(1)], 2).transpose(0, 1).flatten(1)


def _find_place(group: "dist.ProcessGroup | None") -> tuple[int, int]:
    """The number of ranks, and this one."""
    if (rank := dist.get_rank(group)) < 0:
        raise ArgumentError("'group' must include the rank that calls")
    return dist.get_world_size(group), rank


def _gather(part: Tensor, group: "dist.ProcessGroup | None") -> Tensor:
    """[ranks, ...]"""
    whole = part.new_empty(_find_place(group)[0], *part.shape)
    dist.all_gather(list(whole), part, group)
    return whole
