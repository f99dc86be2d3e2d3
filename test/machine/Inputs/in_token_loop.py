"""Prints the opcodes that kernels have in their token loops, and fails on any spill.

in_token_loop.py PROGRAM OPTION...
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "warning:" not in done.stderr, done.stderr
    return done.stdout


def read_amd(path, chip):
    """Each kernel's instructions, as an address, an opcode, and where it branches to."""
    listing = run("llvm-objdump", "-d", f"--mcpu={chip}", path)
    for kernel in re.split(r"(?m)^[0-9a-f]+ <\w+>:$", listing)[1:]:
        code = []
        for opcode, operands, text in re.findall(r"\t(\S+)(.*?)// ([0-9A-F]+):", kernel):
            address, target = int(text, 16), None
            if re.match("s_c?branch", opcode):
                target = address + 4 + 4 * ((int(operands) + 32768) % 65536 - 32768)
            code.append((address, opcode, target))
        yield code


def read_nvidia(path):
    disassembler = Path(os.environ.get("MLAC_PTXAS", "ptxas")).with_name("nvdisasm")
    for kernel in re.split(r"(?m)^\.text\.\w+:$", run(disassembler, "-c", path))[1:]:
        lines = kernel.splitlines()
        labels = {line[:-1]: number for number, line in enumerate(lines) if line.endswith(":")}
        pattern = r"\*/\s+(?:@\S+ )?([A-Z][\w.]+)(?:.*`\((\S+)\))?"
        found = ((number, re.search(pattern, line)) for number, line in enumerate(lines))
        yield [(number, match[1], labels.get(match[2])) for number, match in found if match]


program, *options = sys.argv[1:]
chip = next(word for word in options if word.startswith("--target=")).partition("=")[2]
with tempfile.TemporaryDirectory() as folder:
    bundle, code_object = Path(folder, "bundle"), Path(folder, "code")
    report = run("mla-compile", program, *options, "--report", "-o", bundle)
    assert "note:" not in report, report
    data = bundle.read_bytes()
    code_object.write_bytes(data[data.index(b"\x7fELF") :])
    kernels = list(
        read_amd(code_object, chip) if chip.startswith("gfx") else read_nvidia(code_object)
    )

opcodes = set()
for code in kernels:
    # A branch to an earlier address closes a loop. One is over work items, and one over keys.
    loops = [(target, address) for address, _, target in code if target and target < address]
    opcodes |= {opcode for at, opcode, _ in code if sum(a <= at < b for a, b in loops) >= 2}
print("\n".join(sorted(opcodes)))
