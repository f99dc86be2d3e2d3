"""Writing and reading caches, and quantising. docs/formats.md has the formats."""

import torch
from torch import Tensor

from mlac import _formats
from mlac._entry import Array, ArrayOrFloat, Out, Rows, WrittenRows, entry
from mlac._format_table import FNUZ_SUFFIX, FORMATS, Format
from mlac._formats import FLOATS, INTEGERS
from mlac._kernel import Kernel
from mlac._launcher import Result
from mlac._operand import Operand
from mlac._view import Keys, add_cache
from mlac.errors import ArgumentError

# The formats whose rows hold their own scales, so that `quantize` returns none.
_SELF_CONTAINED = frozenset(f.name for f in FORMATS if not f.scales_per_row and not f.is_plain)


def store(
    rows: Tensor,
    cache: Tensor,
    slots: Tensor,
    *,
    format: str | None = None,
    scales: Tensor | None = None,
    tensor_scale: Tensor | float | None = None,
) -> None:
    """Encodes rows into a cache, in place.

    Args:
        rows: [tokens, kv_heads?, width]: bf16, f16 or f32.
        cache, scales, tensor_scale: As in a View.
        slots: [tokens], int32 or int64, each at most once. One outside the cache is skipped.
        format: As in a View. It may also choose another rounding of scales.
    """
    _store(rows, cache, slots, format, scales, tensor_scale, None)


def gather(
    cache: Tensor,
    slots: Tensor,
    *,
    scales: Tensor | None = None,
    tensor_scale: Tensor | float | None = None,
    fnuz: bool = False,
    format: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The reverse of `store`: [tokens, kv_heads, width], with zeros for a slot outside the cache.

    The rows are bf16, unless the cache is f16. The keywords are as in a View.
    """
    return _gather(cache, slots, scales, tensor_scale, fnuz, format, out, None)[0]


def quantize(
    rows: Tensor, format: str, *, out: Tensor | None = None, scales: Tensor | None = None
) -> tuple[Tensor, Tensor | None]:
    """Encodes [tokens, heads?, width] rows of bf16, f16 or f32.

    Args:
        format: A named format that needs no pages, such as "fp8", "fp8_by_<group>",
            "deepseek_v32", "mxfp4" or "nvfp4".
        out, scales: Tensors to write the results to.

    Returns:
        The codes, and each row's scales. For "fp8" that is one f32 for all, and for
        "deepseek_v32", whose rows hold their own, None.
    """
    results = _quantize(rows, format, out, scales, None)
    return results[0], None if format in _SELF_CONTAINED else results[1]


def _spell_move(family: str, keys: Keys, slots: Operand, format: str, width: int) -> Kernel:
    kernel = Kernel(family, width=width, slots=_formats.name_type(slots, INTEGERS))
    add_cache(kernel, keys, format)
    kernel.bind(slots=slots)
    return kernel


@entry
def _store(
    rows: Rows,
    cache: WrittenRows,
    slots: Array,
    format: str | None,
    scales: WrittenRows,
    tensor_scale: ArrayOrFloat,
) -> Kernel:
    if rows.get_rank(2, 3) == 2:
        rows = rows.insert_axis(2, 1)
    cache.get_rank(2, 3, 4)
    width = _formats.check_width(rows, rows.width)
    layout = _formats.choose(cache, scales, width, False, format)
    keys = Keys(cache, scales=scales, tensor_scale=tensor_scale)
    kernel = _spell_move("store", keys, slots, format or layout, width)
    kernel.set(rows=_formats.name_type(rows, FLOATS))
    kernel.bind(rows=rows)
    return kernel


@entry
def _gather(
    cache: Rows,
    slots: Array,
    scales: Rows,
    tensor_scale: ArrayOrFloat,
    fnuz: bool,
    format: str | None,
    out: Out,
) -> Kernel:
    heads = cache.shape[-2] if cache.get_rank(2, 3, 4) > 2 else 1
    slots.get_rank(1)
    width = _formats.check_width(cache, _formats.infer_width(cache, scales, format))
    format = _formats.choose(cache, scales, width, fnuz, format)
    _formats.check_fnuz(fnuz, format)
    kernel = _spell_move(
        "gather", Keys(cache, scales=scales, tensor_scale=tensor_scale), slots, format, width
    )
    dtype = torch.float16 if format == "f16" else torch.bfloat16
    kernel.set(rows=FLOATS[dtype])
    kernel.results = [Result(dtype, (slots.shape[0], heads, width), out)]
    return kernel


def _find_unpaged_format(name: str, width: int) -> Format:
    unpaged = {
        f.name: f for f in FORMATS if f.width == width and not f.has_planes and not f.is_interleaved
    }
    if name in unpaged:
        return unpaged[name]
    *others, last = sorted({f.read_as.removesuffix(FNUZ_SUFFIX) for f in unpaged.values()})
    raise ArgumentError(
        f"'format' must be {', '.join(others)} or {last} for a width of {width}, found {name!r}"
    )


def spell_quantize(rows: Operand, format: str, out: Operand, scales: Operand) -> Kernel:
    has_heads = rows.get_rank(2, 3) == 3
    width = _formats.check_width(rows, rows.width)
    stored = _find_unpaged_format(format, width)
    if out:
        _formats.check_type(out, stored.code_dtype)
    if scales and format in _SELF_CONTAINED:
        raise ArgumentError(f"'{scales.name}' must be None, as rows of {format!r} hold their own")
    if scales and stored.scales_per_row and stored.scale_dtype.itemsize == 1:
        _formats.check_type(scales, stored.scale_dtype)
    if not has_heads:
        rows, out = rows.insert_axis(2, 1), out.insert_axis(2, 1)
        scales = scales.insert_axis(2, 1) if stored.scales_per_row else scales
    kernel = Kernel("quantize", rows=_formats.name_type(rows, FLOATS), width=width, format=format)
    kernel.bind(rows=rows)
    dtype = stored.code_dtype if stored.is_plain else torch.uint8
    kernel.results = [Result(dtype, (*rows.shape[:2], stored.row_bytes), out)]
    if stored.scales_per_row:
        # Other libraries pass e8m0 scales as bytes.
        dtype = torch.uint8 if stored.scale_dtype == torch.float8_e8m0fnu else stored.scale_dtype
        kernel.results.append(Result(dtype, (*rows.shape[:2], stored.scales_per_row), scales))
    elif stored.is_plain:
        kernel.set(tensor_scale=True)
        kernel.results.append(Result(torch.float32, (1,), scales))
    return kernel


@entry
def _quantize(rows: Rows, format: str, out: Out, scales: Out) -> Kernel:
    return spell_quantize(rows, format, out, scales)
