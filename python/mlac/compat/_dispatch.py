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


def get_launcher(write: Callable[..., Variant], first: Tensor, *options: Hashable) -> Launcher:
    """Of `write(*options)`, on the device of `first`."""
    return _load(write, first.device, take_snapshot(), options, False)


def get_attention_launcher(
    write: Callable[..., Variant], q: Tensor, *options: Hashable
) -> Launcher:
    """Of `write(q.dtype, *options)`, batch-invariant if the environment says so."""
    return _load(write, q.device, take_snapshot(), (q.dtype, *options), True)


@functools.cache
def _load(
    write: Callable[..., Variant],
    device: torch.device,
    snapshot: Snapshot,
    options: tuple[Hashable, ...],
    attends: bool,
) -> Launcher:
    settings = Settings.decode(snapshot)
    modes = {"batch_invariant": settings.batch_invariant} if attends else {}
    name, source = write(*options, **modes)
    return load_variant(name, source, device, settings)


def get_shape(name: str, tensor: object, rank: int) -> torch.Size:
    if not isinstance(tensor, Tensor):
        raise ArgumentError(f"'{name}' must be a tensor, found {type(tensor).__name__}")
    shape = tensor.shape
    if len(shape) != rank:
        raise ArgumentError(f"'{name}' must be a tensor of rank {rank}, found rank {len(shape)}")
    return shape


def check_shape(name: str, tensor: object, *shape: int) -> None:
    """For a tensor that the runtime sees only through a view."""
    if (found := get_shape(name, tensor, len(shape))) != shape:
        raise ArgumentError(f"'{name}' must have shape {list(shape)}, found {list(found)}")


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
    fnuz = is_fnuz(name, dtype, fnuz, "bf16, f16, e4m3 or bytes")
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


def is_fnuz(name: str, dtype: torch.dtype, fnuz: bool, accepted: str = "e4m3 or bytes") -> bool:
    """Of a cache of FP8. The caller's `fnuz` counts only if the type does not say."""
    if dtype in (torch.float8_e4m3fn, torch.float8_e4m3fnuz):
        return dtype == torch.float8_e4m3fnuz
    if dtype not in (torch.int8, torch.uint8):
        raise ArgumentError(f"'{name}' must have type {accepted}, found {dtype}")
    return fnuz
