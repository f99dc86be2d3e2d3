"""Runs a pipeline's passes one by one through text, and prints their names."""

import re
import subprocess
import sys
from pathlib import Path


def run(text, *flags):
    done = subprocess.run(["mla-opt", *flags], input=text, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"mla-opt {' '.join(flags)} failed:\n{done.stderr}")
    return done


def list_passes(text, options):
    """The name and the settings of each pass of `--mla-lower=options`."""
    dump = run(text, f"--mla-lower={options}", "--dump-pass-pipeline").stderr
    return re.findall(r"(mla-[a-z-]+)(?:\{(.*?)\}(?=,|$))?", dump, re.MULTILINE)


if __name__ == "__main__":
    text, options = Path(sys.argv[1]).read_text(), sys.argv[2]
    whole = run(text, f"--mla-lower={options}").stdout
    for name, settings in list_passes(text, options):
        text = run(text, f"--{name}={settings}").stdout
        print(f"--{name}")
    if text != whole:
        sys.exit("the passes, run alone, give another result than the pipeline")
