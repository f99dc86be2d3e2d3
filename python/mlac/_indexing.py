"""Scoring keys, and choosing the best. docs/indexing.md has the formulas and the limits."""

import torch
from torch import Tensor

from mlac import _arrays, _formats
from mlac._entry import Array, ArrayOrInt, Int, Out, Rows, entry
from mlac._formats import FLOATS, FP8, HALVES
from mlac._kernel import Kernel
from mlac._launcher import Result
from mlac._operand import ABSENT, Operand
from mlac._view import Keys, View, add_mask, add_view, check_view, choose_format, get_field_name
from mlac._workspace import Workspace
from mlac.errors import ArgumentError

_MAX_SCORE_RANK = 4


def token_scores(
    q: Tensor,
    view: View,
    weights: Tensor,
    *,
    columns: int | None = None,
    causal: bool = False,
    offset: Tensor | int | None = None,
    key_stride: int | None = None,
    query_offsets: Tensor | None = None,
    starts: Tensor | None = None,
    ends: Tensor | None = None,
    relative: bool = False,
    clean: bool = True,
    out: Tensor | None = None,
    workspace: Workspace = None,
) -> Tensor:
    """For each query and key, the sum over heads of weight * relu(q . k).

    Args:
        q: [requests?, queries, heads, width]: e4m3, bf16 or f16.
        view: Of one KV head, with no indices or values.
        weights: [requests?, queries, heads], f32. Multiply a quantised query's scale into them.
        columns: The width of the result; by default the view's capacity.
        causal, offset, query_offsets: As for attention.
        key_stride: With `causal`, the positions that a key of a compressed cache stands for.
        starts, ends: [requests?, queries]: each query's range of keys.
        relative: Column 0 is the range's start. It needs `starts`.
        clean: Whether the scores of keys that are hidden or out of range are -inf, and not
            unspecified.

    Returns:
        [requests?, queries, columns], f32.
    """
    check_view(view)
    columns = _count_keys(view) if columns is None else columns
    masks = causal, offset, key_stride, query_offsets, starts, ends, relative
    return _token_scores(q, *view, weights, columns, *masks, clean, out, workspace)[0]


def block_scores(
    q: Tensor,
    view: View,
    block: int = 128,
    *,
    q_scales: Tensor | None = None,
    q_format: str | None = None,
    columns: int | None = None,
    causal: bool = False,
    offset: Tensor | int | None = None,
    query_offsets: Tensor | None = None,
    out: Tensor | None = None,
    workspace: Workspace = None,
) -> Tensor:
    """For each query, head and block of keys, the largest q . k of a visible key.

    Args:
        q: [requests?, queries, heads, row]: bf16, f16 or e4m3; or with `q_scales`, what `quantize`
            returns.
        view: With no indices or values.
        block: 16, 32, 64 or 128 keys.
        q_scales, q_format: As a View's `scales` and `format`, for `q`.
        columns: The number of blocks; by default enough for the view's capacity.
        causal, offset, query_offsets: As for attention.

    Returns:
        [requests?, queries, heads, columns], f32; -inf where no key is visible.
    """
    check_view(view)
    columns = -(-_count_keys(view) // max(block, 1)) if columns is None else columns
    return _block_scores(
        q, *view, block, q_scales, q_format, columns, causal, offset, query_offsets, out, workspace
    )[0]


def topk(
    scores: Tensor,
    k: int,
    *,
    lengths: Tensor | None = None,
    starts: Tensor | None = None,
    first: int = 0,
    last: int = 0,
    table: Tensor | None = None,
    page_size: int | None = None,
    out: Tensor | None = None,
    workspace: Workspace = None,
) -> Tensor:
    """Finds the `k` largest of each row, exactly. Ties go to the lower position.

    A score of -inf is a hidden key, and is never chosen.

    Args:
        scores: [rows..., columns] of rank 2 to 4: f32, bf16 or f16.
        k: Up to 4096.
        lengths, starts: int32, with the first axis of `scores` or more of them. Each row's
            window, from whose start positions count.
        first, last: That many positions, from the window's first visible one or back from its
            last, rank above all others.
        table, page_size: With the axes of `lengths` and one of pages. Position i becomes the slot
            table[i // page_size] * page_size + i % page_size.

    Returns:
        [rows..., k], int32: the positions in ascending order, and then -1.
    """
    return _topk(scores, k, lengths, starts, first, last, table, page_size, out, workspace)[0]


def select(
    q: Tensor,
    view: View,
    weights: Tensor,
    k: int,
    *,
    first: int = 0,
    last: int = 0,
    slots: bool = False,
    columns: int | None = None,
    causal: bool = False,
    offset: Tensor | int | None = None,
    key_stride: int | None = None,
    query_offsets: Tensor | None = None,
    starts: Tensor | None = None,
    ends: Tensor | None = None,
    relative: bool = False,
    out: Tensor | None = None,
    workspace: Workspace = None,
) -> Tensor:
    """Finds each query's `k` visible keys with the largest token scores, as `topk` would.

    The scores lie in the workspace, for as many queries at a time as fit in 512 MiB.

    Args:
        q, view, weights, causal, offset, key_stride, query_offsets, starts, ends: As for
            `token_scores`.
        k, first, last: As for `topk`.
        slots: Gives each key's slot in the cache, through the view's `table` and `offsets`.
        columns: Later positions are hidden, from `last` too. By default the view's capacity.
        relative: Positions count from the range's start. It needs `starts`, and no `slots`.

    Returns:
        [requests?, queries, k], int32: the keys in ascending order of position, and then -1.
    """
    check_view(view)
    columns = _count_keys(view) if columns is None else columns
    masks = causal, offset, key_stride, query_offsets, starts, ends, relative
    return _select(q, *view, weights, columns, *masks, k, first, last, slots, out, workspace)[0]


def _count_keys(view: View) -> int:
    """The most that a request can have."""
    shape = _arrays.get_shape("view.cache", view.cache)
    if len(shape) != 4:
        return shape[0] if shape else 0
    if view.by_request:
        return shape[1]
    table = _arrays.get_shape("view.table", view.table)
    return shape[1] * (table[-1] if table else shape[0])


def spell_scores(
    q: Operand,
    keys: Keys,
    columns: Operand,
    q_scales: Operand = ABSENT,
    q_format: str | None = None,
    family: str = "scores",
) -> Kernel:
    q.get_rank(3, 4)
    if unused := keys.indices or keys.values:
        raise ArgumentError(f"'{unused.name}' must be None in a view that is scored")
    if q_scales:
        width = _formats.check_width(q, _formats.infer_width(q, q_scales, q_format))
        of_q = _formats.choose(q, q_scales, width, keys.fnuz, q_format, "q_format")
    elif q_format is not None:
        raise ArgumentError("'q_format' needs 'q_scales'")
    else:
        width, of_q = _formats.check_width(q, q.width), _formats.name_type(q, FP8 | HALVES)
    of_cache = choose_format(keys, width)
    # The flag also says what the bytes of a quantised `q` hold.
    flagged = [of_cache, of_q] if q.dtype in _formats.BYTES else [of_cache]
    _formats.check_fnuz(keys.fnuz, *flagged, keyword=get_field_name(keys, "fnuz") or "fnuz")
    return spell_scores_in(of_q, of_cache, width, q, keys, columns, q_scales, family)


def spell_scores_in(
    of_q: str,
    of_cache: str,
    width: int,
    q: Operand,
    keys: Keys,
    columns: Operand,
    q_scales: Operand,
    family: str = "scores",
) -> Kernel:
    """With the formats of `q` and of the cache."""
    query_axes = len(q.shape) - 2
    kernel = Kernel(family, q=of_q, width=width, batched=query_axes == 2)
    kernel.bind(q=q, columns=columns, q_scales=q_scales)
    add_view(kernel, keys, of_cache, query_axes)
    return kernel


def weigh(
    kernel: Kernel,
    q: Operand,
    weights: Operand,
    columns: Operand,
    out: Operand,
    dtype: torch.dtype = torch.float32,
) -> None:
    """Makes the scores those of tokens, for one KV head, whose axis `out` lacks."""
    query_axes = len(q.shape) - 2
    kernel.set(weights=True, one_head=True)
    kernel.bind(weights=weights)
    shape = (*q.shape[:query_axes], 1, columns.value)
    kernel.results = [Result(dtype, shape, out.insert_axis(query_axes + 1, query_axes))]


def _add_ranges(
    kernel: Kernel, query_offsets: Operand, starts: Operand, ends: Operand, relative: bool
) -> None:
    if relative and not starts:
        raise ArgumentError("'relative' needs 'starts'")
    kernel.set(relative=relative)
    kernel.offer(query_offsets=query_offsets, starts=starts, ends=ends)


def _add_forced(kernel: Kernel, first: int, last: int) -> None:
    if min(first, last) < 0:
        raise ArgumentError("'first' and 'last' must not be negative")
    if max(first, last) >= 2**31:
        raise ArgumentError("'first' and 'last' must fit int32")
    kernel.set(first=first or None, last=last or None)


@entry
def _token_scores(
    q: Rows,
    view: Keys,
    weights: Array,
    columns: Int,
    causal: bool,
    offset: ArrayOrInt,
    key_stride: int | None,
    query_offsets: Array,
    starts: Array,
    ends: Array,
    relative: bool,
    clean: bool,
    out: Out,
) -> Kernel:
    kernel = spell_scores(q, view, columns)
    weigh(kernel, q, weights, columns, out)
    add_mask(kernel, causal, offset, key_stride)
    _add_ranges(kernel, query_offsets, starts, ends, relative)
    kernel.set(clean=clean)
    return kernel


@entry
def _select(
    q: Rows,
    view: Keys,
    weights: Array,
    columns: Int,
    causal: bool,
    offset: ArrayOrInt,
    key_stride: int | None,
    query_offsets: Array,
    starts: Array,
    ends: Array,
    relative: bool,
    k: Int,
    first: int,
    last: int,
    slots: bool,
    out: Out,
) -> Kernel:
    if relative and slots:
        raise ArgumentError("'relative' must be False with 'slots', which count from no start")
    kernel = spell_scores(q, view, columns, family="select")
    weigh(kernel, q, weights, k, out, torch.int32)
    add_mask(kernel, causal, offset, key_stride)
    _add_ranges(kernel, query_offsets, starts, ends, relative)
    _add_forced(kernel, first, last)
    kernel.set(slots=slots)
    kernel.bind(k=k)
    return kernel


@entry
def _block_scores(
    q: Rows,
    view: Keys,
    block: int,
    q_scales: Rows,
    q_format: str | None,
    columns: Int,
    causal: bool,
    offset: ArrayOrInt,
    query_offsets: Array,
    out: Out,
) -> Kernel:
    if block not in (16, 32, 64, 128):
        raise ArgumentError(f"'block' must be 16, 32, 64 or 128, found {block}")
    kernel = spell_scores(q, view, columns, q_scales, q_format)
    add_mask(kernel, causal, offset)
    kernel.set(score_block=block, clean=True)
    kernel.offer(query_offsets=query_offsets)
    kernel.results = [Result(torch.float32, (*q.shape[:-1], columns.value), out)]
    return kernel


def spell_topk(
    scores: Operand, k: Operand, lengths: Operand, starts: Operand, out: Operand
) -> Kernel:
    rank = scores.get_rank(*range(2, _MAX_SCORE_RANK + 1))
    kernel = Kernel("topk", scores=_formats.name_type(scores, FLOATS), rank=rank)
    kernel.bind(scores=scores, k=k)
    kernel.offer(lengths=lengths, starts=starts)
    kernel.results = [Result(torch.int32, (*scores.shape[:-1], k.value), out)]
    return kernel


@entry
def _topk(
    scores: Array,
    k: Int,
    lengths: Array,
    starts: Array,
    first: int,
    last: int,
    table: Array,
    page_size: Int,
    out: Out,
) -> Kernel:
    if bool(table) != bool(page_size):
        raise ArgumentError("'table' and 'page_size' need each other")
    kernel = spell_topk(scores, k, lengths, starts, out)
    _add_forced(kernel, first, last)
    ranks = range(1, len(scores.shape))
    if window := lengths or starts:
        window_rank = window.get_rank(*ranks)
    else:
        window_rank = table.get_rank(*(rank + 1 for rank in ranks)) - 1 if table else 1
    kernel.set(window_rank=window_rank > 1 and window_rank)
    kernel.offer(table=table)
    kernel.bind(page_size=page_size)
    return kernel
