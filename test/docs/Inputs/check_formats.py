"""check_formats.py LISTING FILE... compares the files' formats with mla-compile's listing."""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

DEFINITION = re.compile(r"^#(\w+) = (#mla\.format<.*?>\]>)", re.MULTILINE | re.DOTALL)
# | `name`, `other`, remarks | width | bytes, other's bytes |
TABLE_ROW = re.compile(r"^\| (`.*?) \| (\d+) \| ([\d, ]+) \|", re.MULTILINE)


def normalize(attribute: str) -> str:
    module = f"module attributes {{test.format = {attribute}}} {{}}"
    command = ["mla-opt", "--mlir-print-local-scope"]
    printed = subprocess.run(command, input=module, text=True, stdout=subprocess.PIPE, check=True)
    return printed.stdout.split("test.format = ")[1].split("} {")[0]


def find_errors(path: Path, listing: list[dict[str, Any]]) -> Iterator[str]:
    text = path.read_text()
    for alias, attribute in DEFINITION.findall(text):
        printed = normalize(attribute)
        names = [entry["name"] for entry in listing if entry["attribute"] == printed]
        if not names:
            yield f"#{alias} is no named format"
        # An example may call a format what it likes.
        elif path.suffix == ".md" and alias not in names:
            yield f"#{alias} differs from the format of that name"
    rows = {(entry["name"], entry["width"], sum(entry["planes"])) for entry in listing}
    for cell, width, sizes in TABLE_ROW.findall(text):
        for name, size in zip(re.findall(r"`(\w+)`", cell), sizes.split(", "), strict=True):
            if (name, int(width), int(size)) not in rows:
                yield f"{name} has no rows of {size} bytes at a width of {width}"


def main() -> None:
    listing, *paths = map(Path, sys.argv[1:])
    entries = json.loads(listing.read_text())
    if errors := [f"{path}: {error}" for path in paths for error in find_errors(path, entries)]:
        sys.exit("\n".join(errors))


if __name__ == "__main__":
    main()
