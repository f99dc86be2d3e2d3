"""What the environment decides: where the binaries are, and how to compile."""

import ctypes
import os
from pathlib import Path
from typing import NamedTuple

from mlac.errors import Error

# These variables are read on every call, and os.environ is several times slower.
_getenv = ctypes.PyDLL(None).getenv
_getenv.restype = ctypes.c_char_p

Snapshot = tuple[bytes | None, ...]


def take_snapshot() -> Snapshot:
    """The variables that choose a function's code, cheaply."""
    return (
        _getenv(b"MLAC_TARGET"),
        _getenv(b"MLAC_SCHEDULE"),
        _getenv(b"MLAC_PRESETS"),
        _getenv(b"MLAC_BUNDLE"),
        _getenv(b"MLAC_BATCH_INVARIANT"),
    )


class Settings(NamedTuple):
    """A snapshot, decoded. An empty variable counts as unset."""

    target: str | None
    schedule: str | None
    presets: tuple[Path, ...]
    bundles: tuple[Path, ...]
    batch_invariant: bool

    @staticmethod
    def decode(snapshot: Snapshot) -> "Settings":
        target, schedule, presets, bundles, invariant = (os.fsdecode(v or b"") for v in snapshot)
        return Settings(
            target or None,
            schedule or None,
            _split(presets),
            _split(bundles),
            _parse_switch("MLAC_BATCH_INVARIANT", invariant or "0"),
        )


def _split(paths: str) -> tuple[Path, ...]:
    return tuple(Path(path).absolute() for path in paths.split(os.pathsep) if path)


def _parse_switch(name: str, value: str) -> bool:
    if value not in ("0", "1"):
        raise Error(f"{name} must be 0 or 1, found {value!r}")
    return value == "1"


def may_compile() -> bool:
    return _parse_switch("MLAC_JIT", os.environ.get("MLAC_JIT") or "1")


def locate(binary: str) -> Path:
    """The package keeps its binaries in bin/ and lib/, as a build directory does."""
    return Path(os.environ.get("MLAC_BUILD_DIR") or Path(__file__).parent, binary).absolute()


def describe_missing(binary: Path) -> str:
    return (
        f"{binary} does not exist: install mlac with pip, or build it and set "
        "MLAC_BUILD_DIR to the build directory"
    )
