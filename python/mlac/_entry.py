"""Makes an entry point of a function that spells a kernel: a quick eager call, and a PyTorch op.

The function's annotations say what each parameter is. It runs once for each kind of call, so it
may look at types, ranks, options and the width of `Rows`, and at sizes only to shape its results.
"""

import inspect
import typing
from collections.abc import Callable, Iterator
from typing import Annotated, Any

import torch
from torch import Tensor

from mlac._dispatch import Dispatcher
from mlac._kernel import Kernel
from mlac._op import untraced
from mlac._operand import Operand
from mlac._parameter import Parameter

Array = Annotated[Operand, Parameter()]
Rows = Annotated[Operand, Parameter(kind="r")]
WrittenRows = Annotated[Operand, Parameter(kind="r", is_written=True)]
Float = Annotated[Operand, Parameter(takes_tensor=False, scalar="float?")]
Int = Annotated[Operand, Parameter(takes_tensor=False, scalar="SymInt?")]
ArrayOrFloat = Annotated[Operand, Parameter(kind="r", scalar="float?")]
ArrayOrInt = Annotated[Operand, Parameter(scalar="SymInt?")]
Out = Annotated[Operand, Parameter(is_written=True, is_result=True)]
"""One for each result that callers use, in the kernel's order."""

# Their types in the op's schema.
_OPTIONS: dict[object, str] = {
    bool: "bool",
    bool | None: "bool?",
    int: "int",
    int | None: "int?",
    str: "str",
    str | None: "str?",
}


def _wrap(parameter: Parameter, position: int, value: Any) -> Any:
    """As the function that spells a kernel takes it."""
    operand = Operand(parameter.name, position, value)
    if parameter.kind != "o":
        return operand
    assert parameter.scalar is not None
    expected = parameter.scalar.rstrip("?")
    if not parameter.takes(value):
        article = "an" if expected == "int" else "a"
        raise operand.refuse(f"be {article} {expected}", type(value).__name__)
    if value is None and parameter.scalar != "bool":
        return None
    return {"bool": bool, "int": int, "str": str}[expected](value)


def _is_group(hint: object) -> bool:
    """A NamedTuple stands for its fields, which callers pass one by one.

    They are known as `name.field`, or just as `field` if the name starts with an underscore.
    """
    return hasattr(hint, "_fields")


def _get_hints(owner: Any) -> dict[str, Any]:
    hints = typing.get_type_hints(owner, include_extras=True)
    return {name: hints[name] for name in inspect.signature(owner).parameters}


def _list_parameters(owner: Any, prefix: str = "") -> Iterator[Parameter]:
    for name, hint in _get_hints(owner).items():
        if _is_group(hint):
            yield from _list_parameters(hint, "" if name.startswith("_") else f"{name}.")
        elif hint in _OPTIONS:
            yield Parameter(prefix + name, "o", takes_tensor=False, scalar=_OPTIONS[hint])
        else:
            yield hint.__metadata__[0]._replace(name=prefix + name)


def _apply(owner: Any, values: Iterator[Any]) -> Any:
    hints = _get_hints(owner).values()
    return owner(*[_apply(hint, values) if _is_group(hint) else next(values) for hint in hints])


def entry(spell: Callable[..., Kernel]) -> Callable[..., tuple[Tensor, ...]]:
    """The entry point takes the arguments by position and then a workspace, and returns a tuple."""
    parameters = list(_list_parameters(spell))

    def choose(*arguments: Any) -> Kernel:
        pairs = enumerate(zip(parameters, arguments, strict=True))
        kernel: Kernel = _apply(spell, (_wrap(p, i, value) for i, (p, value) in pairs))
        return kernel

    dispatcher = Dispatcher(
        spell.__name__.lstrip("_"),
        parameters,
        prepare=lambda *arguments: choose(*arguments).load(),
        infer=lambda *arguments: choose(*arguments).results,
    )
    op, call_outside_graph = dispatcher.get_op(), untraced(dispatcher.call)
    launch_if_plain, is_compiling = dispatcher.launch_if_plain, torch.compiler.is_dynamo_compiling

    def call(*arguments: Any) -> tuple[Tensor, ...]:
        if is_compiling():
            return op.call(arguments) if op.takes(arguments) else call_outside_graph(*arguments)
        results = launch_if_plain(*arguments)
        return dispatcher.call_indirectly(*arguments) if results is None else results

    return call
