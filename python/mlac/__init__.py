"""Compiles sparse attention and runs it on PyTorch tensors. See docs/python.md."""

from mlac import compat, variants
from mlac._program import Function, Program, compile, load
from mlac.errors import ArgumentError, BundleError, CompileError, Error, NotFoundError

__all__ = [
    "ArgumentError",
    "BundleError",
    "CompileError",
    "Error",
    "Function",
    "NotFoundError",
    "Program",
    "compat",
    "compile",
    "load",
    "variants",
]
