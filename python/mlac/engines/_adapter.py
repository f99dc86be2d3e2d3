"""Replaces an engine's functions as their modules are imported, or says why it cannot."""

import functools
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from mlac.engines._import_hook import Callback, ImportHook
from mlac.errors import Error

Function = TypeVar("Function", bound=Callable[..., Any])


class Adapter:
    """The replacements for one release of the engine that is imported as `package`."""

    def __init__(self, package: str, release: str):
        self.package = package
        self.release = release
        self.replacements: dict[str, dict[str, Callable[..., Any]]] = {}

    def replaces(self, module: str, name: str) -> Callable[[Function], Function]:
        """Marks the replacement of a function, or of a "Class.method", with the same parameters.

        `module` is where the engine looks the name up when it calls it. After `from x import y`
        that is the importer, and not `x`.
        """

        def register(replacement: Function) -> Function:
            self.replacements.setdefault(module, {})[name] = replacement
            return replacement

        return register

    def install(self) -> None:
        if self._hook not in sys.meta_path:
            self._hook.install()

    @functools.cached_property
    def _hook(self) -> ImportHook:
        callbacks: dict[str, Callback] = {self.package: self._check_modules}
        return ImportHook(callbacks | dict.fromkeys(self.replacements, self._patch))

    def _check_modules(self, package: ModuleType) -> None:
        """A module that has moved is never imported, so nothing else would miss it."""
        for module in self.replacements:
            file = Path(*module.split(".")[1:]).with_suffix(".py")
            if not any((folder / file).is_file() for folder in map(Path, package.__path__)):
                raise self._mismatch(f"there is no module {module}")

    def _patch(self, module: ModuleType) -> None:
        replacements = self.replacements[module.__name__]
        for name, replacement in replacements.items():
            self._check_function(module, name, replacement)
        for name, replacement in replacements.items():
            *classes, attribute = name.split(".")
            owner = functools.reduce(getattr, classes, module)
            is_static = isinstance(inspect.getattr_static(owner, attribute), staticmethod)
            setattr(owner, attribute, staticmethod(replacement) if is_static else replacement)

    def _check_function(self, module: ModuleType, name: str, new: Callable[..., Any]) -> None:
        try:
            original: Any = functools.reduce(getattr, name.split("."), module)
        except AttributeError:
            raise self._mismatch(f"{module.__name__} has no {name}") from None
        if (found := _list_parameters(original)) != (expected := _list_parameters(new)):
            raise self._mismatch(f"{module.__name__}.{name} takes ({found}), and not ({expected})")

    def _mismatch(self, difference: str) -> Error:
        release = f"{self.package} {self.release}"
        return Error(f"mlac's adapter is for {release}; in the installed version, {difference}")


def _list_parameters(function: Callable[..., Any]) -> str:
    return ", ".join(inspect.signature(function).parameters)
