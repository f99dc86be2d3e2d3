"""Other libraries' arrays and numbers, as tensors over the same memory and as Python's numbers."""

import numbers
from typing import Any

from torch import Tensor
from torch.utils import dlpack

from mlac import _runtime
from mlac._parameter import Parameter
from mlac.errors import ArgumentError


def adopt(parameter: Parameter, value: Any) -> Any:
    """Anything else is returned as it is."""
    if isinstance(value, Tensor | int | float):
        return value
    if isinstance(value, numbers.Real):
        return int(value) if isinstance(value, numbers.Integral) else float(value)
    # Dynamo turns NumPy's numbers into arrays with no axes.
    if parameter.scalar and type(value).__module__ == "numpy" and getattr(value, "ndim", 1) == 0:
        return value.item()
    if not hasattr(value, "__dlpack__"):
        return value
    return dlpack.from_dlpack(_CheckedArray(parameter, value))


def get_shape(name: str, value: Any) -> tuple[int, ...]:
    """Empty for what is no array, which an entry point then refuses."""
    array = value if hasattr(value, "shape") else adopt(Parameter(name), value)
    return getattr(array, "shape", ())


class _CheckedArray:
    """PyTorch drops an array's read-only flag, and may abort on a negative stride."""

    def __init__(self, parameter: Parameter, array: Any) -> None:
        self._name, self._array, self._is_written = parameter.name, array, parameter.is_written

    def __dlpack_device__(self) -> object:
        return self._array.__dlpack_device__()

    def __dlpack__(self, **options: object) -> object:
        try:
            capsule = self._array.__dlpack__(**options)
        except BufferError as error:
            raise ArgumentError(f"'{self._name}' cannot be shared by DLPack: {error}") from None
        is_read_only, is_reversed = _runtime.get_extension().inspect_array(capsule)
        if is_reversed:
            raise ArgumentError(f"'{self._name}' must have no negative stride; pass a copy")
        if is_read_only and self._is_written:
            raise ArgumentError(f"'{self._name}' is written, so must not be read-only")
        return capsule
