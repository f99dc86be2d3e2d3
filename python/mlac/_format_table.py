"""The named cache formats, from the listing that the build makes of formats/*.mlir."""

import json
from typing import Any, NamedTuple

import torch

from mlac import _environment

FNUZ_SUFFIX = "_fnuz"

_DTYPES = {
    "bf16": torch.bfloat16,
    "f16": torch.float16,
    "f32": torch.float32,
    "f4E2M1FN": torch.float4_e2m1fn_x2,
    "f8E4M3FN": torch.float8_e4m3fn,
    "f8E4M3FNUZ": torch.float8_e4m3fnuz,
    "f8E8M0FNU": torch.float8_e8m0fnu,
}


class Format(NamedTuple):
    """A named format at one width."""

    name: str
    width: int
    read_as: str
    """The name without any choice of how a writer rounds scales, which readers ignore."""
    row_bytes: int
    has_planes: bool
    """Whether a page keeps a part of each row, such as its scales, at its end."""
    dtypes: tuple[torch.dtype, ...]
    """The type of each segment of a row."""
    scales_per_row: int
    """The last axis of the `scales` tensor, or 0 if the format needs none."""
    scale_dtype: torch.dtype
    is_interleaved: bool
    is_inferred: bool
    """Whether a call recognises a tensor as having this format."""

    @property
    def code_dtype(self) -> torch.dtype:
        """The float type that a cache may be viewed as, in place of bytes."""
        return next((dtype for dtype in self.dtypes if dtype.itemsize == 1), torch.uint8)

    @property
    def is_plain(self) -> bool:
        """Whether a row is just its elements, of one byte each."""
        return self.dtypes == (self.code_dtype,) and self.row_bytes == self.width


def _read(entry: dict[str, Any]) -> Format:
    scale_dtypes = {_DTYPES[name] for name in entry["scale_types"]}
    return Format(
        name=entry["name"],
        width=entry["width"],
        read_as=entry["read_as"],
        row_bytes=sum(entry["planes"]),
        has_planes=len(entry["planes"]) > 1,
        dtypes=tuple(_DTYPES[name] for name in entry["types"]),
        scales_per_row=entry["scales_per_row"],
        scale_dtype=scale_dtypes.pop() if len(scale_dtypes) == 1 else torch.uint8,
        is_interleaved=entry["interleaved"],
        is_inferred=entry["inferred"],
    )


FORMATS = [
    _read(entry) for entry in json.loads(_environment.find("lib/mlac_formats.json").read_bytes())
]
"""In order of width."""

BY_NAME = {format.name: format for format in FORMATS}
"""Each format at one of its widths, for the fields that do not depend on the width."""


def find(name: str, width: int) -> Format | None:
    return next((f for f in FORMATS if f.name == name and f.width == width), None)


def get_row_bytes(name: str, width: int) -> int:
    """Includes the scales in a second tensor. The format must have that width."""
    format = find(name, width)
    assert format is not None
    return format.row_bytes + format.scales_per_row * format.scale_dtype.itemsize


def has_planes(name: str) -> bool:
    """`name` may also be an element type's."""
    return name in BY_NAME and BY_NAME[name].has_planes
