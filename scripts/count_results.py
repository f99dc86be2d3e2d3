"""Adds up JUnit reports, and ends with the line `N passed, N failed`."""

import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed"
    return "passed" if case.find("skipped") is None else "skipped"


def count(report: Path) -> Counter[str]:
    """A suite that left no readable report counts as one failure."""
    try:
        return Counter(map(outcome, ElementTree.parse(report).iter("testcase")))
    except (OSError, ElementTree.ParseError) as error:
        print(f"{report.stem}: no report: {error}")
        return Counter(failed=1)


def main(reports: list[Path]) -> int:
    total: Counter[str] = Counter()
    for report in reports:
        counts = count(report)
        print(f"{report.stem}:", ", ".join(f"{n} {what}" for what, n in counts.items()))
        total += counts
    print(f"{total['passed']} passed, {total['failed']} failed")
    return 1 if total["failed"] else 0


if __name__ == "__main__":
    sys.exit(main([Path(argument) for argument in sys.argv[1:]]))
