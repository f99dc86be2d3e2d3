"""Checks once what a kind of call has in common, and serves python/native/Binding.h."""

import dataclasses
import re
from collections.abc import Callable, Sequence
from ctypes import c_void_p
from typing import NamedTuple, NoReturn

import torch
from torch import Tensor
from torch._prims_common import make_contiguous_strides_for

from mlac import _runtime, _workspace
from mlac._operand import ABSENT, Operand
from mlac.errors import ArgumentError

# By mlac_type. MLIR's integers have no sign.
DTYPES = {
    1: torch.bfloat16,
    2: torch.float16,
    3: torch.float32,
    4: torch.bool,
    5: torch.int8,
    6: torch.int16,
    7: torch.int32,
    8: torch.int64,
    9: torch.float8_e4m3fn,
    10: torch.float8_e4m3fnuz,
}
_E4M3 = (torch.float8_e4m3fn, torch.float8_e4m3fnuz)
# The types that callers give to the bytes of a format.
_PACKED = (torch.uint8, *_E4M3, torch.float8_e8m0fnu, torch.float4_e2m1fn_x2)
_MAX_OPERANDS = 64

Sizes = tuple[int, ...]
Allocator = Callable[[Sizes, Sizes, torch.dtype], Tensor]


class Result(NamedTuple):
    dtype: torch.dtype
    shape: Sequence[int]
    """As the kernel sees it."""
    given: Operand = ABSENT
    """The caller's tensor for it, if any; its `axes` count either way."""

    def make_fake(self, device: torch.device) -> Tensor:
        """What a launch would return, with the same strides. For a fake or meta device."""
        if any(size is None or (isinstance(size, int) and size < 0) for size in self.shape):
            raise ArgumentError(f"a result would have shape {list(self.shape)}")
        shape = self.given.to_own_axes(self.shape, 1)
        if not self.given:
            strides = self.given.to_own_axes(make_contiguous_strides_for(tuple(self.shape)), 1)
            return torch.empty_strided(shape, strides, dtype=self.dtype, device=device)
        tensor = self.given.tensor
        if tensor.dtype != self.dtype and not tensor.itemsize == self.dtype.itemsize == 1:
            raise _refuse_type(self.given, self.dtype)
        if list(tensor.shape) != shape:
            raise self.given.refuse(f"have shape {shape}", list(tensor.shape))
        return tensor


class Launcher:
    """One function on one device, with a source for each of its operands."""

    byte_type = torch.uint8

    def __init__(
        self,
        handle: c_void_p,
        device: torch.device,
        arguments: Sequence[Operand],
        results: Sequence[Result],
    ) -> None:
        expected_arguments, expected_results = _runtime.list_operands(handle)
        self._expected = [*expected_arguments, *expected_results]
        operands = [*arguments, *(result.given for result in results)]
        # A launcher is kept for later calls, and must not hold this one's tensors.
        self._given = [dataclasses.replace(given, value=None) for given in operands]
        self._device = device
        if len(self._expected) > _MAX_OPERANDS:
            raise ArgumentError(f"a function may have at most {_MAX_OPERANDS} operands")
        for i, (expected, given) in enumerate(zip(self._expected, operands, strict=True)):
            if given or i < len(arguments):
                check_operand(expected, given, device)

        self.handle = handle.value
        identity = _runtime.identify(device)
        self.identity = (identity.kind, identity.index)
        self.layouts = [
            (given.position, 0, None, _list_axes(expected, given))
            for expected, given in zip(expected_arguments, arguments, strict=True)
        ] + [
            (
                result.given.position if result.given else -1,
                len(result.given.to_own_axes(result.shape, 1)),
                result.dtype,
                _list_axes(expected, result.given),
            )
            for expected, result in zip(expected_results, results, strict=True)
        ]
        # Inductor's own allocators take half the time, but know only the current device.
        self._index = device.index
        self._quick: Allocator = getattr(torch._C._dynamo.guards, f"_empty_strided_{device.type}")

    def get_allocator(self) -> Allocator:
        if self._index is None or torch._C._cuda_getDevice() == self._index:
            return self._quick
        return self._allocate

    def _allocate(self, shape: Sizes, strides: Sizes, dtype: torch.dtype) -> Tensor:
        return torch.empty_strided(shape, strides, dtype=dtype, device=self._device)

    def get_workspace(self, workspace: _workspace.Workspace, size: int) -> Tensor:
        return _workspace.obtain(workspace, size, self._device)

    def fail(self, status: int, message: bytes) -> NoReturn:
        """Raises the runtime's error, with the caller's names and axes for the operands."""
        pairs = zip(self._expected, self._given, strict=True)
        named = {expected.name.decode(): given for expected, given in pairs if given.name}

        def reshape(match: re.Match[str]) -> str:
            given = named.get(match[1], ABSENT)
            wanted, found = (
                ", ".join(given.to_own_axes(s.split(", "), "1")) for s in match.groups()[1:]
            )
            # The two are alike if what is wrong is an axis that the caller's tensor lacks.
            return (
                match[0]
                if wanted == found
                else f"'{match[1]}' must have shape [{wanted}], found [{found}]"
            )

        text = message.decode(errors="replace")
        text = re.sub(r"'(\w+)' must have shape \[(.*?)\], found \[(.*?)\]", reshape, text)
        text = re.sub(
            r"'(\w+)'", lambda m: f"'{named[m[1]].name}'" if m[1] in named else m[0], text
        )
        raise _runtime.make_error(status, text)

    def reject(self, index: int, value: object) -> NoReturn:
        """For a number that does not fit, or an axis that must have size 1 and has not."""
        expected, given = self._expected[index], self._given[index]
        if not isinstance(value, Tensor):
            raise _refuse_number(expected, given, repr(value))
        shape = [size if i in (given.axes or ()) else 1 for i, size in enumerate(value.shape)]
        raise given.refuse(f"have shape {shape}", list(value.shape))


def _list_axes(expected: _runtime.Operand, given: Operand) -> tuple[int, ...]:
    return tuple(-1 if axis is None else axis for axis in given.axes or range(expected.rank))


def _name_type(code: int) -> str:
    return str(_runtime.get_library().mlac_type_name(code).decode())


def _refuse_number(expected: _runtime.Operand, given: Operand, found: str) -> ArgumentError:
    return given.refuse(f"be a number that fits {_name_type(expected.type)}", found)


def _refuse_type(given: Operand, dtype: torch.dtype) -> ArgumentError:
    names = {known: _name_type(code) for code, known in DTYPES.items()}
    wanted, found = (names.get(known, known) for known in (dtype, given.dtype))
    return given.refuse(f"have type {wanted}", found)


def check_operand(expected: _runtime.Operand, given: Operand, device: torch.device) -> None:
    if expected.rank == _runtime.SCALAR:
        if not isinstance(given.value, int | float):
            raise _refuse_number(expected, given, type(given.value).__name__)
        return
    tensor, dtype = given.tensor, DTYPES[expected.type]
    if tensor.device != device:
        raise given.refuse(f"be on {device}", tensor.device)
    if tensor.layout != torch.strided:
        raise given.refuse("be a strided tensor", tensor.layout)
    given.get_rank(expected.rank)
    # A mask that a score region reads may be bool, unlike rows or what is written.
    is_mask = tensor.dtype == torch.bool and not (expected.contiguous_rows or expected.written)
    if tensor.dtype != dtype and not (dtype == torch.int8 and (tensor.dtype in _PACKED or is_mask)):
        raise _refuse_type(given, dtype)
    if expected.fp8 and tensor.dtype in _E4M3 and tensor.dtype != DTYPES[expected.fp8]:
        raise _refuse_type(given, DTYPES[expected.fp8])
