"""Prefill of prompts that need more than FlashMLA's functions."""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor

import mlac
from mlac.bench import _shapes
from mlac.bench._attention import attend
from mlac.bench._inputs import PAGE_SIZE, Source, count_pages, list_lengths
from mlac.bench._providers import MLAC, Provider
from mlac.bench._selections import select
from mlac.bench._workload import Call, Workload

_WIDTH, _VALUE_WIDTH, _DENSE_VALUE_WIDTH = 576, 512, 128


class _Prefill(Workload):
    tolerance = 5e-3

    def extract(self, result: Any, row: int) -> Sequence[Tensor]:
        return [_get_out(result)[row]]

    def is_whole(self, result: Any) -> bool:
        return bool(_get_out(result).isfinite().all())


def _get_out(result: Tensor | Sequence[Tensor]) -> Tensor:
    return result if isinstance(result, Tensor) else result[0]


class RaggedPrefill(_Prefill):
    """Causal requests over pages of bf16, whose queries choose tokens or pools of them."""

    def __init__(self, shape: _shapes.RaggedPrefill, source: Source) -> None:
        counts = list_lengths(shape.requests, shape.queries, varied=True)
        self.rows, self._pool = sum(counts), shape.pool
        self._past = shape.context - shape.queries
        self._requests = [request for request, count in enumerate(counts) for _ in range(count)]
        self._positions = [self._past + query for count in counts for query in range(count)]
        self._starts = source.integers([0, *accumulate(counts)])
        self._table = source.shuffled(shape.requests, count_pages(self._past + max(counts)))
        self._cache = source.normal(self._table.numel(), PAGE_SIZE, 1, _WIDTH)
        own = source.integers(self._positions) // shape.pool
        self._sets = [
            (
                source.normal(self.rows, shape.heads, _WIDTH),
                select(own, shape.slots, shape.selection),
            )
            for _ in range(
                source.count_sets(self._cache.nbytes + 2 * self.rows * shape.heads * _WIDTH)
            )
        ]

    def bind(self, provider: Provider) -> list[Call]:
        block = self._pool if self._pool > 1 else None
        return [
            partial(
                mlac.attention,
                q,
                mlac.View(self._cache, indices, self._table, block=block),
                _WIDTH**-0.5,
                d_v=_VALUE_WIDTH,
                causal=True,
                offset=self._past,
                query_offsets=self._starts,
            )
            for q, indices in self._sets
        ]

    def expect(self, row: int) -> Sequence[Tensor]:
        q, indices = self._sets[-1]
        at = indices[row, :, None] * self._pool + torch.arange(self._pool, device=q.device)
        at = at[(at >= 0) & (at <= self._positions[row])]
        pages = self._table[self._requests[row], at // PAGE_SIZE]
        return attend(q[row], self._cache[pages, at % PAGE_SIZE, 0])[:1]

    def list_selections(self) -> Sequence[Tensor]:
        return [self._sets[-1][1]]


class DensePrefill(_Prefill):
    """Whole causal prompts, with keys and values apart."""

    def __init__(self, shape: _shapes.DensePrefill, source: Source) -> None:
        self.rows, self._queries = shape.requests * shape.queries, shape.queries
        self._starts = source.integers(list(range(0, self.rows + 1, shape.queries)))
        moved_bytes = 2 * self.rows * (shape.heads + shape.kv_heads) * shape.width
        self._sets = [
            (
                source.normal(self.rows, shape.heads, shape.width),
                source.normal(self.rows, shape.kv_heads, shape.width),
                source.normal(self.rows, shape.kv_heads, _DENSE_VALUE_WIDTH),
            )
            for _ in range(source.count_sets(moved_bytes))
        ]

    def bind(self, provider: Provider) -> list[Call]:
        starts = self._starts
        if provider.name == MLAC:
            ours = partial(mlac.attention, causal=True, query_offsets=starts)
            return [
                partial(ours, q, mlac.View(k, values=v, offsets=starts), q.shape[-1] ** -0.5)
                for q, k, v in self._sets
            ]
        theirs = partial(
            provider.functions.flash_attn_varlen_func,
            cu_seqlens_q=starts,
            cu_seqlens_k=starts,
            max_seqlen_q=self._queries,
            max_seqlen_k=self._queries,
            causal=True,
        )
        return [partial(theirs, *each) for each in self._sets]

    def expect(self, row: int) -> Sequence[Tensor]:
        q, k, v = self._sets[-1]
        seen = slice(row // self._queries * self._queries, row + 1)
        keys, values = (each[seen].transpose(0, 1).double() for each in (k, v))
        scores = q[row].double().view(len(keys), -1, q.shape[-1]) @ keys.mT / q.shape[-1] ** 0.5
        return [(scores.softmax(-1) @ values).flatten(0, 1)]
