"""Lowers the output of each pass of a pipeline, and expects what one whole run gives.

resume.py PROGRAM TARGET [SCHEDULE]
"""

import re
import sys
from pathlib import Path

from one_by_one import list_passes, run

program, target, *schedule = sys.argv[1:]
options = " ".join([f"target={target}", *(f"schedule={name}" for name in schedule)])
text = Path(program).read_text()
whole = run(text, f"--mla-lower={options}").stdout
assert re.search(r"llvm\.func @mlac_", whole)
for name, settings in list_passes(text, options):
    text = run(text, f"--{name}={settings}").stdout
    if run(text, f"--mla-lower={options}").stdout != whole:
        sys.exit(f"the pipeline gives another result if it resumes after {name}")
    print(f"after {name}")
