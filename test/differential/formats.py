"""How a cache stores its rows: the named formats of docs/formats.md, and made-up ones."""

from dataclasses import dataclass, replace

from dice import Dice
from program import Static
from targets import E4M3, E4M3_FNUZ, Target

E2M1 = "f4E2M1FN"
E8M0 = "f8E8M0FNU"
BITS = {"f32": 32, "bf16": 16, "f16": 16, E4M3: 8, E4M3_FNUZ: 8, E8M0: 8, E2M1: 4}
ROW_ALIGNMENT = 16
WIDTH_STEP, WIDTH_GRANULE, MAX_WIDTH = 16, 64, 1088


@dataclass(frozen=True)
class Format:
    element: str
    row_size: int
    attribute: str | None = None
    scale_bytes_apart: int = 0
    has_planes: bool = False
    is_interleaved: bool = False
    is_shuffled: bool = False

    def scales_shape(self, leading: list[int]) -> list[int]:
        if self.is_interleaved:
            words = -(-self.scale_bytes_apart // 4)
            return [leading[0], Static(1), leading[2], Static(leading[1] * 4 * words)]
        return [*leading, Static(self.scale_bytes_apart)]


def _segment(width: int, type: str, offset: int, scale: str | None = None) -> str:
    return f"<width = {width}, type = {type}, offset = {offset}" + (
        f", scale = <{scale}>>" if scale else ">"
    )


def _scale(type: str, group: int, offset: int, *flags: str) -> str:
    fields = [f"type = {type}", f"group = {group}", f"offset = {offset}"]
    return ", ".join(fields + [f"{flag} = true" for flag in flags])


def _encoded(
    planes: list[int],
    segments: list[str],
    scale_bytes_apart: int = 0,
    is_interleaved: bool = False,
) -> Format:
    attribute = f"#mla.format<planes = {planes}, segments = [{', '.join(segments)}]>"
    return Format(
        "i8",
        sum(planes),
        attribute,
        scale_bytes_apart,
        len(planes) > 1,
        is_interleaved,
    )


def draw_fp8_type(dice: Dice, target: Target) -> str:
    """Mostly the kind that the chip multiplies, which has paths of its own."""
    return dice.pick([E4M3, E4M3_FNUZ, *[target.multiplied_fp8 or E4M3] * 3])


def deepseek_v32(fp8: str, element: str, rounds_scales: bool) -> Format:
    scale = _scale("f32", 128, 512, *["power_of_two"] * rounds_scales)
    segments = [_segment(512, fp8, 0, scale), _segment(64, element, 528)]
    return _encoded([656], segments)


def deepseek_v4(fp8: str, element: str) -> Format:
    return _encoded(
        [576, 8], [_segment(448, fp8, 0, _scale(E8M0, 64, 576)), _segment(64, element, 448)]
    )


def deepseek_v41(dice: Dice, fp8: str, allows_planes: bool) -> Format:
    type, scale_type, group = dice.pick([(fp8, E8M0, 32), (E2M1, E4M3, 16)])
    codes, scales = 512 * BITS[type] // 8, 512 // group
    planes = [codes, scales] if allows_planes and dice.chance(0.5) else [codes + scales]
    return _encoded(planes, [_segment(512, type, 0, _scale(scale_type, group, codes))])


def shuffled_fp8(width: int, fp8: str) -> Format:
    segment = _segment(width, fp8, 0, _scale("f32", width, width))
    return replace(_encoded([width, 4], [f"{segment[:-1]}, shuffled = true>"]), is_shuffled=True)


def _one_segment(width: int, type: str, scale_type: str, group: int, placement: str) -> Format:
    codes, scales = width * BITS[type] // 8, width // group * BITS[scale_type] // 8
    if placement == "plane":
        return _encoded(
            [codes, scales], [_segment(width, type, 0, _scale(scale_type, group, codes))]
        )
    is_interleaved = placement == "interleaved"
    scale = _scale(scale_type, group, 0, "apart", *["interleaved"] * is_interleaved)
    return _encoded([codes], [_segment(width, type, 0, scale)], scales, is_interleaved)


def mxfp4(width: int, placement: str) -> Format:
    return _one_segment(width, E2M1, E8M0, 32, placement)


def nvfp4(width: int, placement: str) -> Format:
    return _one_segment(width, E2M1, E4M3, 16, placement)


def row_scaled_fp8(width: int, fp8: str, placement: str) -> Format:
    return _one_segment(width, fp8, "f32", width, placement)


def draw_placement(dice: Dice, allows_planes: bool) -> str:
    return dice.weighted({"apart": 4, "interleaved": 1, "plane": 2 * allows_planes})


def holds_fp4(width: int) -> bool:
    return width // 2 % ROW_ALIGNMENT == 0


def _round_up(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment


def pad(width: int) -> int:
    """The width of a tile of such rows."""
    return _round_up(width, WIDTH_GRANULE)


def draw_made_up(dice: Dice, width: int, element: str, allows_planes: bool) -> Format:
    """Up to three segments, in any order in the row, with gaps, and scales anywhere."""
    granules = -(-width // WIDTH_GRANULE)
    ends = sorted({granules, *(dice.between(1, granules) for _ in range(dice.between(0, 2)))})
    widths = [(end - start) * WIDTH_GRANULE for start, end in zip([0, *ends], ends, strict=False)]
    widths[-1] -= -width % WIDTH_GRANULE
    types = [
        dice.pick([element, E4M3, E4M3, E4M3_FNUZ, *[E2M1] * 2 * holds_fp4(w)]) for w in widths
    ]

    offsets, row_bytes = {}, 0
    for index in dice.shuffled(range(len(widths))):
        offsets[index] = row_bytes + ROW_ALIGNMENT * dice.chance(0.2)
        row_bytes = offsets[index] + widths[index] * BITS[types[index]] // 8
    code_bytes, bytes_apart, segments = row_bytes, 0, []
    for index, (columns, type) in enumerate(zip(widths, types, strict=True)):
        scale = None
        if type != element and dice.chance(0.85):
            scale_type = dice.pick(["f32", E8M0, E4M3])
            group = dice.pick([size for size in (16, 32, 64, 128, columns) if columns % size == 0])
            flags = ["power_of_two"] * (scale_type == "f32" and dice.chance(0.5))
            size = _round_up(columns // group * BITS[scale_type] // 8, 4)
            if dice.chance(0.35):
                scale = _scale(scale_type, group, bytes_apart, "apart", *flags)
                bytes_apart += size
            else:
                scale = _scale(scale_type, group, row_bytes, *flags)
                row_bytes += size
        segments.append(_segment(columns, type, offsets[index], scale))

    planes = [_round_up(row_bytes, ROW_ALIGNMENT)]
    if allows_planes and row_bytes > code_bytes and dice.chance(0.4):
        planes = [code_bytes, row_bytes - code_bytes]
    return _encoded(planes, segments, bytes_apart)
