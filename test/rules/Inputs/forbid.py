"""Fails if a pattern occurs in the C++ under some folders, or if there is none."""

import re
import sys
from pathlib import Path

pattern, *folders = sys.argv[1:]
faults = []
for folder in folders:
    paths = sorted(path for path in Path(folder).rglob("*") if path.suffix in (".cpp", ".h"))
    if not paths:
        faults.append(f"{folder} holds no C++")
    faults += [
        f"{path}:{number}: {line}"
        for path in paths
        for number, line in enumerate(path.read_text().splitlines(), 1)
        if re.search(pattern, line)
    ]
sys.exit("\n".join(faults) or None)
