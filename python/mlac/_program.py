"""Programs and their functions, which get their code when they first meet a device."""

import contextlib
import os
import re
import uuid
from collections.abc import Callable, Iterable, Sequence
from ctypes import c_void_p
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling

from mlac import _cache, _runtime
from mlac._dispatch import Dispatcher
from mlac._environment import Settings
from mlac._launcher import DTYPES, Launcher, Result, check_operand
from mlac._op import untraced
from mlac._operand import Operand
from mlac._parameter import Parameter
from mlac._workspace import Workspace
from mlac.errors import ArgumentError, NotFoundError

StrPath = str | os.PathLike[str]

_CONCRETE: dict[type, Callable[[Any], Any]] = {torch.SymInt: int, torch.SymFloat: float}

# Loads a function, by name, on a device. Returns an mlac_callable.
Loader = Callable[[str, torch.device], c_void_p]


class Function:
    """Takes tensors and numbers, in the order of the function's arguments."""

    def __init__(self, name: str, signature: _runtime.Signature, loader: Loader) -> None:
        self.name = name
        self._loader = loader
        self._arguments, self._results = signature
        parameters = [_describe(argument, is_result=False) for argument in self._arguments]
        parameters += [_describe(result, is_result=True) for result in self._results]
        # Unique, so that a saved graph never runs another program's function of the same name.
        op_name = f"{re.sub('[^A-Za-z]', '_', name)}_{uuid.uuid4().hex}"
        self._dispatch = Dispatcher(op_name, parameters, self._prepare, self._infer).call
        self._dispatch_outside_graph = untraced(self._dispatch)

    def __call__(
        self,
        *arguments: Tensor | float,
        out: Tensor | Sequence[Tensor | None] | None = None,
        workspace: Workspace = None,
    ) -> Tensor | tuple[Tensor, ...]:
        """Runs on the first tensor's device, and on its current stream.

        Returns the result, or a tuple of none or several. `out` holds a tensor to write
        the first result to, or one for each; None leaves a result to be allocated.
        `workspace` is scratch memory to use instead of PyTorch's; see workspace_size.
        """
        given = () if out is None else out if isinstance(out, Sequence) else (out,)
        if len(arguments) != len(self._arguments):
            raise _refuse_count("arguments", self._arguments, len(arguments))
        if (missing := len(self._results) - len(given)) < 0:
            raise _refuse_count("results", self._results, len(given))
        dispatch = self._dispatch_outside_graph if is_dynamo_compiling() else self._dispatch
        results = dispatch(*arguments, *given, *(None,) * missing, workspace)
        return results[0] if len(results) == 1 else results

    def __deepcopy__(self, memo: object) -> "Function":
        """Nothing in it changes, so a copy of a model may share it."""
        return self

    def _prepare(self, *values: Any) -> Launcher:
        device, arguments, outs = self._name_operands(values)
        results = self._list_results([[0] * result.rank for result in self._results], outs)
        return Launcher(self._loader(self.name, device), device, arguments, results)

    def _infer(self, *values: Any) -> list[Result]:
        """The runtime needs numbers, so symbolic sizes become constants."""
        values = tuple(_CONCRETE.get(type(value), lambda v: v)(value) for value in values)
        device, arguments, outs = self._name_operands(values)
        for expected, argument in zip(self._arguments, arguments, strict=True):
            check_operand(expected, argument, device)
        handle = self._loader(self.name, device)
        return self._list_results(_runtime.infer_shapes(handle, values[: len(arguments)]), outs)

    def _name_operands(
        self, values: Sequence[Any]
    ) -> tuple[torch.device, list[Operand], list[Operand]]:
        """The call's device, its arguments, and its tensors for the results."""
        device = next((value.device for value in values if isinstance(value, Tensor)), None)
        if device is None:
            raise ArgumentError(f"'{self.name}' needs a tensor among its arguments, found none")
        pairs = zip([*self._arguments, *self._results], values, strict=True)
        given = [Operand(o.name.decode(), i, value) for i, (o, value) in enumerate(pairs)]
        return device, given[: len(self._arguments)], given[len(self._arguments) :]

    def _list_results(self, shapes: list[list[int]], outs: list[Operand]) -> list[Result]:
        triples = zip(self._results, shapes, outs, strict=True)
        return [Result(DTYPES[result.type], shape, out) for result, shape, out in triples]


def _describe(operand: _runtime.Operand, is_result: bool) -> Parameter:
    name = operand.name.decode()
    if operand.rank != _runtime.SCALAR:
        return Parameter(name, is_written=bool(operand.written), is_result=is_result)
    scalar = "float?" if DTYPES[operand.type].is_floating_point else "SymInt?"
    return Parameter(name, takes_tensor=False, scalar=scalar)


def _refuse_count(role: str, operands: Sequence[_runtime.Operand], found: int) -> ArgumentError:
    names = ", ".join(operand.name.decode() for operand in operands)
    return ArgumentError(f"expected {len(operands)} {role} ({names}), found {found}")


class Program:
    """Functions, as `program.name` or `program["name"]`."""

    def __init__(self, bundle: _runtime.Bundle, loader: Loader) -> None:
        self.functions = {
            name: Function(name, _runtime.read_signature(function), loader)
            for name, function in bundle.list_functions().items()
        }

    def __getitem__(self, name: str) -> Function:
        return self.functions[name]

    def __getattr__(self, name: str) -> Function:
        functions: dict[str, Function] = vars(self).get("functions", {})
        if name not in functions:
            raise AttributeError(f"no function '{name}'; the program has {', '.join(functions)}")
        return functions[name]


def compile(
    source: StrPath,
    target: str | None = None,
    schedule: str | None = None,
    presets: Iterable[StrPath] = (),
    *,
    device: torch.device | str | None = None,
) -> Program:
    """Compiles MLIR: a `str` is the program's text, and a path is its file.

    `target`, `schedule` and `presets` default to MLAC_TARGET, MLAC_SCHEDULE and
    MLAC_PRESETS. With no target, each device gets its best. CPU tensors run a GPU
    target in the simulator. MLAC_BATCH_INVARIANT=1 makes all attention `batch_invariant`.

    The code for `device`, by default the current GPU if it can run the target, is
    compiled now. That for another device is compiled when it is first called there.
    """
    defaults = Settings.read()
    files = [presets] if isinstance(presets, str | os.PathLike) else presets
    settings = defaults._replace(
        target=target or defaults.target,
        schedule=schedule or defaults.schedule,
        presets=tuple(Path(file).absolute() for file in files) or defaults.presets,
    )
    program = source if isinstance(source, str) else Path(source).absolute()

    def compile_for(device: torch.device) -> _runtime.Bundle:
        return _cache.get_bundle(program, _runtime.choose_code(device, settings.target), settings)

    # An empty tensor resolves "cuda" to the current GPU.
    first = torch.empty(0, device=device or _get_default_device(settings.target)).device
    bundles = {first: compile_for(first)}

    def load_function(name: str, device: torch.device) -> c_void_p:
        device = first if device.type == "meta" else device
        if device not in bundles:
            bundles[device] = compile_for(device)
        return bundles[device].load(name, device, None)

    return Program(bundles[first], load_function)


def _get_default_device(target: str | None) -> torch.device:
    if target != "cpu" and torch.cuda.is_available():
        gpu = torch.device("cuda", torch.cuda.current_device())
        with contextlib.suppress(NotFoundError):
            _runtime.choose_code(gpu, target)
            return gpu
    return torch.device("cpu")


def load(path: StrPath, target: str | None = None) -> Program:
    """Opens a bundle. `target`, by default MLAC_TARGET, narrows the choice of code."""
    bundle = _runtime.open_bundle(Path(path))
    target = target or Settings.read().target

    def load_function(name: str, device: torch.device) -> c_void_p:
        device = _get_default_device(target) if device.type == "meta" else device
        return bundle.load(name, device, target)

    return Program(bundle, load_function)
