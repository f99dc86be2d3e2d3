"""Runs mla-compile, and keeps its bundles on disk for other processes."""

import hashlib
import json
import os
import re
import signal
import stat
import subprocess
import warnings
from pathlib import Path
from typing import NamedTuple

from mlac import _digests, _environment, _eviction, _ptxas, _runtime
from mlac.errors import CompileError, Error, NotFoundError


class StockKernel(NamedTuple):
    """A program that mla-compile writes itself."""

    name: str


def find_compiler() -> Path:
    compiler = _environment.locate("bin/mla-compile")
    if not compiler.exists():
        raise NotFoundError(_environment.describe_missing(compiler))
    return compiler


def get_bundle(
    source: str | Path | StockKernel, code: _runtime.Code, settings: _environment.Settings
) -> _runtime.Bundle:
    """Compiles a program's text or file, unless the cache has it."""
    compiler = find_compiler()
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
    command = [str(compiler), *options, *(f"--presets={path}" for path in settings.presets)]
    command.append("-" if isinstance(source, str) else str(source))
    try:
        folder = _open_directory()
        key = [options, [hashlib.sha256(content).hexdigest() for content in inputs]]
        key.append([_digests.get_digest(compiler, folder)])
        if code.kind == "cubin" and (ptxas := _ptxas.find()):
            # It may be a script that runs another, so its version counts too.
            key.append([_digests.get_digest(ptxas, folder), str(_ptxas.get_version())])
        entry = folder / f"{hashlib.sha256(json.dumps(key).encode()).hexdigest()}.mlab"
        return _read(entry) or _build(entry, command, text)
    except OSError as error:
        raise Error(f"cannot use the compile cache, which MLAC_CACHE_DIR moves: {error}") from None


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
    """None if the entry is absent, damaged, or evicted meanwhile."""
    _eviction.mark_used(entry)
    try:
        return _runtime.open_bundle(entry)
    except Error:
        return None


def _build(entry: Path, command: list[str], text: bytes) -> _runtime.Bundle:
    if not _environment.may_compile():
        raise NotFoundError("the program is not in the compile cache, and MLAC_JIT is 0")
    limit = _eviction.read_limit()
    with _eviction.lock(entry):
        if bundle := _read(entry):
            return bundle
        # The compiler replaces its output atomically, so readers need no lock.
        run([*command, "-o", str(entry)], text)
        _eviction.evict(entry.parent, limit)
        return _runtime.open_bundle(entry)


def run(command: list[str], text: bytes = b"") -> None:
    # The compiler must run the ptxas that is in the key.
    variables = os.environ | {"MLAC_PTXAS": str(_ptxas.find() or "")}
    try:
        process = subprocess.run(
            command, input=text, env=variables, capture_output=True, check=False
        )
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
