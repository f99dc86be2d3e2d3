"""What a function takes in one position, for the native dispatcher and for PyTorch's."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

_PYTHON_TYPES: dict[str, tuple[type, ...]] = {
    "bool": (int, type(None)),
    "int": (int, torch.SymInt),
    "SymInt": (int, torch.SymInt),
    "float": (int, float, torch.SymInt, torch.SymFloat),
    "str": (str,),
}


class Parameter(NamedTuple):
    name: str = ""
    kind: str = "a"
    """What of it chooses a kernel: a Kind of python/native/Module.cpp."""
    takes_tensor: bool = True
    scalar: str | None = None
    """The type in an op's schema of what else it takes, such as "float?"."""
    is_written: bool = False
    is_result: bool = False
    """It is the caller's tensor for a result, or None to have one allocated."""

    def takes(self, value: Any) -> bool:
        """Whether it is of a type that the parameter is for."""
        if isinstance(value, Tensor):
            return self.takes_tensor and value.layout == torch.strided and not value.is_nested
        if self.scalar is None or (value is None and self.scalar.endswith("?")):
            return value is None
        return isinstance(value, _PYTHON_TYPES[self.scalar.rstrip("?")])


WORKSPACE = Parameter("workspace", is_written=True)
