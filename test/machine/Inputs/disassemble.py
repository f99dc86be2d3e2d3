"""Compiles a program of one function for a GPU, and prints its machine code.

disassemble.py PROGRAM CHIP
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

program, chip = sys.argv[1:]
nvdisasm = Path(os.environ.get("MLAC_PTXAS", "ptxas")).with_name("nvdisasm")
tool = ["llvm-objdump", "-d", f"--mcpu={chip}"] if chip.startswith("gfx") else [nvdisasm, "-c"]
with tempfile.TemporaryDirectory() as folder:
    file = Path(folder, "code")
    subprocess.run(["mla-compile", program, f"--target={chip}", "-o", file], check=True)
    data = file.read_bytes()
    file.write_bytes(data[data.index(b"\x7fELF") :])
    subprocess.run([*tool, file], check=True)
