"""Draws a schedule: the default, a built-in preset by name, or a mutant of one."""

import re
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from dice import Dice
from mutations import mutate
from targets import Target

PRESET_FOLDER = Path(__file__).resolve().parents[2] / "presets"
MUTANT = "mutant"


@dataclass(frozen=True)
class Reader:
    """What the presets' conditions ask about an op."""

    purpose: str
    heads: int
    key_bytes: int
    value_width: int = 0
    encoded: bool = False
    own_values: bool = False
    runs: bool = True
    factors: str | None = None
    """The kind of `factors` that it could take."""
    may_group: bool = False
    """Whether its call would reach a schedule for groups of queries."""


@dataclass(frozen=True)
class Preset:
    name: str
    purpose: str
    needs: list[str]
    conditions: dict[str, int]
    schedule: str

    @property
    def is_grouped(self) -> bool:
        return "max_union" in self.schedule

    def define(self, name: str, schedule: str) -> str:
        """Under `name` and without conditions, so that it serves the whole op."""
        purpose = "" if self.purpose == "attention" else f" for {self.purpose}"
        header = f'// From "{self.name}".\nmla_tile.preset "{name}"{purpose}'
        needs = ", ".join(f'"{need}"' for need in self.needs)
        return f"{header} needs [{needs}] = {schedule}\n"

    def suits(self, reader: Reader, target: Target) -> bool:
        limit = self.conditions.get
        factors = re.search(r"factors = (\w+)", self.schedule)
        row_bytes = reader.key_bytes + 2 * reader.value_width * reader.own_values
        return (
            self.purpose == reader.purpose
            and all(need in target.features for need in self.needs)
            and limit("min_shared_bytes", 0) <= target.shared_kib * 1024
            and limit("min_value_width", 0) <= reader.value_width
            and limit("max_value_width", reader.value_width) >= reader.value_width
            and limit("max_key_bytes", reader.key_bytes) >= reader.key_bytes
            and limit("min_row_bytes", 0) <= row_bytes <= limit("max_row_bytes", row_bytes)
            and limit("encoded", 0) <= reader.encoded
            and limit("own_values", 0) <= reader.own_values
            and (not limit("runs") or (reader.runs and limit("encoded", 0) == reader.encoded))
            and (reader.may_group or not self.is_grouped)
            and (not factors or factors[1] == reader.factors)
            # Attention takes more heads in more tiles; index scores cannot.
            and (self.purpose == "attention" or limit("max_heads", reader.heads) >= reader.heads)
        )


def _expand(preset: Preset, each: str) -> list[Preset]:
    """The presets that the lists in `each` stand for; without any, `preset` alone."""
    lists = {key: values.split(",") for key, values in re.findall(r"(\w+) = \[(.*?)\]", each)}
    presets = []
    for values in zip(*lists.values(), strict=True):
        limits = dict(zip(lists, map(int, values), strict=True))
        sizes = "".join(
            f" {key} = {limits.pop(key)}," for key in ("heads", "queries", "tokens") if key in lists
        )
        schedule = f"<{sizes}{preset.schedule[1:]}"
        presets.append(replace(preset, conditions=preset.conditions | limits, schedule=schedule))
    return presets or [preset]


def _parse_presets(text: str) -> list[Preset]:
    aliases: dict[str, str] = {}
    presets = []
    for statement in re.split(r"\n(?=\S)", re.sub(r"//.*", "", text)):
        statement = " ".join(statement.split())
        statement = re.sub(r"#\w+\b(?!\.)", lambda use: aliases.get(use[0], use[0]), statement)
        if alias := re.fullmatch(r"(#\w+) = #mla_tile\.\w+(<.*)", statement):
            aliases[alias[1]] = alias[2]
        elif preset := re.fullmatch(
            r'mla_tile\.preset "(.+?)"(?: for (\w+))? needs \[(.*?)\]'
            r"(?: \{(.*?)\})?(?: each \{(.*?)\})? = (<.*)",
            statement,
        ):
            name, purpose, needs, conditions, each, schedule = preset.groups("")
            limits = {
                key: int(value or 1) for key, value in re.findall(r"(\w+)(?: = (\d+))?", conditions)
            }
            features = re.findall(r"\w+", needs)
            presets += _expand(
                Preset(name, purpose or "attention", features, limits, schedule), each
            )
        elif statement:
            raise ValueError(f"expected an alias or a preset, but found: {statement}")
    return presets


@cache
def _built_in_presets() -> list[Preset]:
    paths = sorted(PRESET_FOLDER.glob("*.mlir"))
    if not paths:
        raise FileNotFoundError(f"no presets in {PRESET_FOLDER}")
    return [preset for path in paths for preset in _parse_presets(path.read_text())]


@dataclass(frozen=True)
class Schedule:
    name: str | None = None
    presets_text: str | None = None


def draw_schedule(dice: Dice, reader: Reader, target: Target) -> Schedule:
    kind = dice.weighted({"default": 11, "named": 5, MUTANT: 4})
    suitable = [preset for preset in _built_in_presets() if preset.suits(reader, target)]
    if kind == "default" or not suitable:
        return Schedule()
    # Presets with `factors` or for groups serve few ops, so those ops take them when they can.
    grouped = [each for each in suitable if each.is_grouped]
    rare = [each for each in suitable if "factors" in each.schedule]
    preset = dice.pick(grouped if grouped and dice.chance(0.5) else rare or suitable)
    if kind == "named" and not grouped:
        return Schedule(preset.name)
    name, schedule = (MUTANT if kind == MUTANT else f"{preset.name}-copy"), preset.schedule
    for _ in range(dice.pick([1, 1, 2]) if kind == MUTANT else 0):
        schedule = mutate(dice, schedule)
    text = preset.define(name, schedule)
    if grouped and not preset.is_grouped:
        # A name with no preset for groups would turn the lists off.
        text += grouped[0].define(name, grouped[0].schedule)
    return Schedule(name, text)


def list_suitable(reader: Reader, target: Target) -> list[Schedule]:
    """Each preset alone, named with its place among all.

    Most that do not ask for `own_values` would refuse them.
    """
    named = {f"{each.name}-{place}": each for place, each in enumerate(_built_in_presets())}
    return [
        Schedule(name, preset.define(name, preset.schedule))
        for name, preset in named.items()
        if preset.suits(reader, target) and reader.own_values <= ("own_values" in preset.conditions)
    ]
