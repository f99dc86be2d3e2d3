"""A stock kernel that is spelled out for a call. docs/models.md has the grammar of its name."""

import shlex
import warnings
from ctypes import c_void_p

import torch
from torch import Tensor

from mlac import _cache, _runtime
from mlac._environment import Settings
from mlac._launcher import Launcher, Result
from mlac._operand import Operand
from mlac.errors import NotFoundError

_OUTDATED = (
    "its kernels are of bundle format 1, which can lose NaN and choose hidden keys; "
    "compile it again"
)
# The arguments that may be int32 or int64.
_INTEGERS = {"indices", "table", "lengths", "offsets", "offset", "query_offsets", "starts", "ends"}


class Kernel:
    def __init__(self, family: str, **options: str | int | None) -> None:
        self._family = family
        self._options: dict[str, str] = {}
        self._arguments: dict[str, Operand] = {}
        self.results: list[Result] = []
        self.set(**options)

    def set(self, prefix: str = "", /, **options: str | int | None) -> None:
        """True is a flag, and False or None is no option."""
        for key, value in options.items():
            if value is not None and value is not False:
                self._options[prefix + key] = "" if value is True else f"={value}"

    def bind(self, prefix: str = "", /, **arguments: Operand) -> None:
        self._arguments |= {prefix + name: operand for name, operand in arguments.items()}

    def offer(self, prefix: str = "", /, **arguments: Operand) -> None:
        """Arguments that may be absent, each with an option of its name."""
        for name, operand in arguments.items():
            if operand:
                is_wide = getattr(operand.value, "dtype", None) == torch.int64
                self.set(prefix, **{name: "i64" if is_wide and name in _INTEGERS else True})
                self.bind(prefix, **{name: operand})

    def offer_either(self, prefix: str = "", /, **arguments: Operand) -> None:
        """Those that may also be numbers."""
        self.offer(prefix, **arguments)
        for name, operand in arguments.items():
            if operand and not isinstance(operand.value, Tensor):
                self.set(prefix, **{name: "number"})

    def load(self) -> Launcher:
        """On the device of the first argument that was bound."""
        settings = Settings.read()
        self.set(batch_invariant=self._family == "attention" and settings.batch_invariant)
        options = (key + value for key, value in sorted(self._options.items()))
        device = next(iter(self._arguments.values())).tensor.device
        handle = _find_code(".".join([self._family, *options]), device, settings)
        arguments = [self._arguments[a.name.decode()] for a in _runtime.list_operands(handle)[0]]
        return Launcher(handle, device, arguments, self.results)


def _migrate(name: str, bundle: _runtime.Bundle) -> str:
    """The kernel's name in `bundle`. In format 1, every top-k keeps what is hidden."""
    return name.replace(".keep_hidden", "") if bundle.version == 1 else name


def _find_code(name: str, device: torch.device, settings: Settings) -> c_void_p:
    """From the first prebuilt bundle that has it, or else from the compiler."""
    # The simulator is slow, so it stands in for the CPU only on request.
    target = settings.target or ("cpu" if device.type == "cpu" else None)
    misses = []
    for path in settings.bundles:
        bundle = _runtime.open_bundle(path)
        try:
            if (own := _migrate(name, bundle)) in bundle.list_functions():
                handle = bundle.load(own, device, target)
                if bundle.version == 1:
                    warnings.warn(f"{path}: {_OUTDATED}", stacklevel=1)
                return handle
            misses.append(f"{path} does not have it")
        except NotFoundError as error:
            misses.append(f"{path}: {error}")
    code = _runtime.choose_code(device, target)
    try:
        return _cache.get_bundle(_cache.StockKernel(name), code, settings).load(name, device, None)
    except NotFoundError as error:
        reasons = "".join(f"\n  {reason}" for reason in (*misses, error))
        command = shlex.join(["mla-compile", "--kernel", name, *code.list_options()])
        raise NotFoundError(
            f"no code for '{name}' on {device}:{reasons}\n"
            f"Give that --kernel to the command that builds your bundle, or run\n"
            f"  {command} -o more.mlab\nand add more.mlab to MLAC_BUNDLE."
        ) from None
