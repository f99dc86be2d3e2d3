"""Deletes each channel op of a placed kernel in turn, and says what the check finds."""

import re
import subprocess
import sys
from collections import Counter

lines = sys.stdin.readlines()
caught = Counter()
for number, line in enumerate(lines):
    signal = re.search(r"mla_tile\.(acquire|commit|wait|release) %(\S+)\.channel", line)
    if not signal:
        continue
    mutant = "".join(lines[:number] + lines[number + 1 :])
    done = subprocess.run(
        ["mla-opt", "--mla-verify-sync"], input=mutant, capture_output=True, text=True
    )
    if done.returncode == 0:
        print("harmless:", *signal.groups())
    elif re.search("deadlock|in a race|before it is written|after it is overwritten", done.stderr):
        caught[signal[1]] += 1
    else:
        sys.exit(f"deleting line {number + 1} gave another error:\n{done.stderr}")
print("caught:", *(f"{count} {op}" for op, count in sorted(caught.items())))
