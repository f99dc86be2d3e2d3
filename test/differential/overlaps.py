"""Indices as a prompt has them: neighbouring queries choose mostly the same keys."""

from collections.abc import Iterator, Sequence, Set
from itertools import count, islice

from dice import Dice
from edges import draw_outside

Selections = Iterator[list[int]]


def _sample(dice: Dice, pool: Sequence[int], size: int) -> list[int]:
    chosen: dict[int, None] = {}
    while len(chosen) < size:
        chosen[dice.pick(pool)] = None
    return list(chosen)


def _drift(dice: Dice, pool: Sequence[int], size: int, rate: float) -> Selections:
    """Each query trades about `rate` of the last one's keys for others."""
    chosen = _sample(dice, pool, size)
    while True:
        yield chosen.copy()
        for _ in range(int(size * rate + dice.fraction())):
            if (other := dice.pick(pool)) not in chosen:
                chosen[dice.between(0, size - 1)] = other


def _slide(pool: Sequence[int], size: int, first: int) -> Selections:
    """A window that ends at each query. From the pool's start it is as a prompt's first chunk."""
    for query in count(first):
        end = query % len(pool) + 1
        yield list(pool[max(end - size, 0) : end])


def _alternate(dice: Dice, pool: Sequence[int], size: int, close: Selections) -> Selections:
    stretch = dice.pick([2, 4, 5, 8, 8, 16, 16])
    while True:
        yield from islice(close, stretch)
        yield from (_sample(dice, pool, size) for _ in range(stretch))


def _draw_selections(dice: Dice, pool: Sequence[int], slots: int) -> Selections:
    size = min(slots, len(pool))
    close = _drift(dice, pool, size, dice.pick([0, 0.01, 0.03, 0.03, 0.08, 0.08, 0.2, 0.5]))
    kinds = {
        "drift": lambda: close,
        "alternating": lambda: _alternate(dice, pool, size, close),
        "window": lambda: _slide(pool, size, dice.between(0, len(pool))),
        "first chunk": lambda: _slide(pool, size, 0),
    }
    return kinds[dice.weighted({"drift": 5, "alternating": 3, "window": 1, "first chunk": 1})]()


def _draw_head(dice: Dice, slots: int, limit: int, spoiled: Set[int]) -> Selections:
    """Few queries choose an index in `spoiled`, so that their neighbours must stay finite."""
    if not spoiled or 2 * len(spoiled) > limit:
        pool: Sequence[int] = range(limit)
        spoiled = set()
    else:
        pool = [index for index in range(limit) if index not in spoiled]
    rare = sorted(spoiled)
    order = dice.weighted({"ascending": 3, "descending": 1, "shuffled": 3})
    # A repeat keeps its whole group apart, so most queries have none.
    repeats, tails, holes, empty = (dice.pick([0, 0, most]) for most in (0.06, 0.5, 0.1, 0.1))
    for chosen in _draw_selections(dice, pool, slots):
        if rare and dice.chance(0.15):
            chosen[dice.between(0, len(chosen) - 1)] = dice.pick(rare)
        if dice.chance(repeats):
            chosen[dice.between(0, len(chosen) - 1)] = dice.pick(chosen)
        row = (
            dice.shuffled(chosen)
            if order == "shuffled"
            else sorted(chosen, reverse=order == "descending")
        )
        if dice.chance(tails):
            del row[dice.between(len(row) // 2, len(row)) :]
        if dice.chance(empty):
            row.clear()
        if holes:
            row = [draw_outside(dice, limit) if dice.chance(holes) else index for index in row]
        yield row + [-1] * (slots - len(row))


def draw_overlapping(
    dice: Dice, queries: int, slots: int, limit: int, spoiled: Sequence[Set[int]]
) -> list[int]:
    """[queries, KV heads, slots]. `spoiled` has each KV head's indices that may hold NaN."""
    heads = [_draw_head(dice, slots, limit, own) for own in spoiled]
    return [index for _ in range(queries) for head in heads for index in next(head)]
