#!python
"""The `mla-compile` command. It finds the package without importing it, since PyTorch is slow."""

import importlib.util
import os
import sys
from pathlib import Path

package = importlib.util.find_spec("mlac")
if package is None or package.origin is None:
    sys.exit("mla-compile: error: the mlac package is not installed")
os.execv(Path(package.origin).parent / "bin/mla-compile", ["mla-compile", *sys.argv[1:]])
