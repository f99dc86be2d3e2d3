"""Runs mla-compile, and keeps its bundles on disk for other processes."""

import contextlib
import fcntl
import hashlib
import json
import os
import re
import shutil
import signal
import stat
import subprocess
import warnings
from pathlib import Path
from typing import NamedTuple

from mlac import _environment, _runtime
from mlac.errors import BundleError, CompileError, Error, NotFoundError


class StockKernel(NamedTuple):
    """A program that mla-compile writes itself."""

    name: str


def get_bundle(
    source: str | Path | StockKernel, code: _runtime.Code, settings: _environment.Settings
) -> _runtime.Bundle:
    """Compiles a program's text or file, unless the cache has it."""
    compiler = _environment.locate("bin/mla-compile")
    if not compiler.exists():
        raise NotFoundError(_environment.describe_missing(compiler))

    assembler = _find_ptxas() if code.kind == "cubin" else []
    if code.kind == "cubin" and not assembler:
        code = code._replace(kind="ptx")
    options = code.list_options()
    if settings.schedule:
        options.append(f"--schedule={settings.schedule}")
    if settings.batch_invariant:
        options.append("--batch-invariant")
    if isinstance(source, StockKernel):
        options.append(f"--kernel={source.name}")
        source = ""

    try:
        text = source.encode() if isinstance(source, str) else source.read_bytes()
        inputs = [text, *(path.read_bytes() for path in settings.presets)]
    except OSError as error:
        raise CompileError(f"{error.filename}: {error.strerror}") from None
    key = [
        options,
        [_runtime.fingerprint(tool) for tool in (compiler, *assembler)],
        [hashlib.sha256(content).hexdigest() for content in inputs],
    ]
    name = hashlib.sha256(json.dumps(key).encode()).hexdigest()

    command = [str(compiler), *options, *(f"--presets={path}" for path in settings.presets)]
    command.append("-" if isinstance(source, str) else str(source))
    try:
        entry = _open_directory() / f"{name}.mlab"
        return _read(entry) or _build(entry, command, text)
    except OSError as error:
        raise Error(f"cannot use the compile cache, which MLAC_CACHE_DIR moves: {error}") from None


def _find_ptxas() -> list[Path]:
    """The one that mla-compile will run, if any."""
    homes = filter(None, (os.environ.get("CUDA_HOME"), "/usr/local/cuda"))
    folders = [*os.get_exec_path(), *(f"{home}/bin" for home in homes)]
    found = shutil.which(os.environ.get("MLAC_PTXAS") or "ptxas", path=os.pathsep.join(folders))
    return [Path(found)] if found else []


def _open_directory() -> Path:
    """Entries are machine code, so each user has a folder that no other can touch."""
    root = os.environ.get("MLAC_CACHE_DIR") or Path(
        os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "mlac"
    )
    directory = Path(root, f"user-{os.geteuid()}").absolute()
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    status = directory.lstat()
    if status.st_uid != os.geteuid() or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        raise PermissionError(f"{directory} must be a folder of this user that no other can write")
    return directory


def _read(entry: Path) -> _runtime.Bundle | None:
    """None if the entry is absent or damaged."""
    with contextlib.suppress(BundleError):
        if entry.exists():
            return _runtime.open_bundle(entry)
    return None


def _build(entry: Path, command: list[str], text: bytes) -> _runtime.Bundle:
    if not _environment.may_compile():
        raise NotFoundError("the program is not in the compile cache, and MLAC_JIT is 0")
    # The lock only saves work: the compiler replaces its output atomically.
    with entry.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            if bundle := _read(entry):
                return bundle
            _run([*command, "-o", str(entry)], text)
        finally:
            # Closing would not unlock while a forked child holds the file.
            fcntl.flock(lock, fcntl.LOCK_UN)
    return _runtime.open_bundle(entry)


def _run(command: list[str], text: bytes) -> None:
    try:
        process = subprocess.run(command, input=text, capture_output=True, check=False)
    except OSError as error:
        raise CompileError(f"cannot run {command[0]}: {error.strerror}") from None
    diagnostics = process.stderr.decode(errors="replace").strip()
    if process.returncode < 0:
        cause = signal.strsignal(-process.returncode)
        raise CompileError(f"mla-compile ended on a signal: {cause}\n{diagnostics}".strip())
    if process.returncode > 0:
        raise CompileError(diagnostics)
    for remark in re.findall(r"^\S.*?: remark: (.*)", diagnostics, re.MULTILINE):
        warnings.warn(remark, stacklevel=1)
