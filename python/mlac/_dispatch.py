"""Takes a call to its launch: straight there if it is plain, and else through PyTorch's op."""

import threading
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import torch
from torch import Tensor

from mlac import _arrays, _runtime
from mlac._launcher import Launcher, Result
from mlac._op import Op, is_tracing
from mlac._parameter import WORKSPACE, Parameter
from mlac._workspace import Workspace, check_is_tensor, workspace_size
from mlac.errors import ArgumentError

_DEFINING = threading.Lock()


class Dispatcher:
    """A call has an argument for each parameter, and then a workspace.

    `prepare` and `infer` take those without the workspace. `prepare` runs once for each kind of
    call; python/native/Module.cpp says what sets kinds apart. `infer` launches nothing, and
    describes the results for tensors that may be fake.
    """

    def __init__(
        self,
        name: str,
        parameters: Sequence[Parameter],
        prepare: Callable[..., Launcher],
        infer: Callable[..., list[Result]],
    ) -> None:
        self.parameters: Sequence[Parameter] = (*parameters, WORKSPACE)
        self._name, self._prepare, self._infer = name, prepare, infer
        self._op: Op | None = None
        # Both return None for arguments that they do not take.
        self.launch_if_plain: Callable[..., tuple[Tensor, ...] | None]
        self.launch_if_plain, self._launch = _runtime.get_extension().make_dispatcher(
            "".join(parameter.kind for parameter in parameters), prepare
        )

    def get_op(self) -> Op:
        with _DEFINING:
            if self._op is None:
                self._op = Op(self._name, self)
            return self._op

    def call(self, *arguments: Any) -> tuple[Tensor, ...]:
        results = self.launch_if_plain(*arguments)
        return self.call_indirectly(*arguments) if results is None else results

    def call_indirectly(self, *arguments: Any) -> tuple[Tensor, ...]:
        *given, workspace = arguments
        pairs = zip(self.parameters[:-1], given, strict=True)
        operands = [_arrays.adopt(parameter, value) for parameter, value in pairs]
        if any(new is not old for new, old in zip(operands, given, strict=True)):
            return self.call(*operands, workspace)
        op = self.get_op()
        if not op.takes([*operands, None]):
            self._refuse(operands)
        if callable(workspace):
            workspace = check_is_tensor(workspace(workspace_size(self._ask, operands)))
        return op.call([*operands, workspace if workspace is None else check_is_tensor(workspace)])

    def launch(self, arguments: Sequence[Any]) -> tuple[Tensor, ...]:
        results: tuple[Tensor, ...] | None = self._launch(*arguments)
        if results is None:
            self._refuse(arguments[:-1])
        return results

    def infer(self, arguments: Sequence[Any]) -> list[Result]:
        return self._infer(*arguments[:-1])

    def _ask(self, operands: Sequence[Any], workspace: Workspace) -> None:
        """Goes as far as the launch asks for its workspace."""
        tensors = (operand for operand in operands if isinstance(operand, Tensor))
        if is_tracing() or not all(map(_has_memory, tensors)):
            raise ArgumentError(
                "the size of 'workspace' is unknown while tracing, and for fake or meta tensors"
            )
        self.launch([*operands, workspace])

    def _refuse(self, operands: Sequence[Any]) -> NoReturn:
        self._prepare(*operands)  # It names what is wrong, if it can.
        for parameter, value in zip(self.parameters, operands, strict=False):
            if not parameter.takes(value):
                raise ArgumentError(f"'{parameter.name}' cannot be a {type(value).__name__}")
        raise ArgumentError("each argument must be a number that fits, or a tensor with storage")


def _has_memory(tensor: Tensor) -> bool:
    return not tensor.is_meta and not torch._C._dispatch_keys(tensor).has(torch.DispatchKey.Python)
