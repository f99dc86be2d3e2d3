"""The names of cache formats, and which one a tensor's type and width imply."""

import re
from typing import NamedTuple

import torch

from mlac._operand import Operand
from mlac.errors import ArgumentError

HALVES = {torch.bfloat16: "bf16", torch.float16: "f16"}
FLOATS = {torch.float32: "f32", **HALVES}
FP8 = {torch.float8_e4m3fn: "e4m3", torch.float8_e4m3fnuz: "e4m3_fnuz"}
INTEGERS = {torch.int32: "i32", torch.int64: "i64"}

WIDTH_GRANULE = 64
MAX_WIDTH = 576


def name_type(operand: Operand, names: dict[torch.dtype, str]) -> str:
    if operand.dtype not in names:
        *others, last = (name for name in names.values() if not name.endswith("_fnuz"))
        raise operand.refuse(f"have type {', '.join(others)} or {last}", operand.dtype)
    return names[operand.dtype]


def check_width(operand: Operand, width: int) -> int:
    if width % WIDTH_GRANULE or not 0 < width <= MAX_WIDTH:
        raise ArgumentError(
            f"the width of '{operand.name}' must be a multiple of {WIDTH_GRANULE} up to "
            f"{MAX_WIDTH}, found {width}"
        )
    return width


def is_fnuz(operand: Operand, fnuz: bool) -> bool:
    """Of a tensor of FP8. The caller's `fnuz` counts only if the type does not say."""
    if operand.dtype in FP8:
        return operand.dtype == torch.float8_e4m3fnuz
    if operand.dtype not in (torch.int8, torch.uint8):
        raise operand.refuse("have type bf16, f16, e4m3 or bytes", operand.dtype)
    return fnuz


def measure_index_rows(width: int) -> tuple[int, int]:
    """The bytes of an indexer's key with its scales, in FP8 and in MXFP4."""
    return width + 4, width // 2 + width // 32


def infer(rows: Operand, scales: Operand, width: int, fnuz: bool) -> str:
    """The format in which `rows` and their `scales` decode to `width` elements."""
    if rows.dtype in HALVES:
        if scales:
            raise ArgumentError(f"'{scales.name}' needs '{rows.name}' to be FP8 or FP4")
        return HALVES[rows.dtype]
    if 2 * rows.width == width and rows.tensor.itemsize == 1:
        if scales.dtype == torch.float8_e4m3fnuz:
            raise scales.refuse("hold e4m3fn or the bytes of e8m0", scales.dtype)
        return "nvfp4" if scales.dtype == torch.float8_e4m3fn else "mxfp4"

    suffix = "_fnuz" if is_fnuz(rows, fnuz) else ""
    if scales:
        if not scales.width or width % scales.width:
            raise scales.refuse(f"have a last axis that divides {width}", scales.width)
        return f"fp8_by_{width // scales.width}{suffix}"
    names = {width: "fp8" + suffix}
    if width <= 256:
        fp8, mxfp4 = measure_index_rows(width)
        names |= {fp8: "indexer_fp8" + suffix, mxfp4: "indexer_mxfp4"}
    elif width == 512:
        names[584] = "deepseek_v4" + suffix
    elif width == 576:
        names[656] = "deepseek_v32" + suffix
    if rows.width not in names:
        sizes = " or ".join(map(str, names))
        raise rows.refuse(f"have rows of {sizes} bytes for a width of {width}", rows.width)
    return names[rows.width]


def infer_width(rows: Operand, scales: Operand) -> int:
    """The elements of a decoded row, where nothing else says."""
    size = rows.width
    if scales:
        return size if scales.dtype == torch.float32 else 2 * size
    named = {656: 576, 584: 512, 68: 128}
    return size if rows.dtype in HALVES else named.get(size, size - size % WIDTH_GRANULE)


def has_planes(format: str) -> bool:
    """Whether a page keeps its rows' scales at its end."""
    return format.startswith(("deepseek_v4", "indexer_"))


class Encoding(NamedTuple):
    """The tensors that a row is quantised into."""

    dtype: torch.dtype
    row_size: int
    scale_dtype: torch.dtype | None = None
    scale_count: int | None = None
    """Of a row; None for one scale in all."""


def measure(format: str, width: int) -> Encoding:
    fp8 = torch.float8_e4m3fnuz if format.endswith("_fnuz") else torch.float8_e4m3fn
    if format == "mxfp4":
        return Encoding(torch.uint8, width // 2, torch.uint8, width // 32)
    if format == "nvfp4":
        return Encoding(torch.uint8, width // 2, torch.float8_e4m3fn, width // 16)
    if re.fullmatch("fp8(_fnuz)?", format):
        return Encoding(fp8, width, torch.float32)
    if match := re.fullmatch("fp8_by_([1-9][0-9]*)(_pow2)?(_fnuz)?", format):
        return Encoding(fp8, width, torch.float32, width // int(match[1]))
    if re.fullmatch("deepseek_v32(_unrounded)?(_fnuz)?", format):
        return Encoding(torch.uint8, 656)
    raise ArgumentError(
        f"'format' must be fp8, fp8_by_<group>, deepseek_v32, mxfp4 or nvfp4, found {format!r}"
    )
