"""From a call's operands to its variant. The runtime checks all that does not choose one."""

import functools
from collections.abc import Callable, Hashable
from typing import Any

import torch
from torch import Tensor

from mlac import formats
from mlac._environment import Settings, Snapshot, take_snapshot
from mlac._launcher import Launcher
from mlac._program import load_variant
from mlac.errors import ArgumentError
from mlac.formats import Format
from mlac.variants import ScaleKind, Variant


def get_launcher(write: Callable[..., Variant], q: Tensor, *options: Hashable) -> Launcher:
    """Of `write(q.dtype, *options)`, on the device of `q`."""
    return _load(write, q.device, take_snapshot(), q.dtype, options)


@functools.cache
def _load(
    write: Callable[..., Variant],
    device: torch.device,
    snapshot: Snapshot,
    dtype: torch.dtype,
    options: tuple[Hashable, ...],
) -> Launcher:
    settings = Settings.decode(snapshot)
    name, source = write(dtype, *options, batch_invariant=settings.batch_invariant)
    return load_variant(name, source, device, settings)


def get_shape(name: str, tensor: object, rank: int) -> torch.Size:
    if not isinstance(tensor, Tensor):
        raise ArgumentError(f"'{name}' must be a tensor, found {type(tensor).__name__}")
    shape = tensor.shape
    if len(shape) != rank:
        raise ArgumentError(f"'{name}' must be a tensor of rank {rank}, found rank {len(shape)}")
    return shape


def check_int(name: str, value: object) -> int:
    if not isinstance(value, int):
        raise ArgumentError(f"'{name}' must be an int, found {type(value).__name__}")
    return value


def append_scale(arguments: list[Any], name: str, scale: Tensor | float | None) -> ScaleKind:
    """Passes a whole tensor's scale, if there is one."""
    if scale is None:
        return None
    if not isinstance(scale, Tensor):
        arguments.append(scale)
        return "number"
    if scale.numel() != 1:
        raise ArgumentError(f"'{name}' must have one element, found shape {list(scale.shape)}")
    arguments.append(scale if scale.dim() == 1 else scale.view(1))
    return "tensor"


def get_format(name: str, cache: Tensor, rank: int, width: int, fnuz: bool) -> Format:
    """The one with rows of `width` that a cache's type and last axis imply."""
    size = get_shape(name, cache, rank)[-1]
    return _choose_format(name, cache.dtype, size, width, bool(fnuz), rank == 4)


@functools.cache
def _choose_format(
    name: str, dtype: torch.dtype, size: int, width: int, fnuz: bool, paged: bool
) -> Format:
    if dtype in (torch.bfloat16, torch.float16):
        return formats.plain(width, dtype)
    if dtype in (torch.float8_e4m3fn, torch.float8_e4m3fnuz):
        fnuz = dtype == torch.float8_e4m3fnuz
    elif dtype not in (torch.int8, torch.uint8):
        raise ArgumentError(f"'{name}' must have type bf16, f16, e4m3 or bytes, found {dtype}")

    named = (formats.fp8(width, fnuz), formats.deepseek_v32(fnuz), formats.deepseek_v4(fnuz))
    fitting = {
        known.row_size: known
        for known in named
        if known.width == width and (paged or not known.several_planes)
    }
    if size not in fitting:
        sizes = " or ".join(map(str, fitting))
        raise ArgumentError(
            f"'{name}' must have FP8 rows of {sizes} bytes, as 'q' is {width} wide; found {size}"
        )
    return fitting[size]
