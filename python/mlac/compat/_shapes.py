"""Checks for the tensors that a function must measure or reshape before its entry point."""

from torch import Tensor

from mlac._operand import Operand


def get_shape(name: str, tensor: object, rank: int) -> tuple[int, ...]:
    if not isinstance(tensor, Tensor) or tensor.dim() != rank:
        Operand(name, value=tensor).get_rank(rank)
    assert isinstance(tensor, Tensor)
    return tensor.shape


def check_shape(name: str, tensor: object, *shape: int) -> None:
    if (found := get_shape(name, tensor, len(shape))) != shape:
        raise Operand(name).refuse(f"have shape {list(shape)}", list(found))
