"""Writing and reading caches, and quantising. docs/formats.md has the formats."""

import torch
from torch import Tensor

from mlac import _formats
from mlac._entry import Array, ArrayOrFloat, Out, Rows, WrittenRows, entry
from mlac._formats import FLOATS, INTEGERS
from mlac._kernel import Kernel
from mlac._launcher import Result
from mlac._operand import Operand
from mlac._view import Keys, add_cache
from mlac.errors import ArgumentError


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
        format: "fp8", "fp8_by_<group>", "deepseek_v32", "mxfp4" or "nvfp4", or a variant of one.
        out, scales: Tensors to write the results to.

    Returns:
        The codes, and each row's scales. For "fp8" that is one f32 for all, and for
        "deepseek_v32", whose rows hold their own, None.
    """
    results = _quantize(rows, format, out, scales, None)
    return results[0], None if format.startswith("deepseek") else results[1]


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


def spell_quantize(rows: Operand, format: str, out: Operand, scales: Operand) -> Kernel:
    has_heads = rows.get_rank(2, 3) == 3
    width = _formats.check_width(rows, rows.width)
    dtype, row_size, scale_dtype, scale_count = _formats.measure(format, width)
    if out:
        _formats.check_type(out, _formats.get_code_type(format))
    if scales and scale_dtype is None:
        raise ArgumentError(f"'{scales.name}' must be None, as rows of {format!r} hold their own")
    if scales and format in _formats.SCALE_TYPES:
        _formats.check_type(scales, _formats.SCALE_TYPES[format])
    if not has_heads:
        rows, out = rows.insert_axis(2, 1), out.insert_axis(2, 1)
        scales = scales.insert_axis(2, 1) if scale_count else scales
    kernel = Kernel("quantize", rows=_formats.name_type(rows, FLOATS), width=width, format=format)
    kernel.bind(rows=rows)
    kernel.results = [Result(dtype, (*rows.shape[:2], row_size), out)]
    if scale_dtype:
        kernel.set(tensor_scale=scale_count is None)
        shape = (1,) if scale_count is None else (*rows.shape[:2], scale_count)
        kernel.results.append(Result(scale_dtype, shape, scales))
    return kernel


@entry
def _quantize(rows: Rows, format: str, out: Out, scales: Out) -> Kernel:
    return spell_quantize(rows, format, out, scales)
