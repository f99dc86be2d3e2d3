"""Attention, and the merging of its parts."""

import torch
from torch import Tensor

from mlac import _formats
from mlac._entry import Array, ArrayOrFloat, ArrayOrInt, Float, Out, Rows, entry
from mlac._format_table import BY_NAME
from mlac._formats import FLOATS, FP8, HALVES, WIDTH_STEP
from mlac._kernel import Kernel
from mlac._launcher import Result
from mlac._operand import ABSENT, Operand
from mlac._view import (
    Keys,
    View,
    add_mask,
    add_view,
    as_one_scale,
    check_view,
    choose_format,
    get_field_name,
    share_indices,
)
from mlac._workspace import Workspace
from mlac.errors import ArgumentError

_NO_VIEW = (None, *View._field_defaults.values())


def attention(
    q: Tensor,
    view: View,
    scale: float,
    *,
    d_v: int | None = None,
    extra: View | None = None,
    sink: Tensor | None = None,
    causal: bool = False,
    window: int | None = None,
    offset: Tensor | int | None = None,
    query_offsets: Tensor | None = None,
    q_scale: Tensor | float | None = None,
    f32: bool = False,
    lossy: str | None = None,
    out: Tensor | None = None,
    lse: Tensor | None = None,
    workspace: Workspace = None,
) -> tuple[Tensor, Tensor]:
    """Attends each query to its rows of a view.

    Args:
        q: [requests?, queries, heads, width]: bf16, f16 or e4m3.
        scale: Multiplies the scores.
        d_v: How many of a row's first elements are its value, such as 512 for MLA. By default
            all of them, or of `view.values`.
        extra: A second view, under the same softmax. Not with `causal`.
        sink: [heads], f32. Multiplies the output by sigmoid(lse - sink).
        causal: Hides the keys after a query's position.
        window: With `causal`, also hides the keys that are this many positions or more behind
            it. Rows that no query of the request sees are never read.
        offset: With `causal`, query t is at t + offset: one number, or [requests]. By default a
            request's last query is at its last key; with `indices`, at the last that its cache
            or its row of `table` has room for.
        query_offsets: [requests + 1]: each request's stretch of a `q` with no axis of requests.
        q_scale: One f32 that multiplies all of `q`.
        f32: Leaves the output unrounded, as a part to merge.
        lossy: "fp8" lets a chip multiply an FP8 or MXFP4 cache as it is stored, with the queries
            and weights rounded to FP8. Over MXFP4, "fp4" also lets the queries become FP4.
        out, lse: Tensors to write the results to.
        workspace: Scratch memory; see workspace_size.

    Returns:
        The output, [requests?, queries, heads, d_v]; and f32 [requests?, queries, heads], the
        natural logarithm of each sum of exponentials, without the sink. A query with nothing to
        attend to gets 0 and -inf.
    """
    if check_view(view).values is not None:
        view = share_indices(q, view)
        extra = None if extra is None else share_indices(q, check_view(extra, "extra"))
    out, lse = _attention(
        q,
        *view,
        *(_NO_VIEW if extra is None else check_view(extra, "extra")),
        scale,
        d_v,
        sink,
        causal,
        window,
        offset,
        query_offsets,
        q_scale,
        f32,
        lossy,
        out,
        lse,
        workspace,
    )
    return out, lse


def decode(
    q: Tensor,
    cache: Tensor,
    scale: float,
    *,
    table: Tensor | None = None,
    lengths: Tensor | None = None,
    indices: Tensor | None = None,
    offsets: Tensor | None = None,
    values: Tensor | None = None,
    scales: Tensor | None = None,
    value_scales: Tensor | None = None,
    tensor_scale: Tensor | float | None = None,
    block: int | None = None,
    fnuz: bool = False,
    format: str | None = None,
    d_v: int | None = None,
    sink: Tensor | None = None,
    window: int | None = None,
    lossy: str | None = None,
    out: Tensor | None = None,
    lse: Tensor | None = None,
    workspace: Workspace = None,
) -> tuple[Tensor, Tensor]:
    """`attention` for [requests, queries, heads, width] over a paged cache.

    With `indices`, each query attends to those. Without, it attends causally to its request's
    `lengths` keys in the pages of `table`, or to the last `window` of them. The keywords up to
    `format` are as in a View.
    """
    if indices is not None and window is not None:
        raise ArgumentError("'window' cannot be given with 'indices', which are not masked")
    rows = cache, indices, table, lengths, offsets, values, scales, tensor_scale
    view = View(*rows, block, False, fnuz, format, value_scales)
    return attention(
        q,
        view,
        scale,
        d_v=d_v,
        sink=sink,
        causal=indices is None,
        window=window,
        lossy=lossy,
        out=out,
        lse=lse,
        workspace=workspace,
    )


def merge(
    outs: Tensor,
    lses: Tensor,
    *,
    sink: Tensor | None = None,
    dtype: torch.dtype | None = None,
    out: Tensor | None = None,
    lse: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """From the results of attention to disjoint sets of keys, those of attention to all.

    Args:
        outs: [parts, requests?, queries, heads, d_v]: f32, bf16 or f16, made with no sink.
        lses: [parts, requests?, queries, heads], f32.
        sink: As for attention.
        dtype: Of the output; by default that of `outs`.
    """
    if dtype is not None and dtype not in FLOATS:
        raise ArgumentError(f"'dtype' must be f32, bf16 or f16, found {dtype}")
    out, lse = _merge(outs, lses, sink, dtype and FLOATS[dtype], out, lse, None)
    return out, lse


def _choose_value_format(keys: Keys, of_keys: str) -> str:
    """It is of the keys' kind, whose `format` speaks for values of the same type."""
    needed = keys.values, keys.scales, keys.value_scales
    if not all(needed):
        raise ArgumentError("'{}', '{}' and '{}' need each other".format(*(o.name for o in needed)))
    keys.values.get_rank(2, 3, 4)
    width = _formats.infer_width(keys.values, keys.value_scales, None)
    _formats.check_width(keys.values, width)
    if keys.format and (keys.values.dtype, keys.value_scales.dtype) == (
        keys.cache.dtype,
        keys.scales.dtype,
    ):
        readings = _formats.list_readings(keys.values, keys.value_scales, width)
    else:
        keyword = get_field_name(keys, "format")
        readings = [
            _formats.choose(keys.values, keys.value_scales, width, keys.fnuz, None, keyword)
        ]
    kind = BY_NAME[of_keys].dtypes, BY_NAME[of_keys].scale_dtype
    for name in readings:
        if (BY_NAME[name].dtypes, BY_NAME[name].scale_dtype) == kind:
            return name
    raise keys.values.refuse(f"be encoded as '{keys.cache.name}' is, in {of_keys!r}", readings[0])


def spell_attention(
    q: Operand,
    keys: Keys,
    scale: Operand,
    d_v: int | None,
    out: Operand,
    lse: Operand = ABSENT,
    *,
    d_v_name: str = "d_v",
    extra: Keys | None = None,
    sink: Operand = ABSENT,
    q_scale: Operand = ABSENT,
    f32: bool = False,
    lossy: str | None = None,
) -> Kernel:
    if lossy not in (None, "fp8", "fp4"):
        raise ArgumentError(f"'lossy' must be None, 'fp8' or 'fp4', found {lossy!r}")
    query_axes = q.get_rank(3, 4) - 2
    kernel = Kernel("attention", q=_formats.name_type(q, HALVES | FP8), batched=query_axes == 2)
    width = _formats.check_width(q, q.width)
    kernel.bind(q=q, scale=scale)
    kernel.offer(sink=sink)
    kernel.offer_either(q_scale=as_one_scale(q_scale))

    dtype = q.dtype if q.dtype in HALVES else keys.cache.dtype
    dtype = dtype if dtype in HALVES else torch.bfloat16
    for prefix, part in [("", keys)] + ([("extra_", extra)] if extra else []):
        format = choose_format(part, width)
        _formats.check_fnuz(part.fnuz, format, keyword=get_field_name(part, "fnuz") or "fnuz")
        for held in BY_NAME[format].dtypes if format in BY_NAME else [part.cache.dtype]:
            if held in HALVES and held != dtype:
                raise part.cache.refuse(f"hold {HALVES[dtype]}", HALVES[held])
        if part.value_scales or (part.values and part.scales):
            kernel.set(prefix, value_format=_choose_value_format(part, format))
        elif part.values:  # They have no format, only a type.
            format = _formats.name_type(part.cache, HALVES | FP8)
        add_view(kernel, part, format, query_axes, prefix)

    if keys.values:
        keys.values.get_rank(2, 3, 4)
        own = keys.values.width
        if keys.value_scales:
            own = _formats.infer_width(keys.values, keys.value_scales, None)
        if d_v not in (None, own):
            raise ArgumentError(f"'{d_v_name}' must be the width of '{keys.values.name}'")
        d_v = _formats.check_width(keys.values, own)
    elif d_v is None:
        d_v = width
    elif d_v % WIDTH_STEP or not 0 < d_v <= width:
        raise ArgumentError(
            f"'{d_v_name}' must be a multiple of {WIDTH_STEP} up to the width of 'q', "
            f"{width}; found {d_v}"
        )
    kernel.set(width=width, d_v=d_v, extra=bool(extra), out="f32" if f32 else None, lossy=lossy)
    kernel.results = [
        Result(torch.float32 if f32 else dtype, (*q.shape[:-1], d_v), out),
        Result(torch.float32, q.shape[:-1], lse),
    ]
    return kernel


@entry
def _attention(
    q: Rows,
    view: Keys,
    extra: Keys,
    scale: Float,
    d_v: int | None,
    sink: Array,
    causal: bool,
    window: int | None,
    offset: ArrayOrInt,
    query_offsets: Array,
    q_scale: ArrayOrFloat,
    f32: bool,
    lossy: str | None,
    out: Out,
    lse: Out,
) -> Kernel:
    second = extra if any(extra) else None
    if second:
        _check_extra(view, extra, causal)
    kernel = spell_attention(
        q,
        view,
        scale,
        d_v,
        out,
        lse,
        extra=second,
        sink=sink,
        q_scale=q_scale,
        f32=f32,
        lossy=lossy,
    )
    add_mask(kernel, causal, offset, window=window)
    kernel.offer(query_offsets=query_offsets)
    return kernel


def _check_extra(view: Keys, extra: Keys, causal: bool) -> None:
    extra.cache.get_rank(2, 3, 4)
    if causal:
        raise ArgumentError("'causal' cannot be given with 'extra', whose keys have no positions")
    for one, other in ((view.indices, extra.indices), (view.values, extra.values)):
        if bool(one) != bool(other):
            raise ArgumentError(f"'{one.name}' and '{other.name}' need each other")


@entry
def _merge(outs: Rows, lses: Array, sink: Array, element: str | None, out: Out, lse: Out) -> Kernel:
    batched = outs.get_rank(4, 5) == 5
    own = _formats.name_type(outs, FLOATS)
    kernel = Kernel(
        "merge", outs=own, d_v=outs.width, batched=batched, out=element != own and element
    )
    kernel.bind(outs=outs, lses=lses)
    kernel.offer(sink=sink)
    dtype = next(dtype for dtype, name in FLOATS.items() if name == (element or own))
    kernel.results = [
        Result(dtype, outs.shape[1:], out),
        Result(torch.float32, outs.shape[1:-1], lse),
    ]
    return kernel
