"""A call's scratch memory: PyTorch's, or the caller's."""

from collections.abc import Callable

import torch
from torch import Tensor

from mlac import _tensors
from mlac.errors import ArgumentError

Workspace = Tensor | Callable[[int], Tensor] | None
"""Contiguous memory of any type, or a function that is given the bytes needed and returns it."""


def check_is_tensor(memory: object) -> Tensor:
    if not isinstance(memory, Tensor):
        raise ArgumentError(f"'workspace' must be a tensor, found {type(memory).__name__}")
    return memory


def obtain(workspace: Workspace, size: int, device: torch.device) -> Tensor:
    """As a row of bytes. The runtime checks its size and its alignment."""
    if callable(workspace):
        # The dispatcher has not seen this tensor.
        memory = check_is_tensor(workspace(size))
        _tensors.check_materialized("workspace", memory)
        if _tensors.needs_gradient(memory):
            raise _tensors.refuse_gradient("workspace")
    else:
        memory = check_is_tensor(workspace)
    if memory.device != device:
        raise ArgumentError(f"'workspace' must be on {device}, found {memory.device}")
    if memory.layout != torch.strided or not memory.is_contiguous():
        raise ArgumentError("'workspace' must be contiguous")
    torch._C._increment_version((memory,))
    is_row = memory.dim() == memory.itemsize == 1
    return memory if is_row else memory.view(-1).view(torch.uint8)


class _Asked(Exception):
    """Ends a call that has said what it needs."""

    def __init__(self, size: int) -> None:
        self.size = size


def workspace_size(function: Callable[..., object], /, *args: object, **kwargs: object) -> int:
    """The bytes that `function(*args, **kwargs)` needs as its `workspace`.

    `function` is mlac's, or a program's. It is compiled if need be, but does not run.
    """

    def stop(size: int) -> Tensor:
        raise _Asked(size)

    try:
        function(*args, **{**kwargs, "workspace": stop})
    except _Asked as asked:
        return asked.size
    raise ArgumentError(f"{function!r} asks for no workspace")
