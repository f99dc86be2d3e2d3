"""Calls back when a module has been imported, before its importer sees it."""

import sys
from collections.abc import Callable, Mapping, Sequence
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import ModuleType

Callback = Callable[[ModuleType], None]


class ImportHook(MetaPathFinder):
    def __init__(self, callbacks: Mapping[str, Callback]):
        self._callbacks = callbacks

    def install(self) -> None:
        """Calls back at once for the modules that are already imported."""
        for name, callback in self._callbacks.items():
            if name in sys.modules:
                callback(sys.modules[name])
        sys.meta_path.insert(0, self)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self._callbacks:
            return None
        others = (finder for finder in sys.meta_path if not isinstance(finder, ImportHook))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is not None and spec.origin is not None:
            spec.loader = _CallingLoader(name, spec.origin, self._callbacks[name])
        return spec


class _CallingLoader(SourceFileLoader):
    def __init__(self, name: str, path: str, callback: Callback):
        super().__init__(name, path)
        self._callback = callback

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        self._callback(module)
