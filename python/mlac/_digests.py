"""Digests of large files, which are remembered so that few processes read those."""

import contextlib
import functools
import hashlib
import re
import time
from pathlib import Path
from typing import NamedTuple

# A file could change again within one tick of its file system's clock, and keep its stamp.
_COARSEST_TICK_NS = 2 * 10**9


class Stamp(NamedTuple):
    """One version of a file. Any write moves its change time, which no program can set."""

    path: Path
    device: int
    inode: int
    size: int
    modified: int
    changed: int

    @staticmethod
    def take(path: Path) -> "Stamp":
        s = path.stat()
        return Stamp(path.absolute(), s.st_dev, s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns)


def get_digest(path: Path, folder: Path) -> str:
    """The SHA-256 of a file's contents. `folder` keeps it for other processes."""
    now, stamp = time.time_ns(), Stamp.take(path)
    return _recall(stamp, folder) if now - stamp.changed > _COARSEST_TICK_NS else _hash(path)


def _hash(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@functools.cache
def _recall(stamp: Stamp, folder: Path) -> str:
    memo = folder / f"{hashlib.sha256(repr(stamp).encode()).hexdigest()}.digest"
    with contextlib.suppress(OSError):
        if re.fullmatch("[0-9a-f]{64}", digest := memo.read_text(errors="replace")):
            return digest
    digest = _hash(stamp.path)
    # A cache that is only served from may be read-only.
    with contextlib.suppress(OSError):
        memo.write_text(digest)
    return digest
