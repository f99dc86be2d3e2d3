"""The names of cache formats, and which of them a tensor can hold."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import torch

from mlac import _environment, _runtime
from mlac._operand import ABSENT, Operand
from mlac.errors import ArgumentError

HALVES = {torch.bfloat16: "bf16", torch.float16: "f16"}
FLOATS = {torch.float32: "f32", **HALVES}
FP8 = {torch.float8_e4m3fn: "e4m3", torch.float8_e4m3fnuz: "e4m3_fnuz"}
INTEGERS = {torch.int32: "i32", torch.int64: "i64"}
BYTES = (torch.uint8, torch.int8)
SCALE_TYPES = {"mxfp4": torch.float8_e8m0fnu, "nvfp4": torch.float8_e4m3fn}
FP4_GROUPS = {"mxfp4": 32, "nvfp4": 16}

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


def check_type(operand: Operand, dtype: torch.dtype) -> None:
    """Of codes or scales, which may also be plain bytes."""
    if operand.dtype != dtype and operand.dtype not in BYTES:
        raise operand.refuse(f"be bytes or {str(dtype).removeprefix('torch.')}", operand.dtype)


def measure_index_rows(width: int) -> tuple[int, int]:
    """The bytes of an indexer's key with its scales, in FP8 and in MXFP4."""
    return width + 4, width // 2 + width // 32


def _list_layouts(width: int) -> dict[int, str]:
    """The formats that need no `scales`, by the bytes of a row."""
    names = {width: "fp8"}
    if width <= 256:
        fp8, mxfp4 = measure_index_rows(width)
        names |= {fp8: "indexer_fp8", mxfp4: "indexer_mxfp4"}
    return names | {512: {584: "deepseek_v4"}, 576: {656: "deepseek_v32"}}.get(width, {})


def list_readings(rows: Operand, scales: Operand, width: int) -> list[str]:
    """The formats in which `rows` and their `scales` decode to `width` elements.

    The first is the one that other libraries assume: e4m3fn, or MXFP4.
    """
    if rows.dtype in HALVES:
        if scales:
            raise ArgumentError(f"'{scales.name}' needs '{rows.name}' to be FP8 or FP4")
        return [HALVES[rows.dtype]]
    if rows.dtype not in (*FP8, *BYTES, torch.float4_e2m1fn_x2):
        raise rows.refuse("have type bf16, f16, e4m3 or bytes", rows.dtype)
    if 2 * rows.width == width:
        return _list_fp4_readings(rows, scales, width)

    if scales:
        if not scales.width or width % scales.width:
            raise scales.refuse(f"have a last axis that divides {width}", scales.width)
        layouts = {width: f"fp8_by_{width // scales.width}"}
    else:
        layouts = _list_layouts(width)
    if rows.width not in layouts:
        sizes = " or ".join(map(str, layouts))
        raise rows.refuse(f"have rows of {sizes} bytes for a width of {width}", rows.width)
    name = layouts[rows.width]
    if "fp4" in name:
        check_type(rows, get_code_type(name))
        return [name]
    if rows.dtype in BYTES:
        return [name, name + "_fnuz"]
    return [name + name_type(rows, FP8).removeprefix("e4m3")]


def _list_fp4_readings(rows: Operand, scales: Operand, width: int) -> list[str]:
    if rows.dtype in FP8:
        raise rows.refuse(f"be {width} wide, or hold FP4 and not be typed as FP8", rows.width)
    if not scales.name:
        raise ArgumentError(f"'{rows.name}' has the width of FP4, whose scales this call lacks")
    if scales.dtype in BYTES:
        # A row of scales may be padded, so NVFP4's are also MXFP4's.
        return ["mxfp4", "nvfp4"] if scales.width >= width // FP4_GROUPS["nvfp4"] else ["mxfp4"]
    names = [name for name, dtype in SCALE_TYPES.items() if dtype == scales.dtype]
    if not names:
        raise scales.refuse("hold e4m3fn or the bytes of e8m0", scales.dtype)
    return names


def assume(rows: Operand, width: int, fnuz: bool, scales: Operand = ABSENT) -> str:
    """For a function whose original knows one reading. `fnuz` counts if the type does not say."""
    readings = list_readings(rows, scales, width)
    return readings[-1] if fnuz and readings[-1].endswith("_fnuz") else readings[0]


def choose(
    rows: Operand,
    scales: Operand,
    width: int,
    fnuz: bool,
    format: str | None,
    keyword: str | None = "format",
) -> str:
    """The reading that `format` or `fnuz` names, or else the one that is beyond doubt.

    `keyword` is the caller's name for `format`, or None if its function has none.
    """
    readings = list_readings(rows, scales, width)
    if format is not None:
        if (layout := _drop_rounding(format)) not in readings:
            raise ArgumentError(
                f"'{keyword}' is {format!r}, but '{rows.name}' has the layout of {_join(readings)}"
            )
        return layout
    if len(readings) == 1:
        return readings[0]
    if "fp4" in readings[0]:
        doubt, typed = f"and the bytes of '{scales.name}' fit both", scales
    elif fnuz:
        return readings[1]
    elif reason := _find_doubt(rows, is_packed=rows.width != width):
        doubt, typed = reason, rows
    else:
        return readings[0]
    remedy = f"pass {keyword.split('.')[-1]}=, or " if keyword else ""
    raise ArgumentError(
        f"'{rows.name}' may hold {_join(readings)}, {doubt}: {remedy}view '{typed.name}' as the "
        "float type that it holds."
    )


def _find_doubt(rows: Operand, is_packed: bool) -> str | None:
    """Why untyped bytes are not taken for e4m3fn."""
    if rows.dtype == torch.int8 and not is_packed:
        return "or else integers, which mlac does not read"
    is_simulated = not is_packed and _environment.Settings.read().target == "gfx942"
    if is_simulated or is_on_gfx942(rows):
        return "and the FP8 of gfx942 is e4m3fnuz"
    return None


def is_on_gfx942(operand: Operand) -> bool:
    """The chip itself, not its simulator."""
    device = operand.tensor.device
    is_amd = bool(torch.version.hip) and device.type == "cuda"
    return is_amd and _runtime.choose_code(device, None).target == "gfx942"


def check_fnuz(fnuz: bool | None, *formats: str, keyword: str = "fnuz") -> None:
    """Refuses the flag unless one of the formats that it bears on agrees with it."""
    if fnuz and not any(format.endswith("_fnuz") for format in formats):
        raise ArgumentError(f"'{keyword}' is True, but the format is {_join(formats, 'and')}")


def check_flag(fnuz: bool | None, rows: Operand, keyword: str = "fnuz") -> None:
    """Refuses a flag, which is None by default, that contradicts the type of `rows`."""
    if fnuz is not None and rows.dtype in FP8 and fnuz != (rows.dtype == torch.float8_e4m3fnuz):
        raise ArgumentError(f"'{keyword}' is {fnuz}, but '{rows.name}' is {rows.dtype}")


def _join(formats: Sequence[str], word: str = "or") -> str:
    return f" {word} ".join(map(repr, dict.fromkeys(formats)))


def _drop_rounding(format: str) -> str:
    """How a writer rounds its scales makes no difference to a reader."""
    variant = r"(?:(deepseek_v32)_unrounded|(indexer_fp8|fp8_by_[0-9]+)_pow2)(?=(_fnuz)?$)"
    return re.sub(variant, r"\1\2", format)


def infer_width(rows: Operand, scales: Operand, format: str | None) -> int:
    """The elements of a decoded row, where no other tensor says."""
    size = rows.width
    if rows.dtype in HALVES:
        return size
    if scales:
        return size if scales.dtype == torch.float32 else 2 * size
    layouts = ((w, _list_layouts(w)) for w in range(WIDTH_GRANULE, MAX_WIDTH + 1, WIDTH_GRANULE))
    widths = {names[size]: width for width, names in layouts if size in names}
    if format is None and len(widths) > 1:
        raise ArgumentError(f"'{rows.name}' may hold {_join(list(widths))}: pass format=")
    named = _drop_rounding(format or "").removesuffix("_fnuz")
    return widths.get(named) or next(iter(widths.values()), size)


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


def get_code_type(format: str) -> torch.dtype:
    if "fp4" in format:
        return torch.float4_e2m1fn_x2
    return torch.float8_e4m3fnuz if format.endswith("_fnuz") else torch.float8_e4m3fn


def measure(format: str, width: int) -> Encoding:
    fp8 = get_code_type(format)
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
