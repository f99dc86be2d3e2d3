"""Scoring keys, and choosing the best. docs/indexing.md has the formulas and the limits."""

import operator
from typing import NamedTuple, SupportsIndex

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
    weights: Tensor | None,
    *,
    block: int | None = None,
    relu: bool = True,
    q_scales: Tensor | None = None,
    q_format: str | None = None,
    dtype: torch.dtype = torch.float32,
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
        q: [requests?, queries, heads, width]: e4m3, bf16 or f16; or with `q_scales`, what
            `quantize` returns.
        view: Of one KV head, with no values. Any `indices` are each query's candidates: only
            those are scored, and a column is one of them.
        weights: [requests?, queries, heads]: f32, bf16 or f16. None stands for ones.
        block: A column is then the largest score of this many keys. Not with candidates.
        relu: False leaves the products as they are.
        q_scales, q_format: As a View's `scales` and `format`, for `q`.
        dtype: Of the scores: f32 or, without `block`, bf16.
        columns: The width of the result; by default enough for the view's capacity.
        causal, offset, query_offsets: As for attention.
        key_stride: With `causal`, the positions that a key of a compressed cache stands for.
        starts, ends: [requests?, queries]: each query's range of keys.
        relative: Column 0 is the range's start. It needs `starts`.
        clean: Whether the scores of keys that are hidden or out of range are -inf, and not
            unspecified.

    Returns:
        [requests?, queries, columns].
    """
    check_view(view)
    if dtype not in (torch.float32, torch.bfloat16):
        raise ArgumentError(f"'dtype' must be f32 or bf16, found {dtype}")
    columns = _count_columns(view, block) if columns is None else columns
    rule = weights, block, relu, q_scales, q_format, columns
    masks = causal, offset, key_stride, query_offsets, starts, ends, relative
    is_bf16 = dtype == torch.bfloat16
    return _token_scores(q, *view, *rule, *masks, clean, is_bf16, out, workspace)[0]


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
        block: A power of two up to 128. With 1, the scores are the plain products.
        q_scales, q_format: As a View's `scales` and `format`, for `q`.
        columns: The number of blocks; by default enough for the view's capacity.
        causal, offset, query_offsets: As for attention.

    Returns:
        [requests?, queries, heads, columns], f32; -inf where no key is visible.
    """
    check_view(view)
    columns = _count_columns(view, block) if columns is None else columns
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
        lengths, starts: Integers, with the first axis of `scores` or more of them. Each row's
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
    out: Tensor | None = None,
    workspace: Workspace = None,
) -> Tensor:
    """Finds each query's `k` visible keys with the largest token scores, as `topk` would.

    The scores lie in the workspace, for as many queries at a time as fit in 512 MiB.

    Args:
        q, weights, relu, q_scales, q_format, causal, offset, key_stride, query_offsets, starts,
            ends: As for `token_scores`.
        view: Any `indices`, in any order, are the only keys that each query may choose.
        k, first, last: As for `topk`.
        block: Chooses blocks of this many keys, by their best score, and gives their numbers.
        tail: Adds a column. After the chosen keys comes the pool of `key_stride` positions that
            the query leaves incomplete, if there is one. Without `offset`, a request's last query
            completes its last pool. Not with `block`, `slots` or candidates.
        slots: Gives each key's slot in the cache, through the view's `table` and `offsets`.
        columns: Later keys or blocks are hidden, from `last` too. By default the view's capacity.
            Not with candidates.
        relative: Positions count from the range's start. It needs `starts`, and no `slots`.

    Returns:
        [requests?, queries, k], int32: the keys in ascending order of position, and then -1.
    """
    if check_view(view).indices is not None and columns is not None:
        raise ArgumentError(
            "'columns' cannot be given with 'view.indices'; 'ends' hides later keys"
        )
    columns = _count_columns(view, block) if columns is None else columns
    rule = weights, block, relu, q_scales, q_format, columns
    masks = causal, offset, key_stride, query_offsets, starts, ends, relative
    return _select(q, *view, *rule, *masks, k, first, last, tail, slots, out, workspace)[0]


def _count_columns(view: View, block: object) -> int:
    """A bad `block` is refused later."""
    if view.indices is None:
        return -(-_count_keys(view) // _as_count(block))
    shape = _arrays.get_shape("view.indices", view.indices)
    return shape[-1] * _as_count(view.block) if shape else 0


def _as_count(block: object) -> int:
    return max(operator.index(block), 1) if isinstance(block, SupportsIndex) else 1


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
    if unused := keys.values or keys.value_scales:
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
    spare: int = 0,
) -> None:
    """Makes the scores those of tokens, for one KV head, whose axis `out` lacks."""
    if not isinstance(columns.value, SupportsIndex):
        raise columns.refuse("be an int", type(columns.value).__name__)
    query_axes = len(q.shape) - 2
    element = _formats.name_type(weights, FLOATS) if weights else None
    kernel.set(weights=element == "f32" or element, unit_weights=not weights, one_head=True)
    kernel.bind(weights=weights)
    shape = (*q.shape[:query_axes], 1, operator.index(columns.value) + spare)
    kernel.results = [Result(dtype, shape, out.insert_axis(query_axes + 1, query_axes))]


class _Rule(NamedTuple):
    """How tokens are scored."""

    weights: Array
    block: int | None
    relu: bool
    q_scales: Rows
    q_format: str | None
    columns: Int


class _Masks(NamedTuple):
    causal: bool
    offset: ArrayOrInt
    key_stride: int | None
    query_offsets: Array
    starts: Array
    ends: Array
    relative: bool


def _spell_token_scores(family: str, q: Operand, view: Keys, rule: _Rule, masks: _Masks) -> Kernel:
    if rule.block is not None and not 0 < rule.block <= 2**30:
        raise ArgumentError(f"'block' must be from 1 to 2**30, found {rule.block}")
    if masks.relative and not masks.starts:
        raise ArgumentError("'relative' needs 'starts'")
    if view.indices and (rule.block or masks.relative):
        name = "block" if rule.block else "relative"
        raise ArgumentError(f"'{name}' cannot be given with '{view.indices.name}'")
    kernel = spell_scores(q, view, rule.columns, rule.q_scales, rule.q_format, family)
    add_mask(kernel, masks.causal, masks.offset, key_stride=masks.key_stride)
    kernel.set(score_block=rule.block, no_relu=not rule.relu, relative=masks.relative)
    kernel.offer(query_offsets=masks.query_offsets, starts=masks.starts, ends=masks.ends)
    return kernel


def _add_forced(kernel: Kernel, first: int, last: int) -> None:
    if min(first, last) < 0:
        raise ArgumentError("'first' and 'last' must not be negative")
    if max(first, last) >= 2**31:
        raise ArgumentError("'first' and 'last' must fit int32")
    kernel.set(first=first or None, last=last or None)


@entry
def _token_scores(
    q: Rows, view: Keys, _rule: _Rule, _masks: _Masks, clean: bool, is_bf16: bool, out: Out
) -> Kernel:
    if is_bf16 and _rule.block:
        raise ArgumentError("'dtype' must be f32 with 'block'")
    kernel = _spell_token_scores("scores", q, view, _rule, _masks)
    dtype = torch.bfloat16 if is_bf16 else torch.float32
    weigh(kernel, q, _rule.weights, _rule.columns, out, dtype)
    kernel.set(clean=clean, scores=is_bf16 and "bf16")
    return kernel


@entry
def _select(
    q: Rows,
    view: Keys,
    _rule: _Rule,
    _masks: _Masks,
    k: Int,
    first: int,
    last: int,
    tail: bool,
    slots: bool,
    out: Out,
) -> Kernel:
    if _masks.relative and slots:
        raise ArgumentError("'relative' must be False with 'slots', which count from no start")
    if _rule.block and slots:
        raise ArgumentError("'slots' must be False with 'block', since only a key has a slot")
    if tail and (_masks.key_stride or 1) == 1:
        raise ArgumentError("'tail' needs a 'key_stride' above 1")
    if tail and (_rule.block or slots or view.indices):
        raise ArgumentError(
            f"'tail' cannot be given with 'block', 'slots' or '{view.indices.name}'"
        )
    if _masks.causal and _masks.key_stride == 1:  # A model's bundle has one kernel for both.
        _masks = _masks._replace(key_stride=None)
    kernel = _spell_token_scores("select", q, view, _rule, _masks)
    weigh(kernel, q, _rule.weights, k, out, torch.int32, spare=tail)
    _add_forced(kernel, first, last)
    kernel.set(slots=slots, tail=tail)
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
    if block not in (1, 2, 4, 8, 16, 32, 64, 128):
        raise ArgumentError(f"'block' must be a power of two up to 128, found {block}")
    if view.indices:
        raise ArgumentError(f"'{view.indices.name}' must be None for the scores of each head")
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
