"""Integer inputs: mostly ordinary, with the edge values that callers get wrong."""

from collections.abc import Sequence

from dice import Dice
from program import Program, Value

I32_MIN, I32_MAX = -(2**31), 2**31 - 1


def give_integers(
    dice: Dice, program: Program, name: str, shape: Sequence[int], values: Sequence[int]
) -> Value:
    """As i64, the ends of i32 become numbers that truncation would bring back into range."""
    if dice.chance(0.8):
        return program.given_tensor(name, shape, "i32", values)
    beyond = {I32_MIN: 1 - 2**32, I32_MAX: 2**32 + 1}
    return program.given_tensor(name, shape, "i64", [beyond.get(each, each) for each in values])


def draw_outside(dice: Dice, limit: int) -> int:
    return dice.pick([-1, -1, -1, -7, limit, limit + 3, 1 << 25, I32_MIN, I32_MAX])


def _index_row(dice: Dice, count: int, limit: int) -> list[int]:
    if limit == 0:
        return [draw_outside(dice, limit) for _ in range(count)]
    if dice.chance(0.25):
        # Consecutive rows are what a copy in boxes looks for.
        first = dice.between(0, limit - 1)
        row = [(first + step) % limit for step in range(count)]
    else:
        row = [dice.between(0, limit - 1) for _ in range(count)]
    cut = dice.between(0, count)
    invalid = dice.weighted(
        {
            (): 8,
            tuple(place for place in range(count) if dice.chance(0.15)): 5,
            tuple(range(cut)): 2,
            tuple(range(cut, count)): 2,
            tuple(range(count)): 1,
        }
    )
    for place in invalid:
        row[place] = draw_outside(dice, limit)
    return row


def draw_indices(dice: Dice, rows: int, count: int, limit: int) -> list[int]:
    """`rows` rows of `count` entries, of which the valid ones are below `limit`."""
    return [index for _ in range(rows) for index in _index_row(dice, count, limit)]


def draw_lengths(dice: Dice, count: int, capacity: int) -> list[int]:
    def near_tile_end() -> int:
        return dice.between(0, capacity) // 32 * 32 + dice.between(-1, 1)

    def edge() -> int:
        return dice.pick(
            [
                0,
                0,
                -1,
                1,
                capacity,
                capacity + 9,
                near_tile_end(),
                near_tile_end(),
                I32_MAX,
                I32_MIN,
            ]
        )

    return [edge() if dice.chance(0.3) else dice.between(0, capacity) for _ in range(count)]


def _draw_rising_offsets(dice: Dice, requests: int, total: int) -> list[int]:
    """They may leave requests empty, fall short of `total` or pass it."""
    offsets = sorted([0, total, *(dice.between(0, total) for _ in range(requests - 1))])
    if requests > 1 and dice.chance(0.3):
        emptied = dice.between(1, requests - 1)
        offsets[emptied] = offsets[emptied - 1]
    if dice.chance(0.1):
        offsets[0] = dice.between(0, offsets[1])
    if dice.chance(0.2):
        offsets[-1] = dice.pick([offsets[-2], dice.between(offsets[-2], total), total + 5, I32_MAX])
    return offsets


def draw_offsets(dice: Dice, requests: int, total: int) -> list[int]:
    """Some decrease: at one place, or since they are padded."""
    offsets = _draw_rising_offsets(dice, requests, total)
    if dice.chance(0.1):
        used = dice.between(1, requests)
        offsets[used:] = [dice.pick([0, -1])] * (requests + 1 - used)
    if dice.chance(0.15):
        offsets[dice.between(0, requests)] = dice.pick([-3, 0, total, I32_MIN, I32_MAX])
    return offsets


def draw_position(dice: Dice, end: int) -> int:
    return dice.pick([-(2**30), 2**30]) if dice.chance(0.05) else dice.between(-9, end + 9)
