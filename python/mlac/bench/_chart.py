"""Draws a run's speed-ups as SVG: a row for each family, and a dot for each case."""

import math
from collections.abc import Callable, Iterator, Sequence
from html import escape
from statistics import geometric_mean

from mlac.bench._results import Case, Run, group
from mlac.bench._text import make_printable
from mlac.errors import Error

# There is no background, so each colour has to show on both white and near-black.
_INK, _WIN, _LOSS, _WRONG = "#737d89", "#2f81f7", "#d1700f", "#e5484d"
_WIDTH, _LEFT, _RIGHT, _TOP, _ROW = 760, 180, 680, 56, 40
_FINE_TICKS = (0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.1, 1.25, 1.5, 1.75, 2, 2.5, 3, 4)
_TICK_GAP = 36
_RING_NOTE = "A ring: the peer has no such kernel, so its heads are padded or its cache is bf16."

Scale = Callable[[float], float]


def draw(run: Run) -> str:
    speedups = [case.speedup for case in run.cases if case.speedup]
    if not speedups:
        raise Error("there is nothing to chart: no case has a right result from mlac and a peer")
    families = {
        family: cases
        for family, cases in group(run.cases, "family").items()
        if any(case.speedup or case.ours.is_bad for case in cases)
    }
    low, high = min(0.8, *speedups) / 1.04, max(1.25, *speedups) * 1.04

    def place(speedup: float) -> float:
        """Logarithmic, so that half the speed looks as far from 1 as twice the speed."""
        return _LEFT + (_RIGHT - _LEFT) * math.log(speedup / low) / math.log(high / low)

    bottom = _TOP + _ROW * len(families)
    title = f"mlac's speed-up on {run.machine.device}"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {bottom + 48}" '
        f'width="{_WIDTH}" height="{bottom + 48}" role="img" font-family="sans-serif">',
        f"<title>{_escape(title)}</title>",
        _text(8, 20, title, size=15),
        _text(8, 40, "A dot is a case. Left of 1x, mlac is slower.", size=12),
        _text(_WIDTH - 8, 40, "Geometric mean", size=12, anchor="end"),
        *_draw_axis(place, bottom),
    ]
    if any(case.speedup and case.theirs.remark for case in run.cases):
        parts.append(_text(8, bottom + 40, _RING_NOTE, size=12))
    for row, (family, cases) in enumerate(families.items()):
        parts += _draw_family(family, cases, place, _TOP + _ROW * (row + 0.5))
    return "\n".join([*parts, "</svg>\n"])


def _draw_axis(place: Scale, bottom: float) -> Iterator[str]:
    taken: list[float] = []
    # The roundest numbers get the first claim to room.
    for tick in (*(2.0**power for power in sorted(range(-12, 13), key=abs)), *_FINE_TICKS):
        x = place(tick)
        if _LEFT <= x <= _RIGHT and all(abs(x - other) >= _TICK_GAP for other in taken):
            taken.append(x)
            yield (
                f'<line x1="{x:.1f}" y1="{_TOP}" x2="{x:.1f}" y2="{bottom}" stroke="{_INK}" '
                f'stroke-opacity="{1 if tick == 1 else 0.25}"/>'
            )
            yield _text(x, bottom + 18, f"{tick:.4g}x", size=12, anchor="middle")


def _draw_family(family: str, cases: Sequence[Case], place: Scale, y: float) -> Iterator[str]:
    yield _text(8, y - 2, family, size=14)
    if bad := sum(case.ours.is_bad for case in cases):
        yield _text(_WIDTH - 8, y + 16, f"{bad} wrong or failed", 11, "end", _WRONG)
    points = sorted((c.speedup, c.name, bool(c.theirs.remark)) for c in cases if c.speedup)
    if not points:
        return
    peers = " or ".join(sorted({case.peer for case in cases if case.peer}))
    yield _text(8, y + 13, f"against {peers}", size=11)
    for i, (speedup, name, is_ring) in enumerate(points):
        colour = _choose_colour(speedup)
        # Neighbours take turns at three heights, so as not to hide each other.
        yield (
            f'<circle cx="{place(speedup):.1f}" cy="{y + (0, -9, 9)[i % 3]:g}" r="3.5" '
            f'fill="{colour}" fill-opacity="{int(not is_ring)}" stroke="{colour}" '
            f'stroke-width="1.5"><title>{_escape(name)}: {speedup:.2f}x</title></circle>'
        )
    mean = geometric_mean(speedup for speedup, _, _ in points)
    yield _text(_WIDTH - 8, y + 3, f"{mean:.2f}x", 14, "end", _choose_colour(mean))


def _choose_colour(speedup: float) -> str:
    return _WIN if speedup >= 1 else _LOSS


def _text(x: float, y: float, text: str, size: int, anchor: str = "start", fill: str = _INK) -> str:
    return (
        f'<text x="{x:.1f}" y="{y:.1f}" font-size="{size}" text-anchor="{anchor}" fill="{fill}">'
        f"{_escape(text)}</text>"
    )


def _escape(text: str) -> str:
    return escape(make_printable(text), quote=False)
