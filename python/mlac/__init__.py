"""Compiles sparse attention and runs it on PyTorch tensors. See docs/python.md."""

from mlac import compat, distributed
from mlac._attention import attention, decode, merge
from mlac._indexing import block_scores, select, token_scores, topk
from mlac._model import compile_model
from mlac._program import Function, Program, compile, load
from mlac._runtime import limit_processors
from mlac._storage import gather, quantize, store
from mlac._view import View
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
    "View",
    "attention",
    "block_scores",
    "compat",
    "compile",
    "compile_model",
    "decode",
    "distributed",
    "gather",
    "limit_processors",
    "load",
    "merge",
    "quantize",
    "select",
    "store",
    "token_scores",
    "topk",
    "workspace_size",
]
