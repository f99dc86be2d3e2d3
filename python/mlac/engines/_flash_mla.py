"""A package `flash_mla` of mlac.compat's functions."""

import functools
import sys
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from types import ModuleType

import mlac
from mlac.errors import Error

_NAMES = ("FlashMLASchedMeta", "flash_mla_sparse_fwd", "flash_mla_with_kvcache", "get_mla_metadata")


def provide() -> None:
    package = _build_package()
    if sys.modules.setdefault("flash_mla", package) is not package:
        raise Error("'flash_mla' is already imported; call mlac.compat.install() before that")
    sys.modules["flash_mla.flash_mla_interface"] = package.flash_mla_interface


@functools.cache
def _build_package() -> ModuleType:
    functions = {name: getattr(mlac.compat, name) for name in _NAMES}
    interface = module_from_spec(ModuleSpec("flash_mla.flash_mla_interface", None))
    vars(interface).update(functions)
    package = module_from_spec(ModuleSpec("flash_mla", None, is_package=True))
    vars(package).update(functions, flash_mla_interface=interface)
    return package
