"""The cases that are timed."""

import dataclasses
import re
import typing
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from mlac.bench._results import Case
from mlac.bench._shapes import (
    BlockScores,
    BlockSparse,
    CandidateScores,
    DecodeScores,
    DenseDecode,
    DensePrefill,
    Fp8Prefill,
    PagedBlocks,
    PoolDecode,
    PrefillScores,
    RaggedDecode,
    RaggedPrefill,
    Shape,
    SparseDecode,
    SparsePrefill,
    TopK,
    WindowDecode,
)

K = 1024


class Tenfold(NamedTuple):
    """A shape, and the same with ten times one of its sizes. Only mlac is timed."""

    shape: Shape
    size: str


_V4_MODELS: tuple[Literal["v4", "v41"], ...] = ("v4", "v41")
_RAGGED_SIZES = ((4, K), (64, K), (32, 8 * K), (256, 8 * K))

_MAIN: list[Shape | Tenfold] = [
    *(SparsePrefill("v32", 128, context, 2048) for context in (8 * K, 32 * K, 128 * K)),
    *(SparsePrefill("v32", heads, 32 * K, 2048) for heads in (64, 32, 16, 8)),
    SparsePrefill("v4", 64, 32 * K, 512),
    SparsePrefill("v4", 128, 32 * K, 1024),
    *(SparseDecode("v32", 128, requests, 2, (2048,)) for requests in (2, 64, 74, 128)),
    SparseDecode("v32", 64, 64, 1, (2048,)),
    *(SparseDecode("v32", 16, requests, 1, (2048,)) for requests in (1, 64, 256)),
    *(SparseDecode("v4", 64, requests, 2, (128, 512)) for requests in (2, 128)),
    *(SparseDecode("v4", heads, 128, 2, (128, 1024)) for heads in (128, 16)),
    *(DenseDecode(128, 128, queries, 8 * K, varied=True) for queries in (1, 2)),
    *(DenseDecode(16, requests, 1, size) for requests in (4, 32, 64, 256) for size in (K, 8 * K)),
    *(RaggedDecode("fp8", 16, *sizes) for sizes in _RAGGED_SIZES),
    *(RaggedDecode("mxfp4", 16, *sizes) for sizes in _RAGGED_SIZES),
    BlockScores(4, 8192, 128 * K),
    BlockScores(16, 4096, 64 * K),
    TopK(1, 128 * K),
    TopK(64, 32 * K),
    TopK(4096, 64 * K),
    PrefillScores(64, 4096, 8 * K),
    PrefillScores(64, 4096, 64 * K),
    PrefillScores(32, 4096, 64 * K),
    DecodeScores(64, 1, 1, 128 * K),
    DecodeScores(64, 64, 1, 32 * K, varied=True),
    DecodeScores(64, 64, 2, 32 * K, varied=True),
    DecodeScores(64, 256, 1, 8 * K, varied=True),
]

# Within what the peers take: FlashMLA's slots come in 128s for prefill and 64s for decode, and on
# Hopper DeepGEMM has 32 or 64 heads, and one or two queries to a request.
_BETWEEN: list[Shape | Tenfold] = [
    SparsePrefill("v32", 128, 20000, 1536, queries=1500),
    SparsePrefill("v32", 96, 70000, 2048, queries=700),
    SparsePrefill("v32", 64, 12000, 2048, queries=3000, half_empty=True),
    SparsePrefill("v4", 24, 50000, 768, queries=2500),
    SparsePrefill("v4", 128, 9000, 640, queries=333, half_empty=True),
    SparseDecode("v32", 128, 37, 3, (1280,)),
    SparseDecode("v32", 128, 9, 1, (2048,)),
    SparseDecode("v32", 64, 100, 1, (2048,), half_empty=True),
    SparseDecode("v32", 32, 133, 1, (1600,)),
    SparseDecode("v4", 48, 45, 2, (128, 768)),
    SparseDecode("v4", 128, 67, 1, (128, 1024), half_empty=True),
    DenseDecode(128, 23, 1, 20000, varied=True),
    DenseDecode(64, 90, 1, 3000, varied=True),
    DenseDecode(32, 11, 2, 5000, varied=True),
    DenseDecode(8, 150, 1, 2500, varied=True),
    RaggedDecode("fp8", 32, 100, 3000, varied=True),
    RaggedDecode("mxfp4", 16, 19, 5000, varied=True),
    TopK(300, 50000, k=1024),
    PrefillScores(32, 1500, 20000),
    DecodeScores(64, 50, 2, 12000, varied=True),
]

_SCALING: list[Shape | Tenfold] = [
    Tenfold(SparsePrefill("v32", 64, 32 * K, 2048, queries=400), "queries"),
    Tenfold(SparsePrefill("v32", 64, 12000, 2048, queries=1000), "context"),
    Tenfold(SparseDecode("v32", 64, 40, 1, (2048,)), "requests"),
    Tenfold(DenseDecode(16, 30, 1, 4000, varied=True), "requests"),
    Tenfold(DenseDecode(128, 20, 1, 6000, varied=True), "context"),
    Tenfold(RaggedDecode("fp8", 16, 24, 8000, varied=True), "context"),
    Tenfold(BlockScores(4, 512, 20000), "context"),
    Tenfold(TopK(100, 50000), "rows"),
    Tenfold(TopK(64, 30000), "context"),
    Tenfold(PrefillScores(64, 512, 20000), "context"),
    Tenfold(DecodeScores(64, 24, 1, 30000, varied=True), "requests"),
    Tenfold(DecodeScores(64, 32, 1, 12000, varied=True), "context"),
]

_LOSSY_SIZES = [
    *((16, *sizes) for sizes in _RAGGED_SIZES),
    (16, 132, 64 * K),
    *((heads, 64, 8 * K) for heads in (32, 64, 128)),
]

# Each mode beside the exact one, with no peer.
_LOSSY: list[Shape | Tenfold] = [
    *(RaggedDecode("fp8", *sizes, lossy=mode) for sizes in _LOSSY_SIZES for mode in (None, "fp8")),
    *(
        RaggedDecode("mxfp4", 16, *sizes, lossy=mode)
        for sizes in _RAGGED_SIZES
        for mode in (None, "fp8", "fp4")
    ),
]

_BLOCKS: list[Shape | Tenfold] = [
    *(BlockSparse(1, 4096, context) for context in (16 * K, 32 * K, 128 * K)),
    *(BlockSparse(requests, 1, 32 * K) for requests in (8, 64)),
]

_PROMPTS: list[Shape | Tenfold] = [
    *(SparsePrefill("v32", heads, 32 * K, 2048, selection="close") for heads in (8, 16, 32)),
    *(SparsePrefill("v32", heads, 32 * K, 2048, selection="loose") for heads in (8, 16)),
    SparsePrefill("v32", 16, 32 * K, 2048, selection="close", shuffled=True),
    # A prompt's first chunk, in which a quarter or a half of the slots are -1.
    SparsePrefill("v32", 16, 4 * K, 2048, selection="loose"),
    *(SparsePrefill("v32", heads, 2 * K, 2048, 2048, selection="loose") for heads in (16, 128)),
    *(PagedBlocks(1, 4096, 32 * K, selection) for selection in ("close", "loose", "unrelated")),
    *(PagedBlocks(requests, 1, 32 * K, "unrelated") for requests in (8, 64)),
    DensePrefill(16, 16, 192, 1, 8 * K),
    DensePrefill(32, 4, 128, 4, 4 * K),
]

# Shapes that the presets for groups of queries were not tuned on.
_GROUPING: list[Shape | Tenfold] = [
    SparsePrefill("v32", 8, 21000, 2048, queries=1777, selection="close"),
    SparsePrefill("v32", 12, 40000, 2048, queries=3001, selection="loose"),
    SparsePrefill("v32", 24, 27000, 1536, queries=2503, selection="close"),
    SparsePrefill("v32", 16, 128 * K, 2048, selection="close", shuffled=True),
    SparsePrefill("v32", 8, 32 * K, 2048, selection="alternating"),
    Fp8Prefill("v32", 16, 3500, 50000, (2048,), "close"),
    Fp8Prefill("v4", 8, 4096, 64 * K, (128, 512), "loose"),
    RaggedPrefill(16, 100, 37, 5000, 2048, "close"),
    RaggedPrefill(8, 3, 1200, 30000, 512, "loose", pool=4),
    PagedBlocks(3, 999, 70000, "close"),
]

# Rows that a warp or a small block holds, and the first that neither does.
_SHORT_ROWS: list[Shape | Tenfold] = [
    TopK(16384, K, k=16),
    TopK(4096, 4 * K, k=512),
    *(TopK(rows, 8 * K) for rows in (1, 64, 4096)),
    TopK(4096, 9 * K),
]

# Each case stands beside the one that it should cost no more than.
_BOUNDED: list[Shape | Tenfold] = [
    *(SparseDecode(model, heads, 128, 2, (128, 512)) for heads in (64, 8) for model in _V4_MODELS),
    *(WindowDecode(16, 64, context, 128) for context in (K, 128 * K)),
    *(PoolDecode(h, 64, 128 * K, 512, by_token=b) for h in (8, 64) for b in (True, False)),
    *(CandidateScores(32, 64, context, 2048) for context in (32 * K, K * K)),
]

# No size chooses a kernel, so these call every kernel that the other suites do.
_TINY: list[Shape | Tenfold] = [
    SparsePrefill("v32", 8, 300, 128, queries=5, half_empty=True),
    SparsePrefill("v4", 8, 300, 128, queries=5),
    SparsePrefill("v32", 12, 150, 128, queries=90, selection="close", shuffled=True),
    Fp8Prefill("v32", 8, 17, 300, (128,), "alternating"),
    Fp8Prefill("v4", 8, 17, 250, (64, 64), "loose"),
    RaggedPrefill(8, 3, 12, 130, 128, "close"),
    RaggedPrefill(8, 2, 12, 300, 32, "loose", pool=4),
    DensePrefill(2, 2, 192, 1, 40),
    DensePrefill(4, 2, 128, 2, 40),
    SparseDecode("v32", 8, 3, 2, (128,), half_empty=True),
    SparseDecode("v4", 8, 3, 2, (64, 128)),
    SparseDecode("v41", 8, 3, 2, (64, 128)),
    WindowDecode(8, 3, 300, 70),
    *(PoolDecode(8, 3, 300, 20, by_token=by_token) for by_token in (True, False)),
    CandidateScores(32, 3, 300, 20),
    DenseDecode(8, 3, 2, 150, varied=True),
    Tenfold(DenseDecode(8, 2, 1, 70), "context"),
    RaggedDecode("fp8", 16, 3, 150, varied=True),
    RaggedDecode("mxfp4", 16, 3, 150, varied=True),
    RaggedDecode("fp8", 16, 3, 150, lossy="fp8"),
    RaggedDecode("mxfp4", 16, 3, 150, lossy="fp8"),
    RaggedDecode("mxfp4", 16, 3, 150, lossy="fp4"),
    BlockScores(4, 60, 300),
    TopK(3, 1000, k=64),
    PrefillScores(32, 8, 300),
    DecodeScores(32, 3, 2, 150, varied=True),
    BlockSparse(2, 3, 640, blocks=2),
    PagedBlocks(2, 9, 390, "close", blocks=3),
    PagedBlocks(3, 1, 200, "unrelated", blocks=3),
]

SUITES = {
    "main": _MAIN,
    "between": _BETWEEN,
    "scaling": _SCALING,
    "lossy": _LOSSY,
    "blocks": _BLOCKS,
    "prompts": _PROMPTS,
    "grouping": _GROUPING,
    "short-rows": _SHORT_ROWS,
    "bounded": _BOUNDED,
    "tiny": _TINY,
}


def plan(suites: Iterable[str], only: re.Pattern[str]) -> list[tuple[Case, Shape]]:
    """Cases with no outcomes yet, a family at a time. One that suites share is the first's."""
    owners: dict[Shape | Tenfold, str] = {}
    for suite in sorted(suites, key=list(SUITES).index):
        for entry in SUITES[suite]:
            owners.setdefault(entry, suite)
    planned = []
    for entry, suite in owners.items():
        cases = list(_expand(suite, entry))
        if any(only.search(case.name) for case, _ in cases):
            planned += cases
    return sorted(planned, key=lambda pair: typing.get_args(Shape).index(type(pair[1])))


def _expand(suite: str, entry: Shape | Tenfold) -> Iterator[tuple[Case, Shape]]:
    def describe(shape: Shape, name: str, has_peer: bool, tenth: str | None = None) -> Case:
        peer = shape.peers[0] if has_peer and shape.peers else None
        return Case(name, suite, shape.family, dataclasses.asdict(shape), peer, tenth)

    if not isinstance(entry, Tenfold):
        yield describe(entry, entry.name, has_peer=suite != "lossy"), entry
        return
    small, size = entry
    large = dataclasses.replace(small, **{size: 10 * getattr(small, size)})
    yield describe(small, small.name, has_peer=False), small
    yield describe(large, f"{small.name}.10x_{size}", has_peer=False, tenth=small.name), large
