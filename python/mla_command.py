#!python
"""The commands `mla-compile` and `mla-tune`, which are one binary under two names.

This finds the package without importing it, since PyTorch is slow.
"""

import importlib.util
import os
import sys
from pathlib import Path

name = Path(sys.argv[0]).name
package = importlib.util.find_spec("mlac")
if package is None or package.origin is None:
    sys.exit(f"{name}: error: the mlac package is not installed")
os.execv(Path(package.origin).parent / "bin/mla-compile", [name, *sys.argv[1:]])
