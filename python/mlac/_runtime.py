"""The C API of mlac/runtime.h: through ctypes, and for launches through python/native."""

import ctypes
import functools
import importlib.util
import numbers
import os
from collections.abc import Sequence
from ctypes import POINTER, byref, c_char_p, c_int, c_int32, c_int64, c_size_t, c_void_p
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import torch

from mlac import _environment, _ptxas
from mlac.errors import ArgumentError, BundleError, Error, NotFoundError


class Device(ctypes.Structure):
    _fields_ = (("kind", c_int32), ("index", c_int32))


SCALAR = -1
"""The rank of a number."""
_Axes = c_int64 * 6


class Operand(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("type", c_int32),
        ("rank", c_int32),
        ("shape", _Axes),
        ("alignment", c_int32),
        ("contiguous_rows", c_int32),
        ("dense_axes", c_int32),
        ("written", c_int32),
        ("fp8", c_int32),
    )


class _Value(ctypes.Structure):
    _fields_ = (
        ("type", c_int32),
        ("rank", c_int32),
        ("device", Device),
        ("integer", c_int64),
        ("shape", _Axes),
        ("strides", _Axes),
    )


Signature = tuple[list[Operand], list[Operand]]
"""A function's arguments and results."""


_HOST, _CUDA, _HIP = range(3)

_ERRORS = {1: ArgumentError, 2: BundleError, 3: NotFoundError}

_OUT = _BUFFER = _HANDLE = c_void_p
_SIGNATURES: dict[str, list[Any]] = {
    "mlac_last_error": [c_char_p],
    "mlac_type_name": [c_char_p, c_int32],
    "mlac_bundle_open": [c_int, c_char_p, _OUT],
    "mlac_bundle_version": [c_int32, _HANDLE],
    "mlac_bundle_function_count": [c_size_t, _HANDLE],
    "mlac_bundle_function": [_HANDLE, _HANDLE, c_size_t],
    "mlac_function_name": [c_char_p, _HANDLE],
    "mlac_function_argument_count": [c_size_t, _HANDLE],
    "mlac_function_result_count": [c_size_t, _HANDLE],
    "mlac_function_operand": [POINTER(Operand), _HANDLE, c_size_t],
    "mlac_load": [c_int, _HANDLE, c_char_p, Device, c_char_p, _OUT],
    "mlac_callable_function": [_HANDLE, _HANDLE],
    "mlac_limit_processors": [c_int, c_int32],
    "mlac_infer": [c_int, _HANDLE, _BUFFER, c_size_t, _OUT, c_size_t, _OUT],
    "mlac_device_code": [c_int, Device, c_char_p, c_int32, c_int32, _OUT, _OUT],
}


@functools.cache
def get_library() -> ctypes.CDLL:
    library = ctypes.CDLL(str(_environment.find("lib/libmlac_runtime.so")))
    for name, (result, *parameters) in _SIGNATURES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, parameters
    return library


@functools.cache
def get_extension() -> ModuleType:
    spec = importlib.util.spec_from_file_location(
        "mlac_python", _environment.find("lib/mlac_python.so")
    )
    assert spec is not None
    return importlib.util.module_from_spec(spec)


def make_error(status: int, message: str) -> Error:
    return _ERRORS.get(status, Error)(message)


def check(status: int) -> None:
    if status:
        raise make_error(status, get_library().mlac_last_error().decode(errors="replace"))


def limit_processors(count: int | None) -> None:
    """Divides later calls' work among at most `count` SMs or CPU threads. None is all of them.

    It holds for the whole process. A captured graph keeps the limit that it was captured with.
    """
    if count is not None and not (isinstance(count, numbers.Integral) and count > 0):
        raise ArgumentError(f"'count' must be a positive integer or None, found {count!r}")
    check(get_library().mlac_limit_processors(min(count or 0, 2**31 - 1)))


def list_operands(handle: c_void_p) -> Signature:
    """Of an mlac_callable."""
    return read_signature(get_library().mlac_callable_function(handle))


def read_signature(function: int) -> Signature:
    """Of an mlac_function."""
    library = get_library()
    arguments = library.mlac_function_argument_count(function)
    count = arguments + library.mlac_function_result_count(function)
    operands = [library.mlac_function_operand(function, i).contents for i in range(count)]
    return operands[:arguments], operands[arguments:]


def infer_shapes(handle: c_void_p, arguments: Sequence[object]) -> list[list[int]]:
    """Of an mlac_callable's results. The arguments have the right types and ranks."""
    expected, results = list_operands(handle)
    given, found = (_Value * len(expected))(), (_Value * len(results))()
    for value, operand, argument in zip(given, expected, arguments, strict=True):
        value.type, value.rank = operand.type, operand.rank
        if isinstance(argument, torch.Tensor):
            value.shape = _Axes(*map(int, argument.shape))
            value.strides = _Axes(*map(int, argument.stride()))
        elif isinstance(argument, int):
            value.integer = argument
    workspace = byref(c_size_t())
    check(get_library().mlac_infer(handle, given, len(given), found, len(found), workspace))
    return [value.shape[: value.rank] for value in found]


def identify(device: torch.device) -> Device:
    if device.type == "cpu":
        return Device(_HOST, 0)
    if device.type != "cuda":
        raise ArgumentError(f"tensors must be on cpu or cuda, found {device}")
    # PyTorch for ROCm calls its GPUs "cuda" too.
    return Device(_HIP if torch.version.hip else _CUDA, device.index or 0)


class Code(NamedTuple):
    """What to compile."""

    target: str
    kind: str

    def list_options(self) -> list[str]:
        """Of mla-compile."""
        flags = {"simulated": ["--simulate"], "ptx": ["--ptx"]}
        return [f"--target={self.target}", *flags.get(self.kind, [])]


def choose_code(device: torch.device, target: str | None) -> Code:
    """`target`, or else the best, in a form that the device, its driver and ptxas all allow."""
    identity = identify(device)
    ptxas = _ptxas.get_version() if identity.kind == _CUDA else (0, 0)
    wanted, name, kind = os.fsencode(target) if target else None, c_char_p(), c_char_p()
    check(get_library().mlac_device_code(identity, wanted, *ptxas, byref(name), byref(kind)))
    return Code(os.fsdecode(name.value or b""), os.fsdecode(kind.value or b""))


class Bundle:
    """An open bundle. It is never closed: a captured graph may still use its code."""

    def __init__(self, path: Path) -> None:
        self._handle = c_void_p()
        check(get_library().mlac_bundle_open(os.fsencode(path), byref(self._handle)))

    @property
    def version(self) -> int:
        return int(get_library().mlac_bundle_version(self._handle))

    def list_functions(self) -> dict[str, int]:
        """An mlac_function for each name."""
        library = get_library()
        count = library.mlac_bundle_function_count(self._handle)
        functions = (library.mlac_bundle_function(self._handle, i) for i in range(count))
        return {library.mlac_function_name(function).decode(): function for function in functions}

    def load(self, name: str, device: torch.device, target: str | None) -> c_void_p:
        """Returns an mlac_callable."""
        handle = c_void_p()
        chosen = os.fsencode(target) if target else None
        load = get_library().mlac_load
        check(load(self._handle, name.encode(), identify(device), chosen, byref(handle)))
        return handle


def fingerprint(path: Path) -> tuple[str, int, int]:
    """Changes when the file does."""
    status = path.stat()
    return str(path.resolve()), status.st_size, status.st_mtime_ns


_open_bundles: dict[tuple[str, int, int], Bundle] = {}


def open_bundle(path: Path) -> Bundle:
    """Opens each version of a file once."""
    try:
        key = fingerprint(path)
    except OSError as error:
        raise Error(f"{path}: {error.strerror}") from None
    if key not in _open_bundles:
        _open_bundles[key] = Bundle(path)
    return _open_bundles[key]
