"""For `--under`: runs a draw with one duty of the kernels for groups of queries left out."""

import os
import re
import subprocess
import sys
from pathlib import Path

# An edit of the Tiles level.
EDITS = {
    # Each query takes its group's whole union for its own.
    "masks": (r"arith\.extui %\w+ : i16 to i32", "arith.constant -1 : i32"),
    # A group whose sums hold NaN does not run again query by query.
    "reruns": (r"(mla_tile\.atomic_rmw )_or( monotonic)", r"\1umin\2"),
}


def main() -> None:
    duty, mla_run, program, *flags = sys.argv[1:]
    lowering = [flag for flag in flags if re.match("--(target|schedule|presets)=", flag)]
    options = " ".join(flag.removeprefix("--") for flag in lowering)
    command = ["mla-opt", program, f"--mla-lower={options} to=tiles"]
    text = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    tiles = Path(program).with_name("tiles.mlir")
    tiles.write_text(re.sub(*EDITS[duty], text))
    kept = [flag for flag in flags if flag not in (*lowering, "--check")]
    os.execvp(mla_run, [mla_run, str(tiles), f"--check={program}", *kept])


if __name__ == "__main__":
    main()
