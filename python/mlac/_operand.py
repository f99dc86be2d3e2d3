"""One of a call's arguments, while its kernel is chosen."""

import dataclasses
from collections.abc import Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor

from mlac.errors import ArgumentError

Item = TypeVar("Item")


@dataclasses.dataclass(frozen=True)
class Operand:
    """True if it is not None."""

    name: str = ""
    """As the caller knows it."""
    position: int = -1
    value: Any = None
    axes: tuple[int | None, ...] | None = None
    """The caller's axis for each of the kernel's, if they differ. None is one of size 1."""

    def __bool__(self) -> bool:
        return self.value is not None

    def refuse(self, expected: str, found: object) -> ArgumentError:
        return ArgumentError(f"'{self.name}' must {expected}, found {found}")

    @property
    def tensor(self) -> Tensor:
        if not isinstance(self.value, Tensor):
            raise self.refuse("be a tensor", type(self.value).__name__)
        if self.value.is_nested:
            raise self.refuse("be a strided tensor", "a nested one")
        return self.value

    @property
    def dtype(self) -> torch.dtype:
        return self.tensor.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        """As the kernel sees it."""
        shape = self.tensor.shape
        if self.axes is None:
            return tuple(shape)
        return tuple(1 if axis is None else shape[axis] for axis in self.axes)

    @property
    def width(self) -> int:
        if not (shape := self.shape):
            raise self.refuse("have rows", "a tensor of rank 0")
        return int(shape[-1])

    def get_rank(self, *allowed: int) -> int:
        if (rank := len(self.shape)) not in allowed:
            ranks = " or ".join(map(str, allowed))
            raise self.refuse(f"be a tensor of rank {ranks}", f"rank {rank}")
        return rank

    def arrange(self, rank: int, *axes: int | None) -> "Operand":
        """A view with no cost for each call, of a tensor of `rank`. Axes left out have size 1."""
        if self:
            self.get_rank(rank)
        return dataclasses.replace(self, axes=axes)

    def insert_axis(self, rank: int, before: int) -> "Operand":
        return self.arrange(rank, *range(before), None, *range(before, rank))

    def to_own_axes(self, items: Sequence[Item], filler: Item) -> list[Item]:
        """From one item for each of the kernel's axes to one for each of the caller's."""
        if (axes := self.axes) is None:
            return list(items)
        rank = 1 + max((axis for axis in axes if axis is not None), default=-1)
        return [items[axes.index(axis)] if axis in axes else filler for axis in range(rank)]


ABSENT = Operand()
