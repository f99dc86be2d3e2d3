#!python
"""The commands `mla-compile`, `mla-run` and `mla-tune`, which are one binary under three names.

This finds the package without importing it, since PyTorch is slow.
"""

import importlib.util
import os
import runpy
import sys
from pathlib import Path

name = Path(sys.argv[0]).name
package = importlib.util.find_spec("mlac")
if package is None or package.origin is None:
    sys.exit(f"{name}: error: the mlac package is not installed")
folder = Path(package.origin).parent
find_config = runpy.run_path(str(folder / "_hub.py"))["find_config"]

arguments = [name, *sys.argv[1:]]
try:
    for index, argument in enumerate(arguments[1:], 1):
        flag, equals, value = argument.partition("=")
        if arguments[index - 1] in ("--model", "-model"):
            arguments[index] = find_config(argument)
        elif equals and flag in ("--model", "-model"):
            arguments[index] = f"--model={find_config(value)}"
except FileNotFoundError as error:
    sys.exit(f"{name}: error: {error}")
os.execv(folder / "bin/mla-compile", arguments)
