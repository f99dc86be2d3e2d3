"""A function as an op of torch.ops.mlac: what compilers, tracers and dispatch modes see.

Its `out` overload takes the caller's results and workspace as arguments that it mutates, so the
runtime checks them as in an eager call.
"""

import contextlib
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn, Protocol

import torch
from torch import Tensor
from torch._compile import _disable_dynamo

from mlac import _tensors
from mlac._launcher import Result
from mlac._parameter import WORKSPACE, Parameter
from mlac.errors import ArgumentError, Error

_LIBRARY = torch.library.Library("mlac", "DEF")  # type: ignore[no-untyped-call]


def untraced(function: Callable[..., Any]) -> Callable[..., Any]:
    """Dynamo breaks its graph at a call of the result, and compiles nothing inside it."""

    # Unlike torch.compiler.disable, this imports Dynamo only when it is called.
    @_disable_dynamo
    def call(*arguments: Any) -> Any:
        return function(*arguments)

    return call


is_tracing: Callable[[], bool] = torch.jit.is_tracing  # type: ignore[attr-defined]


class Implementation(Protocol):
    """The arguments are one for each parameter, of which the last is the workspace."""

    parameters: Sequence[Parameter]
    launch_if_plain: Callable[..., tuple[Tensor, ...] | None]

    def launch(self, arguments: Sequence[Any]) -> tuple[Tensor, ...]: ...

    def infer(self, arguments: Sequence[Any]) -> list[Result]: ...


class Op:
    def __init__(self, name: str, implementation: Implementation) -> None:
        self._parameters = parameters = tuple(implementation.parameters)
        self._buffers = tuple(i for i, p in enumerate(parameters) if p.is_result or p is WORKSPACE)
        self._allocating = _Overload(name, "default", implementation, omitted=self._buffers)
        self._mutating = _Overload(name, "out", implementation, omitted=())

    def takes(self, arguments: Sequence[Any]) -> bool:
        for parameter, value in zip(self._parameters, arguments, strict=True):
            is_size = isinstance(value, Tensor) and parameter.kind != "o" and is_tracing()
            if not (is_size or parameter.takes(value)):
                return False
        return True

    def call(self, arguments: Sequence[Any]) -> tuple[Tensor, ...]:
        has_buffers = any(arguments[i] is not None for i in self._buffers)
        return (self._mutating if has_buffers else self._allocating).call(arguments)


class _Overload:
    """Returns the results that it allocates, and an empty tensor for each that it is given.

    An operand that may be a number is two of its arguments: a tensor and a number. If it must be
    a number, the tensor is for torch.jit.trace, whose sizes are tensors.
    """

    def __init__(
        self, op: str, overload: str, implementation: Implementation, omitted: Sequence[int]
    ) -> None:
        self._implementation = implementation
        self._parameters = parameters = tuple(implementation.parameters)
        self._results = tuple(i for i, parameter in enumerate(parameters) if parameter.is_result)
        declared = [[] if i in omitted else _declare(i, p) for i, p in enumerate(parameters)]
        self._counts = tuple(map(len, declared))

        name = f"{op}.{overload}".removesuffix(".default")
        arguments = ", ".join(argument for group in declared for argument in group)
        results = ", ".join("Tensor" for _ in self._results)
        library: Any = _LIBRARY
        library.define(f"{name}({arguments}) -> ({results})", tags=[torch.Tag.needs_exact_strides])
        library.impl(name, untraced(self._run), "CompositeExplicitAutograd")
        library.impl(name, untraced(self._run_without_gradients), "Autograd", with_keyset=True)
        library.impl(name, _refuse_vmap, "FuncTorchBatched")
        # PyTorch's own handling of these would copy a whole cache, and lose a write.
        for key in ("Negative", "Conjugate", "ZeroTensor"):
            library.impl(name, torch.library.fallthrough_kernel, key)
        torch.library.register_fake(f"mlac::{name}", self._run_fake, lib=_LIBRARY)
        self._op = getattr(getattr(torch.ops.mlac, op), overload)

    def call(self, arguments: Sequence[Any]) -> tuple[Tensor, ...]:
        values: list[Any] = []
        for parameter, count, value in zip(self._parameters, self._counts, arguments, strict=True):
            if count == 2:
                values += [value, None] if isinstance(value, Tensor) else [None, value]
            elif count == 1:
                values.append(bool(value) if parameter.scalar == "bool" else value)
        returned = self._op(*values)
        results = [returned] if len(self._results) == 1 else returned or []
        pairs = zip(self._results, results, strict=True)
        return tuple(result if arguments[i] is None else arguments[i] for i, result in pairs)

    def _to_arguments(self, values: Sequence[Any]) -> list[Any]:
        arguments, rest = [], iter(values)
        for parameter, count in zip(self._parameters, self._counts, strict=True):
            value = next(rest) if count else None
            if count == 2:
                number = next(rest)
                if value is None:
                    value = number
                elif not parameter.takes_tensor:
                    value = value.item()
            arguments.append(value)
        return arguments

    def _to_returned(self, arguments: Sequence[Any], results: Sequence[Tensor]) -> Any:
        returned = tuple(
            results[n] if n < len(results) and arguments[i] is None else results[0].new_empty(0)
            for n, i in enumerate(self._results)
        )
        return returned[0] if len(returned) == 1 else returned or None

    def _list_tensors(self, arguments: Sequence[Any]) -> list[tuple[Parameter, Tensor]]:
        pairs = zip(self._parameters, arguments, strict=True)
        return [(parameter, value) for parameter, value in pairs if isinstance(value, Tensor)]

    def _run(self, *values: Any) -> Any:
        arguments = self._to_arguments(values)
        results = self._implementation.launch_if_plain(*arguments)
        if results is None:
            for parameter, tensor in self._list_tensors(arguments):
                _tensors.check_materialized(parameter.name, tensor)
            results = self._implementation.launch(arguments)
        return self._to_returned(arguments, results)

    def _run_without_gradients(self, keys: torch.DispatchKeySet, *values: Any) -> Any:
        arguments = self._to_arguments(values)
        # A compiled graph's calls come this way, and a second dispatch would double their cost.
        if (results := self._implementation.launch_if_plain(*arguments)) is not None:
            return self._to_returned(arguments, results)
        with _passing_through_dynamo():
            for parameter, tensor in self._list_tensors(arguments):
                if _tensors.needs_gradient(tensor) and (
                    parameter.is_written or not self._only_chooses(arguments)
                ):
                    raise _tensors.refuse_gradient(parameter.name)
        with torch._C._AutoDispatchBelowAutograd():
            return self._op.redispatch(keys & torch._C._after_autograd_keyset, *values)

    def _only_chooses(self, arguments: Sequence[Any]) -> bool:
        """Whether all that it writes is indices, through which no gradient passes."""
        stores = any(p.is_written and not p.is_result for p in self._parameters[:-1])
        results = self._implementation.infer(arguments)
        return not stores and all(result.dtype == torch.int32 for result in results)

    def _run_fake(self, *values: Any) -> Any:
        arguments = self._to_arguments(values)
        tensors = self._list_tensors(arguments)
        device = tensors[0][1].device
        with _passing_through_dynamo():
            for parameter, tensor in tensors:
                _tensors.check_materialized(parameter.name, tensor)
                if tensor.device != device:
                    raise ArgumentError(
                        f"'{parameter.name}' must be on {device}, found {tensor.device}"
                    )
            _check_distinct(tensors)
            results = [result.make_fake(device) for result in self._implementation.infer(arguments)]
        return self._to_returned(arguments, results)


def _declare(position: int, parameter: Parameter) -> list[str]:
    # A program's names may repeat, or be keywords.
    name = f"{re.sub('[^A-Za-z]', '_', parameter.name)}_{position}"
    if parameter.kind == "o":
        return [f"{parameter.scalar} {name}"]
    tensor = f"Tensor(a{position}!)? {name}" if parameter.is_written else f"Tensor? {name}"
    return [tensor, f"{parameter.scalar} {name}_number"] if parameter.scalar else [tensor]


def _check_distinct(tensors: Sequence[tuple[Parameter, Tensor]]) -> None:
    """A compiler may give the op a copy of what it writes, and hide this from the runtime."""
    for (written, left), (other, right) in itertools.permutations(tensors, 2):
        if written.is_written and left is right and left.numel() > 0:
            raise ArgumentError(f"'{written.name}' is written, so must not overlap '{other.name}'")


def _refuse_vmap(*values: Any) -> NoReturn:
    raise Error("mlac's functions do not run under vmap; give the tensors an axis of requests")


@contextlib.contextmanager
def _passing_through_dynamo() -> Iterator[None]:
    """Dynamo replaces an op's exception with one of its own, unless it is an `Unsupported`.

    For that it runs the call eagerly or, if the graph must be whole, lets the exception through.
    """
    try:
        yield
    except Error as error:
        if torch._guards.CompileContext.try_get() is None:
            raise
        from torch._dynamo.exc import Unsupported  # Slow to import, but loaded by now.

        raise type(type(error).__name__, (Unsupported, type(error)), {})(str(error)) from None
