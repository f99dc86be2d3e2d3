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
        self._wrappers: set[Callable[..., Any]] = set()

    def replaces(self, module: str, name: str) -> Callable[[Function], Function]:
        """Marks the replacement of a function, or of a "Class.method", with the same parameters.

        `module` is where the engine looks the name up when it calls it. After `from x import y`
        that is the importer, and not `x`.
        """

        def register(replacement: Function) -> Function:
            self.replacements.setdefault(module, {})[name] = replacement
            return replacement

        return register

    def wraps(self, module: str, name: str) -> Callable[[Function], Function]:
        """As `replaces`, for a function of which mlac does a part.

        The wrapper takes the original first, and names only the keywords that it needs.
        """

        def register(wrapper: Function) -> Function:
            self._wrappers.add(wrapper)
            return self.replaces(module, name)(wrapper)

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
            original = inspect.getattr_static(owner, attribute)
            if replacement in self._wrappers:
                replacement = functools.partial(replacement, original)
            elif isinstance(original, staticmethod):
                replacement = staticmethod(replacement)
            setattr(owner, attribute, replacement)

    def _check_function(self, module: ModuleType, name: str, new: Callable[..., Any]) -> None:
        try:
            original: Any = functools.reduce(getattr, name.split("."), module)
        except AttributeError:
            raise self._mismatch(f"{module.__name__} has no {name}") from None
        path, found = f"{module.__name__}.{name}", list(inspect.signature(original).parameters)
        if new in self._wrappers:
            for keyword in inspect.getfullargspec(new).kwonlyargs:
                if keyword not in found:
                    raise self._mismatch(f"{path} takes no {keyword}")
        elif found != (expected := list(inspect.signature(new).parameters)):
            raise self._mismatch(
                f"{path} takes ({', '.join(found)}), and not ({', '.join(expected)})"
            )

    def _mismatch(self, difference: str) -> Error:
        release = f"{self.package} {self.release}"
        return Error(f"mlac's adapter is for {release}; in the installed version, {difference}")
