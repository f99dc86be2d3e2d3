"""What a run found, and its JSON file."""

import dataclasses
import json
import typing
from dataclasses import dataclass, field
from pathlib import Path
from types import UnionType
from typing import Any, Literal

from mlac.errors import Error

_FORMAT = 1


@dataclass
class Outcome:
    """Of one provider on one case."""

    status: Literal["right", "wrong", "failed", "missing", "not run"] = "not run"
    remark: str = ""
    """Why it failed, or how its work differs from the case's."""
    us: float | None = None
    replays_us: list[float] = field(default_factory=list)
    error: float | None = None
    """None if it is not finite."""

    def __post_init__(self) -> None:
        if self.us is not None and not 1e-6 < self.us < 1e12:
            raise ValueError(f"{self.us} is no time in microseconds")

    @property
    def valid_us(self) -> float | None:
        """The time of a wrong result counts for nothing."""
        return self.us if self.status == "right" else None

    @property
    def is_bad(self) -> bool:
        return self.status in ("wrong", "failed")


@dataclass
class Overlap:
    queries: int
    union: float
    """Of that many neighbours' selections, as a multiple of one."""


@dataclass
class Case:
    name: str
    suite: str
    family: str
    shape: dict[str, Any]
    peer: str | None
    tenth: str | None = None
    """The name of the case that is a tenth of this one."""
    ours: Outcome = field(default_factory=Outcome)
    theirs: Outcome = field(default_factory=Outcome)
    overlap: Overlap | None = None

    @property
    def speedup(self) -> float | None:
        ours, theirs = self.ours.valid_us, self.theirs.valid_us
        return theirs / ours if ours and theirs else None


@dataclass
class Machine:
    device: str
    hardware: dict[str, str]
    versions: dict[str, str]
    missing: dict[str, str]
    """Why each absent peer is."""
    environment: dict[str, str]


@dataclass
class Run:
    machine: Machine
    date: str
    replays: int
    rest: float
    cases: list[Case]

    def save(self, path: Path) -> None:
        """Replaces the file whole, as the run may be killed at any time."""
        fields = {"format": _FORMAT, **dataclasses.asdict(self)}
        draft = path.with_name(f".{path.name}.part")
        draft.write_text(json.dumps(fields, indent=1, allow_nan=False) + "\n")
        draft.replace(path)

    @staticmethod
    def load(path: Path) -> "Run":
        try:
            fields = _convert(dict[str, Any], json.loads(path.read_bytes()), "the file")
            if (found := fields.pop("format", None)) != _FORMAT:
                raise ValueError(f"its format is {found!r}, not {_FORMAT}")
            run: Run = _convert(Run, fields, "the file")
        except (OverflowError, RecursionError, TypeError, ValueError) as error:
            raise Error(f"{path} is not a file that --json wrote: {error}") from None
        return run


def group(cases: list[Case], attribute: Literal["suite", "family"]) -> dict[str, list[Case]]:
    groups: dict[str, list[Case]] = {}
    for case in cases:
        groups.setdefault(getattr(case, attribute), []).append(case)
    return groups


def _convert(hint: Any, value: Any, name: str) -> Any:
    """JSON as the annotated type. Files come from other people, so each field is checked."""
    kind, parts = typing.get_origin(hint) or hint, typing.get_args(hint)
    if kind is UnionType:
        return None if value is None else _convert(parts[0], value, name)
    if kind is Any or (kind is Literal and value in parts):
        return value
    if kind is float and isinstance(value, int | float):
        return float(value)
    if kind in (str, int) and isinstance(value, kind):
        return value
    if kind is list and isinstance(value, list):
        return [_convert(parts[0], item, name) for item in value]
    if kind is dict and isinstance(value, dict):
        return {key: _convert(parts[1], item, key) for key, item in value.items()}
    if isinstance(kind, type) and dataclasses.is_dataclass(kind) and isinstance(value, dict):
        hints = typing.get_type_hints(kind)
        return kind(**{k: _convert(hints.get(k, Any), item, k) for k, item in value.items()})
    raise ValueError(f"{name} cannot be {value!r:.40}")
