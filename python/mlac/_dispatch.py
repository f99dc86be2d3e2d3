"""Builds the native functions that take a call from its arguments to its launch."""

import numbers
from collections.abc import Callable
from typing import Any

from torch import Tensor
from torch.utils import dlpack

from mlac import _runtime
from mlac._launcher import Launcher
from mlac.errors import ArgumentError

Dispatcher = Callable[..., tuple[Tensor, ...]]


def make_dispatcher(kinds: str, prepare: Callable[..., Launcher]) -> Dispatcher:
    """Its arguments are those of `prepare`, and then the workspace.

    `prepare` runs once for each kind of call; python/native/Module.cpp says what sets kinds apart.
    """

    def convert(*arguments: Any) -> tuple[Tensor, ...]:
        converted = [adopt(argument) for argument in arguments[:-1]]
        if any(new is not old for new, old in zip(converted, arguments, strict=False)):
            return dispatch(*converted, arguments[-1])
        prepare(*converted)  # It names what is wrong, if it can.
        raise ArgumentError("each argument must be a number, or a tensor with storage")

    dispatch: Dispatcher = _runtime.get_extension().make_dispatcher(Tensor, kinds, prepare, convert)
    return dispatch


def adopt(value: Any) -> Any:
    """Another library's array as a tensor over the same memory, or its number as Python's."""
    if isinstance(value, Tensor | int | float):
        return value
    if isinstance(value, numbers.Real):
        return int(value) if isinstance(value, numbers.Integral) else float(value)
    return dlpack.from_dlpack(value) if hasattr(value, "__dlpack__") else value
