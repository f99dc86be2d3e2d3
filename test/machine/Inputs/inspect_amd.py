"""Compiles programs for an AMD chip, checks the machine code, and prints its opcodes."""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path


def run(*command):
    done = subprocess.run(command, capture_output=True, check=True)
    assert b"warning:" not in done.stderr, done.stderr
    return done.stdout


def list_launches(steps):
    for step in steps:
        yield from list_launches(step["repeat"]["steps"]) if "repeat" in step else [step["launch"]]


def check_kernel(listing, attends):
    """Returns the opcodes. A branch to an earlier address closes a loop."""
    code = [
        (int(address, 16), opcode, operands)
        for opcode, operands, address in re.findall(r"\t(\S+)(.*?)// ([0-9A-F]+):", listing)
    ]
    loops = [
        (address + 4 + 4 * (int(operands) - 65536), address)
        for address, opcode, operands in code
        if re.match("s_c?branch", opcode) and int(operands) >= 32768
    ]
    products = [address for address, opcode, _ in code if opcode.startswith("v_mfma")]
    assert bool(products) == attends
    # One loop is over work items, and one over keys.
    assert all(sum(start <= at < end for start, end in loops) >= 2 for at in products)
    opcodes = {opcode for _, opcode, _ in code}
    assert all(re.match("(v|s|ds|global)_", opcode) for opcode in opcodes), opcodes
    return opcodes


chip, lds, *rest = sys.argv[1:]
options = [word for word in rest if word.startswith("--")]
seen = set()
for program in rest[len(options) :]:
    with tempfile.NamedTemporaryFile() as file:
        report = run(
            "mla-compile", program, f"--target={chip}", *options, "--report", "-o", file.name
        )
        bundle = Path(file.name).read_bytes()
    assert b"note:" not in report, report
    helpers = {b"combine", b"unite", b"sort", b"compact"}
    attends = [row.split()[2] not in helpers for row in report.splitlines()[1:]]
    end = 24 + int.from_bytes(bundle[16:24], "little")
    (function,) = json.loads(bundle[24:end])["functions"]
    launches = list(list_launches(function["steps"]))
    assert all(launch["shared_bytes"] <= int(lds) for launch in launches)
    with tempfile.NamedTemporaryFile() as file:
        file.write(bundle[end:])
        file.flush()
        notes = run("llvm-readelf", "--notes", file.name).decode()
        listing = run("llvm-objdump", "-d", f"--mcpu={chip}", file.name).decode()
    assert set(re.findall(r"private_segment_fixed_size: (\d+)", notes)) == {"0"}
    kernels = re.split(r"(?m)^[0-9a-f]+ <\w+>:$", listing)[1:]
    assert len(kernels) == len(launches) == len(attends)
    seen.update(*map(check_kernel, kernels, attends))
print("\n".join(sorted(seen)))
