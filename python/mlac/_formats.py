"""Decides which named format a tensor holds, from its type and its last axis."""

from collections.abc import Iterable, Sequence

import torch

from mlac import _environment, _runtime
from mlac._format_table import BY_NAME, FNUZ_SUFFIX, FORMATS, Format
from mlac._operand import ABSENT, Operand
from mlac.errors import ArgumentError

HALVES = {torch.bfloat16: "bf16", torch.float16: "f16"}
FLOATS = {torch.float32: "f32", **HALVES}
FP8 = {torch.float8_e4m3fn: "e4m3", torch.float8_e4m3fnuz: "e4m3_fnuz"}
INTEGERS = {torch.int32: "i32", torch.int64: "i64"}
BYTES = (torch.uint8, torch.int8)

WIDTH_STEP = 16
MAX_WIDTH = 1088

# The formats that a tensor's type and size are matched against.
_LAYOUTS = [f for f in FORMATS if f.is_inferred and f.name == f.read_as and not f.is_interleaved]


def name_type(operand: Operand, names: dict[torch.dtype, str]) -> str:
    if operand.dtype not in names:
        *others, last = (name for name in names.values() if not name.endswith(FNUZ_SUFFIX))
        raise operand.refuse(f"have type {', '.join(others)} or {last}", operand.dtype)
    return names[operand.dtype]


def check_width(operand: Operand, width: int) -> int:
    if width % WIDTH_STEP or not 0 < width <= MAX_WIDTH:
        raise ArgumentError(
            f"the width of '{operand.name}' must be a multiple of {WIDTH_STEP} up to "
            f"{MAX_WIDTH}, found {width}"
        )
    return width


def check_type(operand: Operand, dtype: torch.dtype) -> None:
    """Checks codes or scales, which may also be plain bytes."""
    if operand.dtype != dtype and operand.dtype not in BYTES:
        raise operand.refuse(f"be bytes or {_name_dtypes([dtype])}", operand.dtype)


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

    sized = _match_row_size(rows, scales, width)
    typed = [f for f in sized if rows.dtype in (*BYTES, f.code_dtype)]
    if not typed:
        raise rows.refuse(f"be bytes or {_name_dtypes(f.code_dtype for f in sized)}", rows.dtype)
    return [f.name for f in (_match_scales(typed, scales) if typed[0].scales_per_row else typed)]


def _match_row_size(rows: Operand, scales: Operand, width: int) -> list[Format]:
    layouts = [f for f in _LAYOUTS if f.width == width]
    sized = [f for f in layouts if f.row_bytes == rows.width]
    # Rows that are half as wide as expected are more often a mistake than FP4.
    if sized and all(f.code_dtype == torch.float4_e2m1fn_x2 and f.scales_per_row for f in sized):
        if rows.dtype in FP8:
            raise rows.refuse(f"be {width} wide, or hold FP4 and not be typed as FP8", rows.width)
        if not scales.name:
            raise ArgumentError(f"'{rows.name}' has the width of FP4, whose scales this call lacks")
        return sized
    possible = [f for f in layouts if bool(f.scales_per_row) == bool(scales)]
    if matches := [f for f in possible if f in sized]:
        return matches
    sizes = _join_numbers(f.row_bytes for f in possible)
    raise rows.refuse(f"have rows of {sizes} bytes for a width of {width}", rows.width)


def _takes_scales(format: Format, scales: Operand) -> bool:
    is_byte = format.scale_dtype.itemsize == 1
    return scales.dtype == format.scale_dtype or (is_byte and scales.dtype in BYTES)


def _match_scales(formats: Sequence[Format], scales: Operand) -> list[Format]:
    typed = [f for f in formats if _takes_scales(f, scales)]
    if not typed:
        names = _name_dtypes(f.scale_dtype for f in formats).replace("float8_", "")
        raise scales.refuse(f"hold {names}", scales.dtype)
    # A row of one-byte scales may be padded, so NVFP4's scales also fit MXFP4.
    is_padded = scales.tensor.itemsize == 1
    if matches := [
        f
        for f in typed
        if f.scales_per_row == scales.width or (is_padded and f.scales_per_row < scales.width)
    ]:
        return matches
    counts = [f.scales_per_row for f in typed]
    expected = f"at least {min(counts)}" if is_padded else _join_numbers(counts)
    raise scales.refuse(f"have a last axis of {expected}", scales.width)


def _find_named_only(rows: Operand, scales: Operand, format: str | None) -> list[Format]:
    """`format` at the widths that fit `rows`, if it is never inferred."""
    return [
        f
        for f in FORMATS
        if (f.name, f.row_bytes) == (format, rows.width)
        and not (f.is_inferred or f.scales_per_row or scales)
        and rows.dtype in (*BYTES, f.code_dtype)
    ]


def assume(rows: Operand, width: int, fnuz: bool, scales: Operand = ABSENT) -> str:
    """The format that another library would assume. `fnuz` applies only to untyped bytes."""
    first, *others = list_readings(rows, scales, width)
    return first + FNUZ_SUFFIX if fnuz and first + FNUZ_SUFFIX in others else first


def choose(
    rows: Operand,
    scales: Operand,
    width: int,
    fnuz: bool,
    format: str | None,
    keyword: str | None = "format",
) -> str:
    """The reading that `format` or `fnuz` names, or else the only one that is plausible.

    `keyword` is the caller's name for `format`, or None if its function has none.
    """
    for named in _find_named_only(rows, scales, format):
        if named.width == width:
            return named.read_as
    readings = list_readings(rows, scales, width)
    if format is not None:
        if (layout := _drop_rounding(format)) not in readings:
            raise ArgumentError(
                f"'{keyword}' is {format!r}, but '{rows.name}' has the layout of {_join(readings)}"
            )
        return layout
    if len(readings) == 1:
        return readings[0]
    if readings != [readings[0], readings[0] + FNUZ_SUFFIX]:
        typed = scales or rows
        doubt = f"and the bytes of '{typed.name}' fit {'both' if len(readings) == 2 else 'all'}"
        if not scales:  # No type would tell these apart.
            hint = f": pass {keyword.split('.')[-1]}=" if keyword else ""
            raise ArgumentError(f"'{rows.name}' may hold {_join(readings)}{hint}")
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
    """Whether the tensor is on a gfx942 GPU. The simulator does not count."""
    device = operand.tensor.device
    is_amd = bool(torch.version.hip) and device.type == "cuda"
    return is_amd and _runtime.choose_code(device, None).target == "gfx942"


def check_fnuz(fnuz: bool | None, *formats: str, keyword: str = "fnuz") -> None:
    """Refuses the flag unless one of the formats that it bears on agrees with it."""
    if fnuz and not any(format.endswith(FNUZ_SUFFIX) for format in formats):
        raise ArgumentError(f"'{keyword}' is True, but the format is {_join(formats, 'and')}")


def check_flag(fnuz: bool | None, rows: Operand, keyword: str = "fnuz") -> None:
    """Refuses a flag, which is None by default, that contradicts the type of `rows`."""
    if fnuz is not None and rows.dtype in FP8 and fnuz != (rows.dtype == torch.float8_e4m3fnuz):
        raise ArgumentError(f"'{keyword}' is {fnuz}, but '{rows.name}' is {rows.dtype}")


def _join(formats: Sequence[str], word: str = "or") -> str:
    return f" {word} ".join(map(repr, dict.fromkeys(formats)))


def _join_numbers(numbers: Iterable[int]) -> str:
    return " or ".join(map(str, sorted(set(numbers))))


def _name_dtypes(dtypes: Iterable[torch.dtype]) -> str:
    return " or ".join(sorted({str(dtype).removeprefix("torch.") for dtype in dtypes}))


def _drop_rounding(format: str) -> str:
    """How a writer rounds its scales makes no difference to a reader."""
    return BY_NAME[format].read_as if format in BY_NAME else format


def infer_width(rows: Operand, scales: Operand, format: str | None) -> int:
    """The elements of a decoded row, where no other tensor gives the width."""
    size = rows.width
    if rows.dtype in HALVES:
        return size
    for named_only in _find_named_only(rows, scales, format):
        return named_only.width
    widths = {
        f.name.removesuffix(FNUZ_SUFFIX): f.width
        for f in _LAYOUTS
        if f.row_bytes == size
        and bool(f.scales_per_row) == bool(scales)
        and (not scales or (rows.dtype in (*BYTES, f.code_dtype) and _takes_scales(f, scales)))
    }
    if not widths:
        # The call will be refused. Assume FP8 or FP4, so that the error names what is wrong.
        return 2 * size if scales and scales.dtype != torch.float32 else size
    # Rows with the size of a format that holds its own scales are not taken for plain FP8.
    if format is None and not scales and len(widths) > 1:
        widths = {name: w for name, w in widths.items() if not BY_NAME[name].is_plain}
    if format is None and len(set(widths.values())) > 1:
        raise ArgumentError(f"'{rows.name}' may hold {_join(list(widths))}: pass format=")
    named = _drop_rounding(format or "").removesuffix(FNUZ_SUFFIX)
    return widths.get(named) or next(iter(widths.values()))
