"""Compiles sparse attention and runs it on PyTorch tensors. See docs/python.md."""

from mlac import compat, formats, variants
from mlac._program import Function, Program, compile, load
from mlac._workspace import workspace_size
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
    "formats",
    "load",
    "variants",
    "workspace_size",
]
