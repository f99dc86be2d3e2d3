"""NVIDIA's assembler, which mla-compile runs."""

import functools
import os
import re
import shutil
import subprocess
from pathlib import Path

from mlac._digests import Stamp


def find() -> Path | None:
    homes = filter(None, (os.environ.get("CUDA_HOME"), "/usr/local/cuda"))
    folders = [*os.get_exec_path(), *(f"{home}/bin" for home in homes)]
    found = shutil.which(os.environ.get("MLAC_PTXAS") or "ptxas", path=os.pathsep.join(folders))
    return Path(found) if found else None


def get_version() -> tuple[int, int]:
    """Of CUDA, or 0.0 if there is no ptxas that runs."""
    path = find()
    return _ask_version(Stamp.take(path)) if path else (0, 0)


@functools.cache
def _ask_version(ptxas: Stamp) -> tuple[int, int]:
    try:
        answer = subprocess.run([ptxas.path, "--version"], capture_output=True, check=False).stdout
    except OSError:
        return 0, 0
    release = re.search(rb"release (\d+)\.(\d+)", answer)
    return (int(release[1]), int(release[2])) if release else (0, 0)
