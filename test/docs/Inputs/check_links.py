"""check_links.py PAGE... checks that each relative link's file and heading exist."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

CODE = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)
INLINE_CODE = re.compile(r"`[^`\n]*`")
HEADING = re.compile(r"^#+ (.*)", re.MULTILINE)
LINK = re.compile(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)")


def read_prose(page: Path) -> str:
    return CODE.sub("", page.read_text())


def list_anchors(page: Path) -> set[str]:
    """As GitHub makes them."""
    headings = HEADING.findall(read_prose(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def find_errors(page: Path) -> Iterator[str]:
    for path, anchor in LINK.findall(INLINE_CODE.sub("", read_prose(page))):
        target = page.parent / path if path else page
        if not target.exists():
            yield f"there is no {path}"
        elif anchor and anchor not in list_anchors(target):
            yield f"{target.name} has no heading #{anchor}"


if errors := [f"{page}: {error}" for page in sys.argv[1:] for error in find_errors(Path(page))]:
    sys.exit("\n".join(errors))
