"""A run in words: lines for the terminal, and Markdown tables."""

import re
from collections.abc import Iterable, Iterator
from statistics import geometric_mean

from mlac.bench._results import Case, Outcome, Overlap, Run, group
from mlac.bench._shapes import RaggedDecode

# Ten, and what two timings of one call may differ by.
_TENFOLD_LIMIT = 11
_NAMES = {"v32": "V3.2", "v4": "V4", "v41": "V4.1", "fp8": "FP8", "mxfp4": "MXFP4"}


def describe_setup(run: Run) -> list[str]:
    def join(facts: dict[str, str]) -> str:
        return ", ".join(f"{name} {value}" for name, value in facts.items())

    machine = run.machine
    return [
        f"On {machine.device} ({join(machine.hardware)}), {run.date}.",
        f"{join(machine.versions)}.",
        f"Each time is the median of {run.replays} replays, with rests of {run.rest:g} s.",
        *(f"{name} is {value}." for name, value in machine.environment.items()),
        *(f"{name} is missing: {reason}" for name, reason in machine.missing.items()),
    ]


def describe_case(case: Case) -> str:
    parts = [f"{case.name:44}", f"mlac {_describe_outcome(case.ours, ' us')}"]
    if case.peer:
        parts.append(f"{case.peer} {_describe_outcome(case.theirs, ' us')}")
    if case.speedup:
        parts.append(f"{case.speedup:.2f}x")
    if case.overlap:
        parts.append(f"union {_describe_overlap(case.overlap)}")
    return " | ".join(parts)


def summarize(run: Run) -> list[str]:
    lines: list[str] = []
    for suite, cases in group(run.cases, "suite").items():
        for family, members in group(cases, "family").items():
            lines += _describe_speedups(f"{suite}, {family}", members)
        # Its peer reads two to four times the bytes, which would flatter the mean.
        alike = [case for case in cases if case.family != RaggedDecode.family]
        lines += _describe_speedups(f"{suite}, all but ragged decode", alike)
        if growths := [(ratio, large.name) for _, large, ratio in _pair(cases) if ratio]:
            ratio, name = max(growths)
            verdict = "within" if ratio <= _TENFOLD_LIMIT else "OVER"
            lines.append(
                f"{suite}: ten times a size takes at most {ratio:.1f}x the time ({name}), "
                f"{verdict} the limit of {_TENFOLD_LIMIT}x"
            )
    for case in run.cases:
        for provider, outcome in (("mlac", case.ours), (case.peer, case.theirs)):
            if outcome.is_bad:
                lines.append(f"{case.name}: {provider} {_describe_outcome(outcome)}")
    if unfinished := sum(case.ours.status == "not run" for case in run.cases):
        lines.append(f"The run was cut short: {unfinished} of {len(run.cases)} cases were not run")
    return lines


def tabulate(run: Run) -> str:
    blocks = [_list(describe_setup(run)), "## Summary", _list(summarize(run))]
    for suite, cases in group(run.cases, "suite").items():
        blocks.append(f"## Suite {_escape(suite)}")
        pairs = list(_pair(cases))
        paired = {case.name for small, large, _ in pairs for case in (small, large)}
        single = [case for case in cases if case.name not in paired]
        for family, members in group(single, "family").items():
            blocks += [f"### {_escape(family)}", _table([_list_cells(case) for case in members])]
        if pairs:
            blocks += ["### Ten times a size", _table([_list_growth(*pair) for pair in pairs])]
    return "\n\n".join(blocks) + "\n"


def _pair(cases: list[Case]) -> Iterator[tuple[Case, Case, float | None]]:
    """Each case that has a tenfold one, that one, and the ratio of their times."""
    by_name = {case.name: case for case in cases}
    for large in cases:
        if large.tenth and (small := by_name.get(large.tenth)):
            short, long = small.ours.valid_us, large.ours.valid_us
            yield small, large, long / short if short and long else None


def _describe_speedups(title: str, cases: list[Case]) -> Iterator[str]:
    if points := sorted((case.speedup, case.name) for case in cases if case.speedup):
        mean = geometric_mean(speedup for speedup, _ in points)
        yield (
            f"{title}: geometric mean {mean:.2f}x over {len(points)} of {len(cases)} cases, "
            f"from {points[0][0]:.2f}x ({points[0][1]}) to {points[-1][0]:.2f}x"
        )


def _describe_outcome(outcome: Outcome, unit: str = "") -> str:
    if outcome.status == "wrong":
        return "WRONG" + ("" if outcome.error is None else f" (error {outcome.error:.1e})")
    remark = f" ({outcome.remark})" if outcome.remark else ""
    if us := outcome.valid_us:
        return f"{us:,.{1 if us < 100 else 0}f}{unit}{remark}"
    return outcome.status + remark


def _describe_overlap(overlap: Overlap) -> str:
    return f"{overlap.union:.2f} of {overlap.queries}"


def _describe_size(value: object) -> str:
    if value is None or isinstance(value, bool):
        return "yes" if value else ""
    if isinstance(value, int):
        return f"{value // 1024}K" if value > 4096 and value % 1024 == 0 else f"{value:,}"
    if isinstance(value, list | tuple):
        return " + ".join(map(_describe_size, value))
    return _NAMES.get(str(value), str(value))


def _list_cells(case: Case) -> dict[str, str]:
    cells = {key.replace("_", " ").capitalize(): _describe_size(v) for key, v in case.shape.items()}
    cells["Union"] = _describe_overlap(case.overlap) if case.overlap else ""
    cells["mlac, µs"] = _describe_outcome(case.ours)
    if case.peer:
        cells[f"{case.peer}, µs"] = _describe_outcome(case.theirs)
    cells["Speed-up"] = f"{case.speedup:.2f}" if case.speedup else ""
    error = case.ours.error
    cells["Error"] = "" if error is None else f"{error:.1e}" if error else "0"
    return cells


def _list_growth(small: Case, large: Case, ratio: float | None) -> dict[str, str]:
    grown = (
        f"{key}, {_describe_size(size)} to {_describe_size(large.shape.get(key))}"
        for key, size in small.shape.items()
        if size != large.shape.get(key)
    )
    return {
        "Case": small.name,
        "Grows": "; ".join(grown),
        "Before, µs": _describe_outcome(small.ours),
        "After, µs": _describe_outcome(large.ours),
        "Ratio": f"{ratio:.1f}" if ratio else "",
    }


def _table(rows: list[dict[str, str]]) -> str:
    """Without the columns that are empty throughout."""
    titles = dict.fromkeys(title for row in rows for title in row)
    columns = [title for title in titles if any(row.get(title) for row in rows)]
    lines = [columns, *([row.get(title, "") for title in columns] for row in rows)]
    header, *body = (f"| {' | '.join(map(_escape, line))} |" for line in lines)
    return "\n".join([header, "|---" * len(columns) + "|", *body])


def _list(lines: Iterable[str]) -> str:
    return "\n".join(f"- {_escape(line)}" for line in lines)


def make_printable(text: str) -> str:
    """Control characters would end a table's row, steer a terminal, or break XML."""
    return "".join(c if c.isprintable() else " " for c in text)


def _escape(text: str) -> str:
    return re.sub(r"[\\|<*`\[&]", r"\\\g<0>", make_printable(text))
