"""Makes an entry point of a function that spells a kernel: a quick eager call, and a PyTorch op.

The function's annotations say what each parameter is. It runs once for each kind of call, so it
may look at types, ranks, options and the width of `Rows`, and at sizes only to shape its results.
"""

import inspect
import typing
from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Any, NamedTuple

import torch
from torch import Tensor

from mlac._dispatch import Dispatcher, make_dispatcher
from mlac._kernel import Kernel
from mlac._launcher import Result
from mlac._operand import Operand
from mlac.errors import ArgumentError

# Each has its kind for the dispatcher, and its types in the op's schema.
Array = Annotated[Operand, "a", "Tensor?"]
Rows = Annotated[Operand, "r", "Tensor?"]
WrittenRows = Annotated[Operand, "r", "Tensor({}!)?"]
Float = Annotated[Operand, "a", "float?"]
Int = Annotated[Operand, "a", "SymInt?"]
ArrayOrFloat = Annotated[Operand, "r", "Tensor?", "float?"]
ArrayOrInt = Annotated[Operand, "a", "Tensor?", "SymInt?"]
Out = Annotated[Operand, "a"]

_OPTIONS: dict[object, tuple[type, str]] = {
    bool: (bool, "bool"),
    int: (int, "int"),
    int | None: (int, "int?"),
    str: (str, "str"),
    str | None: (str, "str?"),
}
_LIBRARY = torch.library.Library("mlac", "DEF")  # type: ignore[no-untyped-call]


class _Parameter(NamedTuple):
    name: str
    kind: str
    schema: tuple[str, ...]
    option: type | None = None

    def wrap(self, position: int, value: Any) -> Any:
        operand = Operand(self.name, position, value)
        if self.option is None:
            return operand
        if self.option is bool or (value is None and self.schema[0].endswith("?")):
            return bool(value) if self.option is bool else None
        if not isinstance(value, self.option):
            raise operand.refuse(
                f"be {'an int' if self.option is int else 'a str'}", type(value).__name__
            )
        return self.option(value)


def _is_group(hint: object) -> bool:
    """A NamedTuple stands for its fields, which callers pass one by one."""
    return hasattr(hint, "_fields")


def _get_hints(owner: Any) -> dict[str, Any]:
    hints = typing.get_type_hints(owner, include_extras=True)
    return {name: hints[name] for name in inspect.signature(owner).parameters}


def _list_parameters(owner: Any, prefix: str = "") -> Iterator[_Parameter]:
    for name, hint in _get_hints(owner).items():
        if _is_group(hint):
            yield from _list_parameters(hint, f"{name}.")
        elif hint in _OPTIONS:
            yield _Parameter(prefix + name, "o", (_OPTIONS[hint][1],), _OPTIONS[hint][0])
        else:
            yield _Parameter(prefix + name, hint.__metadata__[0], hint.__metadata__[1:])


def _apply(owner: Any, values: Iterator[Any]) -> Any:
    hints = _get_hints(owner).values()
    return owner(*[_apply(hint, values) if _is_group(hint) else next(values) for hint in hints])


def entry(spell: Callable[..., Kernel]) -> Dispatcher:
    """The entry point takes the arguments by position and then a workspace, and returns a tuple."""
    parameters = list(_list_parameters(spell))

    def choose(arguments: Sequence[Any]) -> Kernel:
        pairs = enumerate(zip(parameters, arguments, strict=True))
        kernel: Kernel = _apply(spell, (p.wrap(i, value) for i, (p, value) in pairs))
        return kernel

    kinds = "".join(parameter.kind for parameter in parameters)
    dispatch = make_dispatcher(kinds, lambda *arguments: choose(arguments).load())
    trace = _define_op(spell.__name__.lstrip("_"), parameters, choose, dispatch)
    is_compiling = torch.compiler.is_compiling

    def call(*arguments: Any) -> tuple[Tensor, ...]:
        return trace(*arguments) if is_compiling() else dispatch(*arguments)

    return call


def _define_op(
    name: str,
    parameters: Sequence[_Parameter],
    choose: Callable[[Sequence[Any]], Kernel],
    dispatch: Dispatcher,
) -> Dispatcher:
    """Returns a function that calls it as the entry point is called.

    The op allocates its results and workspace, as a compiled graph expects. A parameter of two
    types is two of the op's.
    """
    declared = [
        f"{kind.format(f'a{i}')} {parameter.name.replace('.', '_')}{'_number' if j else ''}"
        for i, parameter in enumerate(parameters)
        for j, kind in enumerate(parameter.schema)
    ]
    counts = tuple(len(parameter.schema) for parameter in parameters)
    returns = 0 in counts

    def merge(values: Sequence[Any]) -> list[Any]:
        rest = iter(values)
        groups = ([next(rest) for _ in range(count)] for count in counts)
        return [next((value for value in group if value is not None), None) for group in groups]

    def run(*values: Any) -> list[Tensor] | None:
        return list(dispatch(*merge(values), None)) or None

    def infer(*values: Any) -> list[Tensor] | None:
        device = next(value.device for value in values if isinstance(value, Tensor))
        return [_make_empty(result, device) for result in choose(merge(values)).results] or None

    schema = f"({', '.join(declared)}) -> {'Tensor[]' if returns else '()'}"
    torch.library.define(f"mlac::{name}", schema, lib=_LIBRARY, tags=torch.Tag.needs_exact_strides)
    torch.library.impl(f"mlac::{name}", "default", run, lib=_LIBRARY)
    torch.library.impl(f"mlac::{name}", "Autograd", torch.library.fallthrough_kernel, lib=_LIBRARY)
    torch.library.register_fake(f"mlac::{name}", infer, lib=_LIBRARY)
    op = getattr(torch.ops.mlac, name).default

    def trace(*arguments: Any) -> tuple[Tensor, ...]:
        values, outs = [], []
        for count, value in zip(counts, arguments[:-1], strict=True):
            if count == 0:
                outs.append(value)
            elif count == 1:
                values.append(value)
            else:
                values += [value, None] if isinstance(value, Tensor) else [None, value]
        results = list(op(*values) or ())
        for i, out in enumerate(outs[: len(results)]):
            if out is not None:
                if out.shape != results[i].shape or out.itemsize != results[i].itemsize:
                    raise ArgumentError("'out' must have the result's shape and type")
                results[i] = out.copy_(results[i].view(out.dtype))
        return tuple(results)

    return trace


def _make_empty(result: Result, device: torch.device) -> Tensor:
    """With the strides that the dispatcher gives it."""
    strides = torch.empty(tuple(result.shape), device="meta").stride()
    shape, own_strides = (result.given.to_own_axes(sizes, 1) for sizes in (result.shape, strides))
    return torch.empty_strided(shape, own_strides, dtype=result.dtype, device=device)
