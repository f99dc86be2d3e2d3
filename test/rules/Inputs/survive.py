"""Simplifies the output of each pass of a pipeline, and then runs and checks it.

survive.py PROGRAM TARGET [OPTIONS OF mla-run...]
"""

import subprocess
import sys
from pathlib import Path

from one_by_one import list_passes, run

program, target, *options = sys.argv[1:]
text = Path(program).read_text()
for name, settings in list_passes(text, f"target={target}"):
    text = run(text, f"--{name}={settings}").stdout
    simplified = run(text, "--cse", "--canonicalize", "--cse").stdout
    command = ["mla-run", "-", f"--target={target}", f"--check={program}", *options]
    done = subprocess.run(command, input=simplified, capture_output=True, text=True)
    if done.returncode or "check passed" not in done.stdout:
        sys.exit(f"wrong after {name}:\n{done.stdout}{done.stderr}")
    print(f"right after {name}")
