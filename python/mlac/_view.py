"""Which rows of a cache each query reads: for callers, and as a part of a kernel."""

from typing import NamedTuple

from torch import Tensor

from mlac import _format_table, _formats
from mlac._entry import Array, ArrayOrFloat, Rows
from mlac._kernel import Kernel
from mlac._operand import ABSENT, Operand
from mlac.errors import ArgumentError


class View(NamedTuple):
    """The rows of a cache that each query attends to or scores. Integers are int32 or int64.

    An index or page outside the cache is ignored, and lengths and offsets are clamped.
    """

    cache: Tensor
    """[pages, page_size, kv_heads, row], [keys, kv_heads, row] or [keys, row].

    Its type and `row`, and `scales`, give its format, unless several fit: see `format`.
    """
    indices: Tensor | None = None
    """[requests?, queries, kv_heads?, slots]: each query's positions. By default it has all."""
    table: Tensor | None = None
    """[requests, pages]: the page of each stretch of positions. Without it they are slots."""
    lengths: Tensor | None = None
    """[requests] or, with `indices`, [requests?, queries]: later entries are ignored."""
    offsets: Tensor | None = None
    """[requests + 1]: each request's stretch of the cache, or of a flat `table`."""
    values: Tensor | None = None
    """Like `cache`. Without it, a row's value is its first elements."""
    scales: Tensor | None = None
    """Like `cache`, with each row's scales: f32 for FP8, e8m0 for MXFP4, e4m3 for NVFP4.

    Those of FP4 may be typed as bytes. They do not apply to `values`.
    """
    tensor_scale: Tensor | float | None = None
    """One f32 that multiplies the whole cache."""
    block: int | None = None
    """Each index names a block of this many positions."""
    by_request: bool = False
    """The cache is [requests, keys, kv_heads, row]."""
    fnuz: bool = False
    """A cache of int8 or uint8 holds e4m3fnuz rather than e4m3fn."""
    format: str | None = None
    """The cache's format, such as "fp8_fnuz" or "nvfp4". A call asks for it if it is in doubt."""
    value_scales: Tensor | None = None
    """As `scales`, for `values`. With `values`, each of the two needs the other."""


class Keys(NamedTuple):
    """A View, while a kernel is spelled."""

    cache: Rows
    indices: Array = ABSENT
    table: Array = ABSENT
    lengths: Array = ABSENT
    offsets: Array = ABSENT
    values: Rows = ABSENT
    scales: Rows = ABSENT
    tensor_scale: ArrayOrFloat = ABSENT
    block: int | None = None
    by_request: bool = False
    fnuz: bool = False
    format: str | None = None
    value_scales: Rows = ABSENT


def check_view(view: object, name: str = "view") -> View:
    if not isinstance(view, View):
        raise ArgumentError(f"'{name}' must be an mlac.View, found {type(view).__name__}")
    return view


def share_indices(q: Tensor, view: View) -> View:
    """Gives `view.indices` an axis of KV heads if they have none, and so serve all."""
    indices, cache = view.indices, view.cache
    if not (isinstance(q, Tensor) and isinstance(indices, Tensor) and isinstance(cache, Tensor)):
        return view
    if indices.dim() != q.dim() - 1 or cache.dim() < 3 or cache.shape[-2] == 1:
        return view
    shape = *indices.shape[:-1], cache.shape[-2], indices.shape[-1]
    return view._replace(indices=indices.unsqueeze(-2).expand(shape))


def get_field_name(keys: Keys, field: str) -> str | None:
    """As the caller knows a field of its View. None if its function takes no View."""
    owner, _, _ = keys.cache.name.rpartition(".")
    return f"{owner}.{field}" if owner else None


def choose_format(keys: Keys, width: int) -> str:
    keys.cache.get_rank(2, 3, 4)
    keyword = get_field_name(keys, "format")
    return _formats.choose(keys.cache, keys.scales, width, keys.fnuz, keys.format, keyword)


def add_cache(kernel: Kernel, keys: Keys, format: str, prefix: str = "") -> None:
    cache, values, scales, value_scales = keys.cache, keys.values, keys.scales, keys.value_scales
    rank = (
        cache.get_rank(4)
        if keys.by_request or _format_table.has_planes(format)
        else cache.get_rank(2, 3, 4)
    )
    if rank == 2:
        cache, values, scales, value_scales = (
            o.insert_axis(2, 1) for o in (cache, values, scales, value_scales)
        )
    paged = rank == 4 and not keys.by_request
    kernel.set(prefix, cache=format, paged=paged, by_request=keys.by_request, one_head=rank == 2)
    kernel.bind(prefix, cache=cache, scales=scales, value_scales=value_scales)
    kernel.offer(prefix, values=values)
    kernel.offer_either(prefix, tensor_scale=as_one_scale(keys.tensor_scale))


def add_view(kernel: Kernel, keys: Keys, format: str, query_axes: int, prefix: str = "") -> None:
    if keys.block is not None and not keys.indices:
        raise ArgumentError(f"'{get_field_name(keys, 'block')}' needs '{keys.indices.name}'")
    if keys.block is not None and keys.block < 1:
        raise ArgumentError(f"'{get_field_name(keys, 'block')}' must be positive")
    if keys.by_request and (shared := keys.table or keys.offsets):
        raise ArgumentError(
            f"'{shared.name}' needs a cache that requests share, "
            f"so not '{get_field_name(keys, 'by_request')}'"
        )
    add_cache(kernel, keys, format, prefix)
    indices = keys.indices
    if indices and indices.get_rank(query_axes + 1, query_axes + 2) == query_axes + 1:
        indices = indices.insert_axis(query_axes + 1, query_axes)
        kernel.set(prefix, one_head=True)
    kernel.offer(
        prefix, indices=indices, table=keys.table, lengths=keys.lengths, offsets=keys.offsets
    )
    by_query = bool(keys.lengths and indices) and keys.lengths.get_rank(1, 2) == 2
    kernel.set(
        prefix, block=keys.block, by_query=by_query, one_head=_format_table.has_planes(format)
    )


def add_mask(kernel: Kernel, causal: bool, offset: Operand, **counts: int | None) -> None:
    """`counts` are the options that change the causal mask."""
    given = {name: count for name, count in counts.items() if count is not None}
    if not causal and (offset or given):
        name = offset.name if offset else next(iter(given))
        raise ArgumentError(f"'{name}' only moves the causal mask, so needs 'causal'")
    for name, count in given.items():
        if not 0 < count < 2**31:
            raise ArgumentError(f"'{name}' must be positive and fit int32, found {count}")
    kernel.set(causal=causal, **given)
    kernel.offer_either(offset=offset)


def as_one_scale(scale: Operand) -> Operand:
    if not isinstance(scale.value, Tensor):
        return scale
    if scale.value.numel() != 1:
        raise scale.refuse("have one element", f"shape {list(scale.shape)}")
    return scale.arrange(scale.value.dim(), None)
