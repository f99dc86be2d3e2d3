"""Programs and their functions, which get their code when they first meet a device."""

import contextlib
import itertools
import os
from collections.abc import Callable, Iterable, Sequence
from ctypes import c_void_p
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from mlac import _cache, _runtime
from mlac._dispatch import make_dispatcher
from mlac._environment import Settings
from mlac._launcher import DTYPES, Launcher, Result
from mlac._operand import Operand
from mlac._workspace import Workspace
from mlac.errors import ArgumentError, NotFoundError

StrPath = str | os.PathLike[str]

# Loads a function, by name, on a device. Returns an mlac_callable.
Loader = Callable[[str, torch.device], c_void_p]


class Function:
    """Takes tensors and numbers, in the order of the function's arguments."""

    def __init__(self, name: str, loader: Loader) -> None:
        self.name = name
        self._loader = loader
        self._dispatch = make_dispatcher("o", self._prepare)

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
        results = self._dispatch(len(arguments), *arguments, *given, workspace)
        return results[0] if len(results) == 1 else results

    def _prepare(self, count: int, *values: Any) -> Launcher:
        """`values` are `count` arguments, and then tensors for the first results."""
        device = next((value.device for value in values if isinstance(value, Tensor)), None)
        if device is None:
            raise ArgumentError(f"'{self.name}' needs a tensor among its arguments, found none")
        handle = self._loader(self.name, device)
        arguments, results = _runtime.list_operands(handle)
        if count != len(arguments):
            raise _refuse_count("arguments", arguments, count)
        if len(values) - count > len(results):
            raise _refuse_count("results", results, len(values) - count)
        pairs = itertools.zip_longest([*arguments, *results], values)
        given = [Operand(o.name.decode(), i, value) for i, (o, value) in enumerate(pairs, 1)]
        described = [
            Result(DTYPES[result.type], [0] * result.rank, out)
            for result, out in zip(results, given[count:], strict=True)
        ]
        return Launcher(handle, device, given[:count], described)


def _refuse_count(role: str, operands: Sequence[_runtime.Operand], found: int) -> ArgumentError:
    names = ", ".join(operand.name.decode() for operand in operands)
    return ArgumentError(f"expected {len(operands)} {role} ({names}), found {found}")


class Program:
    """Functions, as `program.name` or `program["name"]`."""

    def __init__(self, names: Iterable[str], loader: Loader) -> None:
        self.functions = {name: Function(name, loader) for name in names}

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
        if device not in bundles:
            bundles[device] = compile_for(device)
        return bundles[device].load(name, device, None)

    return Program(bundles[first].list_functions(), load_function)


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
    return Program(bundle.list_functions(), lambda name, device: bundle.load(name, device, target))
