"""What the environment decides: where the binaries are, and how to compile."""

import os
from pathlib import Path
from typing import NamedTuple

from mlac.errors import Error


class Settings(NamedTuple):
    """The variables that choose a function's code. An empty one counts as unset."""

    target: str | None
    schedule: str | None
    presets: tuple[Path, ...]
    bundles: tuple[Path, ...]
    batch_invariant: bool

    @staticmethod
    def read() -> "Settings":
        return Settings(
            os.environ.get("MLAC_TARGET") or None,
            os.environ.get("MLAC_SCHEDULE") or None,
            _split(os.environ.get("MLAC_PRESETS", "")),
            _split(os.environ.get("MLAC_BUNDLE", "")),
            _read_switch("MLAC_BATCH_INVARIANT", "0"),
        )


def _split(paths: str) -> tuple[Path, ...]:
    return tuple(Path(path).absolute() for path in paths.split(os.pathsep) if path)


def _read_switch(name: str, default: str) -> bool:
    value = os.environ.get(name) or default
    if value not in ("0", "1"):
        raise Error(f"{name} must be 0 or 1, found {value!r}")
    return value == "1"


def may_compile() -> bool:
    return _read_switch("MLAC_JIT", "1")


def locate(binary: str) -> Path:
    """The package keeps its binaries in bin/ and lib/, as a build directory does."""
    return Path(os.environ.get("MLAC_BUILD_DIR") or Path(__file__).parent, binary).absolute()


def find(binary: str) -> Path:
    """Like `locate`, for a file that must exist."""
    path = locate(binary)
    if not path.exists():
        raise Error(describe_missing(path))
    return path


def describe_missing(binary: Path) -> str:
    return (
        f"{binary} does not exist: install mlac with pip, or build it and set "
        "MLAC_BUILD_DIR to the build directory"
    )
