"""Keeps the compile cache within its size, while other processes use it."""

import contextlib
import fcntl
import os
import time
from collections.abc import Iterator
from pathlib import Path

from mlac.errors import Error

_DEFAULT_LIMIT = 2**30


def read_limit() -> int:
    value = os.environ.get("MLAC_CACHE_BYTES") or str(_DEFAULT_LIMIT)
    if not value.isdecimal():
        raise Error(f"MLAC_CACHE_BYTES must be a number of bytes, found {value!r}")
    return int(value)


def mark_used(entry: Path) -> None:
    """Sets the access time, which many mounts do not. A read-only cache needs none."""
    with contextlib.suppress(OSError):
        os.utime(entry, ns=(time.time_ns(), entry.stat().st_mtime_ns))


@contextlib.contextmanager
def lock(entry: Path, *, wait: bool = True) -> Iterator[None]:
    """Keeps others from building or evicting `entry`. Without `wait`, raises BlockingIOError."""
    path = entry.with_suffix(".lock")
    while True:
        with path.open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
            # Each holder removes the file, so one that was waited for is no longer the lock.
            if not _is_named(file.fileno(), path):
                continue
            try:
                yield
            finally:
                path.unlink(missing_ok=True)
                # Closing would not unlock while a forked child holds the file.
                fcntl.flock(file, fcntl.LOCK_UN)
            return


def _is_named(descriptor: int, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), path.stat())
    except FileNotFoundError:
        return False


def evict(folder: Path, limit: int) -> None:
    """Removes the least recently used files that are not locked, until the rest fit."""
    files = []
    for path in list(folder.iterdir()):
        with contextlib.suppress(BlockingIOError, FileNotFoundError):
            if path.suffix in (".mlab", ".digest"):
                status = path.stat()
                files.append((status.st_atime_ns, status.st_size, path))
            elif path.suffix == ".lock":
                # If it can be taken, its process was killed. Releasing it removes it.
                with lock(path, wait=False):
                    pass
    excess = sum(size for _, size, _ in files) - limit
    # A digest is small and saves much, so those go last.
    for _, size, path in sorted(files, key=lambda file: (file[2].suffix == ".digest", file[0])):
        if excess <= 0:
            return
        with contextlib.suppress(BlockingIOError), lock(path, wait=False):
            path.unlink(missing_ok=True)
            excess -= size
