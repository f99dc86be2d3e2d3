"""Calls a loaded function on PyTorch tensors. The runtime does the checking."""

import ctypes
import struct
from collections.abc import Sequence
from ctypes import byref, c_size_t, c_void_p
from typing import Any

import torch
from torch import Tensor

from mlac import _runtime, _workspace
from mlac.errors import ArgumentError

_TYPES = {
    torch.bfloat16: 1,
    torch.float16: 2,
    torch.float32: 3,
    torch.bool: 4,
    torch.int8: 5,
    torch.uint8: 5,  # MLIR's integers have no sign.
    torch.int16: 6,
    torch.int32: 7,
    torch.int64: 8,
    torch.float8_e4m3fn: 9,
    torch.float8_e4m3fnuz: 10,
}
_I8 = _TYPES[torch.int8]
# What a tensor counts as where i8 is expected: callers type packed bytes in many ways.
_TYPES_AS_BYTES = _TYPES | {
    dtype: _I8
    for dtype in vars(torch).values()
    if isinstance(dtype, torch.dtype) and dtype.itemsize == 1
}
_DTYPES = {code: dtype for dtype, code in reversed(_TYPES.items())}

# An mlac_value is: type, rank, device kind and index; address or number; shape; strides.
# `struct` writes one far faster than a ctypes.Structure is filled.
_MAX_RANK = 6
_SCALAR = -1
_ADDRESS_OFFSET = 16
_SHAPE_OFFSET = 24
_VALUE_SIZE = _SHAPE_OFFSET + 2 * 8 * _MAX_RANK
_PACK_TENSOR = [
    struct.Struct("<4iQ" + f"{rank}q{8 * (_MAX_RANK - rank)}x" * 2).pack
    for rank in range(_MAX_RANK + 1)
]
_PACK_SCALAR = {
    _TYPES[dtype]: struct.Struct(f"<2i8x{field}{2 * 8 * _MAX_RANK}x").pack
    for dtype, field in ((torch.float32, "f4x"), (torch.int32, "i4x"), (torch.int64, "q"))
}
_PACK_ADDRESS = struct.Struct("Q").pack_into
_UNPACK_SHAPE = [
    struct.Struct(f"{_SHAPE_OFFSET}x{rank}q").unpack_from for rank in range(_MAX_RANK + 1)
]


class Launcher:
    """One function on one device."""

    def __init__(self, handle: c_void_p, device: torch.device) -> None:
        library = _runtime.get_library()
        function = library.mlac_callable_function(handle)
        arguments = library.mlac_function_argument_count(function)
        results = library.mlac_function_result_count(function)
        operands = [
            library.mlac_function_operand(function, i).contents for i in range(arguments + results)
        ]
        self._handle = handle
        self._infer = library.mlac_infer
        self._launch = library.mlac_launch
        self._device = device
        self._on_gpu = device.type != "cpu"
        identity = _runtime.identify(device)
        self._kind, self._index = identity.kind, identity.index
        self._arguments = operands[:arguments]
        self._results = operands[arguments:]
        self._argument_count = c_size_t(arguments)
        self._result_count = c_size_t(results)
        self._result_array = ctypes.c_char * (_VALUE_SIZE * results)
        self._result_slots = [
            (i * _VALUE_SIZE, _DTYPES[result.type], _UNPACK_SHAPE[result.rank])
            for i, result in enumerate(self._results)
        ]

    def __call__(
        self,
        arguments: Sequence[Any],
        given: Sequence[Tensor | None],
        workspace: _workspace.Workspace,
    ) -> list[Tensor]:
        """`given` holds the caller's own tensors for the first results."""
        if len(arguments) != len(self._arguments):
            raise _count_error("arguments", self._arguments, arguments)
        if len(given) > len(self._results):
            raise _count_error("results", self._results, given)

        packed = b"".join(map(self._pack, self._arguments, arguments))
        described = self._result_array()
        call = (self._handle, packed, self._argument_count, described, self._result_count)
        size = c_size_t()
        if status := self._infer(*call, byref(size)):
            _runtime.check(status)

        device = self._device
        address = stream = None
        if (scratch := _workspace.obtain(workspace, size.value, device)) is not None:
            address, size.value = c_void_p(scratch.data_ptr()), scratch.nbytes

        results = []
        for i, (offset, dtype, unpack_shape) in enumerate(self._result_slots):
            result = given[i] if i < len(given) else None
            if result is None:
                shape = unpack_shape(described, offset)
                result = torch.empty(size=shape, dtype=dtype, device=device)
                _PACK_ADDRESS(described, offset + _ADDRESS_OFFSET, result.data_ptr())
            else:
                described[offset : offset + _VALUE_SIZE] = self._pack(self._results[i], result)
            results.append(result)

        if self._on_gpu:
            # torch.cuda.current_stream() builds an object, which takes microseconds.
            stream = c_void_p(torch._C._cuda_getCurrentRawStream(self._index))
        if status := self._launch(*call, address, size, stream):
            _runtime.check(status)
        return results

    def _pack(self, operand: _runtime.Operand, value: Any) -> bytes:
        """An mlac_value."""
        try:
            if not isinstance(value, Tensor):
                return _PACK_SCALAR[operand.type](operand.type, _SCALAR, value)
            if value.device == self._device:
                shape = value.shape
                rank = len(shape)
                types = _TYPES_AS_BYTES if operand.type == _I8 else _TYPES
                code, address = types[value.dtype], value.data_ptr()
                return _PACK_TENSOR[rank](
                    code, rank, self._kind, self._index, address, *shape, *value.stride()
                )
        except (LookupError, OverflowError, RuntimeError, struct.error):
            raise _explain(operand, value) from None
        if operand.rank == _SCALAR:
            raise _explain(operand, value)
        raise _operand_error(operand, f"be on {self._device}", value.device)


def _count_error(
    role: str, operands: Sequence[_runtime.Operand], values: Sequence[Any]
) -> ArgumentError:
    names = ", ".join(operand.name.decode() for operand in operands)
    return ArgumentError(f"expected {len(operands)} {role} ({names}), found {len(values)}")


def _operand_error(operand: _runtime.Operand, expected: str, found: object) -> ArgumentError:
    return ArgumentError(f"'{operand.name.decode()}' must {expected}, found {found}")


def _explain(operand: _runtime.Operand, value: object) -> ArgumentError:
    """Why no mlac_value can describe `value`."""
    type_name = _runtime.get_library().mlac_type_name(operand.type).decode()
    if operand.rank == _SCALAR:
        found = repr(value) if isinstance(value, int | float) else type(value).__name__
        return _operand_error(operand, f"be a number that fits {type_name}", found)
    if not isinstance(value, Tensor):
        return _operand_error(operand, "be a tensor", type(value).__name__)
    if value.dtype not in (_TYPES_AS_BYTES if operand.type == _I8 else _TYPES):
        return _operand_error(operand, f"have type {type_name}", value.dtype)
    if value.dim() != operand.rank:
        return _operand_error(operand, f"be a tensor of rank {operand.rank}", f"rank {value.dim()}")
    return _operand_error(operand, "be a strided tensor with storage", value.layout)
