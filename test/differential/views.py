"""Draws the queries of a call, and the views that give them their rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate

from dice import Dice
from edges import draw_indices, draw_lengths, draw_offsets, draw_position, give_integers
from formats import ROW_ALIGNMENT, Format
from overlaps import draw_overlapping
from program import Program, Static, Value
from traits import NAN_KEY_ROW, NAN_PERIOD, NAN_VALUE_ROW

INTERLEAVED_PAGE_SIZE = 128
SHUFFLED_ROWS = 16
# A call is long, and may group its queries, with this many to a request, and more than this many
# keys for each processor, or four times that if no two share a tile: see Lists/PlanLists.cpp.
LONG_QUERIES, LONG_KEYS = 8, 4096
MAX_CACHE_ELEMENTS = 1 << 24


@dataclass(frozen=True)
class Queries:
    form: str
    requests: int
    shape: list[int]
    """The axes before the heads."""
    heads: int
    kv_heads: int
    is_long: bool = False

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def has_requests(self) -> bool:
        return self.form != "single"


def draw_queries(dice: Dice, group: int, kv_heads: int, most: int) -> Queries:
    """About `most` queries at most, each with `group` heads to a KV head."""
    form = dice.weighted({"single": 2, "batched": 3, "ragged": 3})
    count = 0 if dice.chance(0.01) else dice.between(1, dice.pick([min(most, 6), most]))
    requests = 1 if form == "single" else dice.pick([1, 2, 2, 3, 3, 4, 5, 9])
    if form != "single" and most > 30 and dice.chance(0.2):
        # More than a warp's lanes, which share out the search for a block's work.
        requests = dice.pick([33, 70, 130])
    if form == "batched":
        requests = min(requests, most)
    return _arrange(dice, form, requests, count, group, kv_heads)


def draw_long_queries(dice: Dice, group: int, kv_heads: int, keys: int, processors: int) -> Queries:
    """Just enough to make a call long, if each has `keys` keys."""
    form = dice.weighted({"single": 2, "batched": 2, "ragged": 3})
    count = max(processors * LONG_KEYS // (keys * kv_heads), LONG_QUERIES) + dice.between(1, 9)
    requests = 1 if form == "single" else min(dice.pick([1, 2, 3, 5, 40]), count // LONG_QUERIES)
    return replace(_arrange(dice, form, requests, count, group, kv_heads), is_long=True)


def _arrange(
    dice: Dice, form: str, requests: int, count: int, group: int, kv_heads: int
) -> Queries:
    shape = [requests, -(-count // requests)] if form == "batched" else [count]
    heads = group * kv_heads
    return Queries(
        form,
        requests,
        shape,
        Static(heads) if dice.chance(0.3) else heads,
        Static(kv_heads) if kv_heads == 1 or dice.chance(0.5) else kv_heads,
    )


def draw_position_clauses(
    dice: Dice, program: Program, queries: Queries, keys: int, may_be_causal: bool
) -> list[str]:
    """The clauses that attention and index scores share."""
    clauses = []
    if queries.form == "ragged":
        offsets = draw_offsets(dice, queries.requests, queries.count)
        given = give_integers(dice, program, "q_offsets", [len(offsets)], offsets)
        clauses.append(given.clause("query_offsets"))
    stride = 1
    if may_be_causal and dice.chance(0.5):
        clauses.append("causal")
        if dice.chance(0.2):
            stride = dice.pick([2, 3, 4, 128])
            clauses.append(f"key_stride({stride})")
    if dice.chance(0.3):
        positions = [draw_position(dice, keys * stride) for _ in range(queries.requests)]
        if queries.has_requests and dice.chance(0.6):
            offset = give_integers(dice, program, "offset", [queries.requests], positions)
        else:
            offset = program.scalar("offset", "i32", positions[0])
        clauses.append(offset.clause("offset"))
    return clauses


def draw_tensor_scale(dice: Dice, program: Program, name: str) -> Value:
    if dice.chance(0.5):
        return program.scalar(name, "f32", dice.pick([0.7, 0.31, 1.0, 1.3]))
    return program.random_tensor(name, [Static(1)], "f32")


@dataclass(frozen=True)
class Rows:
    """What all the parts of a view have in common."""

    width: int
    element: str
    own_value_width: int = 0
    is_indexed: bool = False

    @property
    def view_type(self) -> str:
        return f"!mla.kv<{self.width}x{self.element}>"


@dataclass
class Gather:
    """Writes one `mla.gather_kv`, in which a query has about `keys` entries."""

    dice: Dice
    program: Program
    queries: Queries
    rows: Rows
    format: Format
    keys: int
    tensor_scale: Value | None = None
    suffix: str = ""
    block: int = 1
    value_format: Format | None = None
    _pages: Sequence[Sequence[int]] = field(default=(), init=False)
    """Each request's pages, if its offsets are in order."""
    _page_size: int = field(default=1, init=False)

    def emit(self) -> Value:
        clauses: list[str] = []
        leading, capacity = self._draw_addressing(self._draw_context(), clauses)
        operands = [self._draw_storage(leading, clauses)]
        source = str(operands[0])
        if self.rows.is_indexed:
            operands.append(self._draw_selection(capacity, clauses))
            source += f"[{operands[1]}]"
        elif self.queries.has_requests and self.dice.chance(0.7):
            clauses.append(self._draw_request_lengths(capacity))
        view = Value(f"view{self.suffix}", self.rows.view_type)
        types = ", ".join(operand.type for operand in operands)
        self.program.add_op([view], ["mla.gather_kv", source, *clauses], f"{types} -> {view.type}")
        return view

    def _integers(self, name: str, shape: list[int], values: list[int]) -> Value:
        return give_integers(self.dice, self.program, name + self.suffix, shape, values)

    def _draw_page_size(self) -> int:
        if self.format.is_interleaved:
            return Static(INTERLEAVED_PAGE_SIZE)
        size = self.dice.pick([1, 2, 5, 8, 16, 24, 32, 61, 64, 64, 64, 128, 256])
        if self.format.is_shuffled:
            size = math.lcm(size, SHUFFLED_ROWS)
        if self.format.has_planes:
            # Each page must start aligned, though its rows' size is not.
            size = math.lcm(size, ROW_ALIGNMENT // math.gcd(ROW_ALIGNMENT, self.format.row_size))
        return Static(size) if self.dice.chance(0.3) else size

    def _draw_context(self) -> int:
        """The keys that a request chooses among. The widest spans are past a union's bitmap."""
        queries = self.queries
        if not queries.is_long:
            return self.keys
        spread = self.dice.weighted({0.4: 2, 1.3: 3, 3: 8, 16: 8, 4000: 1})
        most = MAX_CACHE_ELEMENTS // (queries.requests * queries.kv_heads * self.rows.width)
        return min(math.ceil(max(self.keys, 2 * self.block) * spread), most)

    def _draw_addressing(self, context: int, clauses: list[str]) -> tuple[list[int], int]:
        """Returns the cache's axes before its KV heads, and a request's usual capacity."""
        dice, requests = self.dice, self.queries.requests
        needs_pages = self.format.has_planes or self.format.is_interleaved
        kind = "shared"
        if self.queries.has_requests:
            kind = dice.weighted(
                {"shared": 2, "table": 5, "offsets": 3, "flat table": 2, "own": 1 - needs_pages}
            )
        if kind == "own":
            self._pages = [range(each * context, (each + 1) * context) for each in range(requests)]
            return [requests, context], context

        is_paged = needs_pages or dice.chance(0.9 if "table" in kind else 0.3)
        page_size = self._draw_page_size() if is_paged else 1
        own_pages = -(-context // page_size)
        pages = own_pages if kind == "shared" else own_pages * requests
        if is_paged:
            clauses.append("paged")
        table: Sequence[int] = range(pages * page_size)
        offsets: Sequence[int] = range(0, pages + 1, own_pages)
        if "table" in kind:
            shape = [requests, own_pages] if kind == "table" else [pages]
            table = draw_indices(dice, requests, own_pages, pages)
            clauses.append(self._integers("table", shape, table).clause("table"))
        if kind in ("offsets", "flat table"):
            offsets = draw_offsets(dice, requests, pages * (page_size if kind == "offsets" else 1))
            clauses.append(self._integers("offsets", [requests + 1], offsets).clause("offsets"))
        self._page_size = page_size if "table" in kind else 1
        starts = [0] if kind == "shared" else offsets[:-1]
        length = own_pages * page_size // self._page_size
        self._pages = [table[max(start, 0) :][:length] for start in starts]
        return [pages, page_size] if is_paged else [pages], own_pages * page_size

    def _draw_storage(self, leading: list[int], clauses: list[str]) -> Value:
        def tensor(name: str, shape: list[int]) -> Value:
            return self.program.random_tensor(name + self.suffix, shape, self.format.element)

        leading = [*leading, self.queries.kv_heads]
        cache = tensor("cache", [*leading, Static(self.format.row_size)])
        if self.rows.own_value_width:
            own = self.value_format or Format(self.format.element, self.rows.own_value_width)
            clauses.append(tensor("values", [*leading, Static(own.row_size)]).clause("values"))
            if own.attribute:
                clauses.append(f"value_format({own.attribute})")
                scales = tensor("value_scales", own.scales_shape(leading))
                clauses.append(scales.clause("value_scales"))
        if self.format.attribute:
            clauses.append(f"format({self.format.attribute})")
        if self.format.scale_bytes_apart:
            clauses.append(tensor("scales", self.format.scales_shape(leading)).clause("scales"))
        if self.tensor_scale:
            clauses.append(self.tensor_scale.clause("tensor_scale"))
        return cache

    def _draw_selection(self, capacity: int, clauses: list[str]) -> Value:
        dice, queries = self.dice, self.queries
        if self.block > 1:
            clauses.append(f"block({self.block})")
        slots = 0 if dice.chance(0.01) else -(-self.keys // self.block)
        limit = -(-capacity // self.block)
        if queries.is_long and slots:
            entries = draw_overlapping(dice, queries.count, slots, limit, self._find_spoiled())
        else:
            entries = draw_indices(dice, queries.count * queries.kv_heads, slots, limit)
        indices = self._integers(
            "indices",
            [*queries.shape, queries.kv_heads, Static(slots) if dice.chance(0.2) else slots],
            entries,
        )
        if dice.chance(0.5):
            shape = queries.shape[: dice.between(1, len(queries.shape))]
            lengths = draw_lengths(dice, math.prod(shape), slots)
            if queries.is_long and dice.chance(0.7):
                lengths = [each if dice.chance(0.15) else slots for each in lengths]
            clauses.append(self._integers("lengths", shape, lengths).clause("lengths"))
        return indices

    def _find_spoiled(self) -> list[set[int]]:
        """For each KV head, the indices at which `nan-keys` spoils a row of some request."""
        heads, size = self.queries.kv_heads, self._page_size
        rows = [NAN_KEY_ROW, NAN_VALUE_ROW] if self.rows.own_value_width else [NAN_KEY_ROW]
        spoiled: list[set[int]] = [set() for _ in range(heads)]
        for pages in self._pages:
            for place, page in enumerate(pages):
                for row in rows:
                    first = (row - page * size * heads) % NAN_PERIOD
                    for within in range(first, size * heads, NAN_PERIOD):
                        spoiled[within % heads].add((place * size + within // heads) // self.block)
        return spoiled

    def _draw_request_lengths(self, capacity: int) -> str:
        lengths = draw_lengths(self.dice, self.queries.requests, capacity)
        if self.dice.chance(0.8):
            return self._integers("lengths", [len(lengths)], lengths).clause("lengths")
        sums = [0, *accumulate(min(max(length, 0), capacity + 9) for length in lengths)]
        return self._integers("lengths", [len(sums)], sums).clause("lengths") + " cumulative"
