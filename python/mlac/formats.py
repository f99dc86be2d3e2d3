"""The named ways to store a cache's rows, as the types and attributes of MLIR."""

from typing import NamedTuple

import torch

from mlac.errors import ArgumentError

ELEMENTS = {
    torch.bfloat16: "bf16",
    torch.float16: "f16",
    torch.float8_e4m3fn: "f8E4M3FN",
    torch.float8_e4m3fnuz: "f8E4M3FNUZ",
}
FLOATS = {torch.bfloat16: "bf16", torch.float16: "f16", torch.float32: "f32"}
_MX_SCALE = "type = f8E8M0FNU, group = 32, rule = exponent"


class Format(NamedTuple):
    name: str
    """A part of a function's name."""
    width: int
    """The elements of a decoded row."""
    row_size: int
    """The cache's last axis."""
    attribute: str | None = None
    """The #mla.format of a cache of bytes."""
    element: str | None = None
    """The type of the decoded rows, unless either of bf16 and f16 will do."""
    several_planes: bool = False
    scales_apart: bool = False

    def get_type(self, axes: str) -> str:
        """Of a cache with `axes`, such as "?x?x1", before a row's."""
        return f"tensor<{axes}x{self.row_size}x{'i8' if self.attribute else self.element}>"


def plain(width: int, dtype: torch.dtype = torch.bfloat16) -> Format:
    if dtype not in (torch.bfloat16, torch.float16):
        raise ArgumentError(f"a plain cache must have type bf16 or f16, found {dtype}")
    return Format(f"{width:d}", width, width, element=ELEMENTS[dtype])


def fp8(width: int, fnuz: bool = False) -> Format:
    """e4m3 elements with no scale of their own."""
    segment = f"width = {width}, type = {_get_e4m3(fnuz)}, offset = 0"
    return _pack(_mark(f"fp8_{width:d}", fnuz), width, [width], [segment])


def deepseek_v32(fnuz: bool = False) -> Format:
    """656 bytes: 512 e4m3, an f32 scale for each 128 of them, and 64 bf16."""
    scale = "type = f32, group = 128, offset = 512, floor = 1.0e-4, power_of_two = true"
    segments = [
        f"width = 512, type = {_get_e4m3(fnuz)}, offset = 0, scale = <{scale}>",
        "width = 64, type = bf16, offset = 528",
    ]
    return _pack(_mark("v32", fnuz), 576, [656], segments)._replace(element="bf16")


def deepseek_v4(fnuz: bool = False) -> Format:
    """584 bytes: 448 e4m3 and 64 bf16; at the page's end, an e8m0 scale for each 64 e4m3."""
    scale = "type = f8E8M0FNU, group = 64, offset = 576, floor = 1.0e-4"
    segments = [
        f"width = 448, type = {_get_e4m3(fnuz)}, offset = 0, scale = <{scale}>",
        "width = 64, type = bf16, offset = 448",
    ]
    return _pack(_mark("v4", fnuz), 512, [576, 8], segments)._replace(element="bf16")


def blockwise_fp8(width: int, group: int, fnuz: bool = False, power_of_two: bool = False) -> Format:
    """e4m3 elements, and in a second buffer an f32 scale for each `group`."""
    scale = f"{_write_activation_scale(group, power_of_two)}, offset = 0, apart = true"
    segment = f"width = {width}, type = {_get_e4m3(fnuz)}, offset = 0, scale = <{scale}>"
    name = _mark(f"fp8_{width:d}_by_{group:d}{'_pow2' if power_of_two else ''}", fnuz)
    return _pack(name, width, [width], [segment])._replace(scales_apart=True)


def indexer_fp8(width: int = 128, fnuz: bool = False, power_of_two: bool = False) -> Format:
    """132 bytes: 128 e4m3; at the page's end, an f32 scale."""
    scale = f"{_write_activation_scale(width, power_of_two)}, offset = {width}"
    segment = f"width = {width}, type = {_get_e4m3(fnuz)}, offset = 0, scale = <{scale}>"
    name = _mark(f"indexer_fp8_{width:d}{'_pow2' if power_of_two else ''}", fnuz)
    return _pack(name, width, [width, 4], [segment])


def indexer_mxfp4(width: int = 128) -> Format:
    """68 bytes: 128 E2M1; at the page's end, an e8m0 scale for each 32."""
    scale = f"{_MX_SCALE}, offset = {width // 2}"
    segment = f"width = {width}, type = f4E2M1FN, offset = 0, scale = <{scale}>"
    return _pack(f"indexer_mxfp4_{width:d}", width, [width // 2, width // 32], [segment])


def mxfp4(width: int, interleaved: bool = False) -> Format:
    """E2M1 elements, and in a second buffer an e8m0 scale for each 32."""
    return _fp4("mxfp4", width, _MX_SCALE, interleaved)


def nvfp4(width: int, interleaved: bool = False) -> Format:
    """E2M1 elements, and in a second buffer an e4m3 scale for each 16."""
    return _fp4("nvfp4", width, "type = f8E4M3FN, group = 16", interleaved)


def _fp4(name: str, width: int, scale: str, interleaved: bool) -> Format:
    scale += ", offset = 0, apart = true"
    name += f"_{width:d}"
    if interleaved:
        scale += ", interleaved = true"
        name += "_interleaved"
    segment = f"width = {width}, type = f4E2M1FN, offset = 0, scale = <{scale}>"
    return _pack(name, width, [width // 2], [segment])._replace(scales_apart=True)


def _write_activation_scale(group: int, power_of_two: bool) -> str:
    rounding = ", power_of_two = true" if power_of_two else ""
    return f"type = f32, group = {group}, rule = product, floor = 1.0e-4{rounding}"


def _get_e4m3(fnuz: bool) -> str:
    return ELEMENTS[torch.float8_e4m3fnuz if fnuz else torch.float8_e4m3fn]


def _mark(name: str, fnuz: bool) -> str:
    return f"{name}_fnuz" if fnuz else name


def _pack(name: str, width: int, planes: list[int], segments: list[str]) -> Format:
    listed = ", ".join(f"<{segment}>" for segment in segments)
    attribute = f"#mla.format<planes = {planes}, segments = [{listed}]>"
    return Format(name, width, sum(planes), attribute, several_planes=len(planes) > 1)
