"""Runs a command for each combination of values, and fails if any run does.

sweep.py T=a,b H=1,2 -- command --target={T} --heads={H}
"""

import itertools
import subprocess
import sys

split = sys.argv.index("--")
axes = dict(axis.split("=") for axis in sys.argv[1:split])
faults = []
for values in itertools.product(*(axis.split(",") for axis in axes.values())):
    command = [
        word.format_map(dict(zip(axes, values, strict=True))) for word in sys.argv[split + 1 :]
    ]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    print(done.stdout, end="")
    if done.returncode:
        faults.append(" ".join(command))
sys.exit("\n".join(f"failed: {fault}" for fault in faults) or None)
