"""The workloads whose cost should follow the keys that a query reads, and not its context."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

import mlac
from mlac.bench import _shapes
from mlac.bench._attention import attend
from mlac.bench._inputs import PAGE_SIZE, Mxfp4Rows, Source, count_pages
from mlac.bench._providers import Provider
from mlac.bench._workload import Call, Workload

_WIDTH = 512
_INDEX_WIDTH = 128
_INDEX_ROW = _INDEX_WIDTH // 2 + _INDEX_WIDTH // 32
_CANDIDATE_BLOCK = 8


def _draw_table(source: Source, requests: int, context: int) -> Tensor:
    """Pages anywhere in the source's pool, which long contexts have to share."""
    return source.below(source.pool // PAGE_SIZE, requests, count_pages(context))


def _find_slots(pages: Tensor, positions: Tensor) -> Tensor:
    return pages[positions // PAGE_SIZE] * PAGE_SIZE + positions % PAGE_SIZE


def _expand(blocks: Tensor, size: int) -> Tensor:
    within = torch.arange(size, dtype=blocks.dtype, device=blocks.device)
    return (blocks[..., None] * size + within).flatten(-2)


class _Decode(Workload):
    """Each request's query reads its row of `positions`, in pages of bf16."""

    tolerance = 5e-3

    def __init__(self, heads: int, context: int, positions: Tensor, source: Source) -> None:
        self.rows, self._positions = len(positions), positions
        self._cache = source.normal(source.pool // PAGE_SIZE, PAGE_SIZE, 1, _WIDTH)
        self._sets = [
            (source.normal(self.rows, 1, heads, _WIDTH), _draw_table(source, self.rows, context))
            for _ in range(source.count_sets(2 * _WIDTH * positions.numel()))
        ]

    def _bind(self, **options: Any) -> list[Call]:
        return [
            partial(mlac.decode, q, self._cache, _WIDTH**-0.5, table=table, **options)
            for q, table in self._sets
        ]

    def expect(self, row: int) -> Sequence[Tensor]:
        q, table = self._sets[-1]
        slots = _find_slots(table[row], self._positions[row])
        return attend(q[row, 0], self._cache.flatten(0, 2)[slots])

    def extract(self, result: Any, row: int) -> Sequence[Tensor]:
        out, lse = result
        return out[row, 0], lse[row, 0].double().exp()


class WindowDecode(_Decode):
    def __init__(self, shape: _shapes.WindowDecode, source: Source) -> None:
        last = torch.arange(shape.context - shape.window, shape.context, device=source.device)
        super().__init__(shape.heads, shape.context, last.expand(shape.requests, -1), source)
        self._lengths = source.integers([shape.context] * shape.requests)
        self._window = shape.window

    def bind(self, provider: Provider) -> list[Call]:
        return self._bind(lengths=self._lengths, window=self._window)


class PoolDecode(_Decode):
    def __init__(self, shape: _shapes.PoolDecode, source: Source) -> None:
        pools = source.distinct(shape.context // shape.pool, shape.requests, shape.slots)
        self._shape, self._pools = shape, pools.sort().values
        super().__init__(shape.heads, shape.context, _expand(self._pools, shape.pool), source)

    def bind(self, provider: Provider) -> list[Call]:
        if self._shape.by_token:
            return self._bind(indices=self._positions[:, None])
        return self._bind(indices=self._pools[:, None], block=self._shape.pool)


class CandidateScores(Workload):
    """As in DeepSeek V4.1: MXFP4 keys in pages, and candidates in blocks of 8."""

    tolerance = 1e-3

    def __init__(self, shape: _shapes.CandidateScores, source: Source) -> None:
        self.rows, self._keys = shape.requests, Mxfp4Rows(source, source.pool, _INDEX_WIDTH)
        pages = source.pool // PAGE_SIZE
        planes = [self._keys.codes.view(pages, -1), self._keys.scales.view(pages, -1)]
        self._cache = torch.cat(planes, 1).view(pages, PAGE_SIZE, 1, _INDEX_ROW)
        blocks = source.distinct(shape.context // _CANDIDATE_BLOCK, self.rows, shape.blocks)
        self._blocks = blocks.sort().values
        self._sets = [
            (
                source.normal(self.rows, 1, shape.heads, _INDEX_WIDTH),
                source.normal(self.rows, 1, shape.heads, dtype=torch.float32),
                _draw_table(source, self.rows, shape.context),
            )
            for _ in range(source.count_sets(blocks.numel() * _CANDIDATE_BLOCK * _INDEX_ROW))
        ]

    def bind(self, provider: Provider) -> list[Call]:
        view = partial(mlac.View, self._cache, self._blocks[:, None], block=_CANDIDATE_BLOCK)
        return [
            partial(mlac.token_scores, q, view(table=table), weights)
            for q, weights, table in self._sets
        ]

    def expect(self, row: int) -> Sequence[Tensor]:
        q, weights, table = self._sets[-1]
        slots = _find_slots(table[row], _expand(self._blocks[row], _CANDIDATE_BLOCK))
        products = self._keys.read(slots).double() @ q[row, 0].double().T
        return [products.clamp(min=0) @ weights[row, 0].double()]

    def extract(self, result: Any, row: int) -> Sequence[Tensor]:
        return [result[row, 0]]
