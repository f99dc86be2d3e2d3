"""follow.py PAGE LANGUAGE... runs the page's blocks of those languages, in the current folder.

An `mlir` block is saved under the name that precedes it. A `text` block is an excerpt of what
the block before it prints: `...` is a cut, and indents and the numbers in names are free.
"""

import re
import subprocess
import sys
from pathlib import Path

INTERPRETERS = {"sh": ["sh", "-ec"], "python": [sys.executable, "-c"]}


def normalise(text):
    text = re.sub(r"(%|%arg|#offsets|#threads)\d+", r"\1", text)
    return [line.strip() for line in text.splitlines()]


def check(excerpt, output):
    """Lines with no cut between them must be neighbours."""
    rest = "\n".join(["", *normalise(output), ""])
    for run in re.split(r"^\s*\.\.\.\n", excerpt, flags=re.MULTILINE):
        pattern = re.escape("\n".join(normalise(run))).replace(re.escape("..."), ".*")
        found = re.search(f"\n{pattern}(?=\n)", rest)
        if not found:
            sys.exit(f"This is no longer printed, or not in this order:\n{run}")
        rest = rest[found.end() :]


page, *languages = sys.argv[1:]
output = None
blocks = r"(?:`(\S+)`:\n\n)?^```(\w+)\n(.*?)^```"
for name, language, body in re.findall(blocks, Path(page).read_text(), re.DOTALL | re.MULTILINE):
    if language == "mlir":
        Path(name).write_text(body)
    elif language in languages:
        print("Running", body.splitlines()[0], flush=True)
        output = subprocess.check_output([*INTERPRETERS[language], body], text=True)
    elif language == "text" and output is not None:
        check(body, output)
        print("Found", body.splitlines()[0])
    else:
        output = None
