"""What real models' queries and caches have, as the traits of `mla-run --data`."""

from dice import Dice

CHANCES = {"sinks": 0.2, "outliers": 0.2, "positive": 0.2, "nan-queries": 0.12, "nan-keys": 0.15}

# Where `nan-keys` spoils keys and values: see lib/Harness/RandomRows.cpp.
NAN_PERIOD, NAN_KEY_ROW, NAN_VALUE_ROW = 517, 17, 29


def draw_traits(dice: Dice) -> list[str]:
    return [trait for trait, chance in CHANCES.items() if dice.chance(chance)]
