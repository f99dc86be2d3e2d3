"""Compiles 10 and 100 copies of a function, and fails if each of the 100 costs much more."""

import os
import subprocess
import sys
from pathlib import Path

source, target = Path(sys.argv[1]).read_text(), sys.argv[2]


def measure(count):
    """CPU seconds, which depend little on the machine's load, and peak KiB."""
    text = "".join(source.replace("@attend", f"@attend{index}") for index in range(count))
    command = ["mla-compile", "-", f"--target={target}", "--ptx", "-o", os.devnull]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as compiler:
        compiler.stdin.write(text.encode())
        compiler.stdin.close()
        _, status, usage = os.wait4(compiler.pid, 0)
    assert status == 0
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss


(few_seconds, few_kib), (many_seconds, many_kib) = measure(10), measure(100)
print(f"{few_seconds:.1f} s and {few_kib} KiB, then {many_seconds:.1f} s and {many_kib} KiB")
# Linear growth gives 10, quadratic 100; the rest is room for noise.
assert many_seconds < 15 * few_seconds
assert many_kib < 10 * few_kib
