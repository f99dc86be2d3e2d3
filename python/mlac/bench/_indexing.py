"""The workloads that score and choose tokens."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor

from mlac.bench import _shapes
from mlac.bench._inputs import PAGE_SIZE, Mxfp4Rows, Source, count_pages, list_lengths
from mlac.bench._providers import FLASHINFER, SGLANG, Provider
from mlac.bench._workload import Call, Workload

_WIDTH = 128
_FP8_ROW = _WIDTH + 4
_MXFP4_ROW = _WIDTH // 2 + _WIDTH // 32
_BLOCK = 128


def _score(q: Tensor, weights: Tensor, keys: Tensor, scales: Tensor) -> Tensor:
    products = (keys.double() @ q.double().T).clamp(min=0)
    return products @ weights.double() * scales.double()


class _TokenScores(Workload):
    tolerance = 1e-3

    def __init__(self, seen: list[int]) -> None:
        """`seen` is the number of keys that each query scores."""
        self._seen, self.rows = seen, len(seen)

    def extract(self, result: Any, row: int) -> Sequence[Tensor]:
        return [result[row, : self._seen[row]]]


class PrefillScores(_TokenScores):
    """Causal: the queries are the context's last tokens."""

    def __init__(self, shape: _shapes.PrefillScores, source: Source) -> None:
        seen = list(range(shape.context - shape.queries + 1, shape.context + 1))
        super().__init__(seen)
        moved_bytes = (shape.context + self.rows * shape.heads) * _FP8_ROW + 4 * sum(seen)
        self._ends = source.integers(seen)
        self._sets = [
            (
                source.normal(self.rows, shape.heads, _WIDTH, dtype=source.fp8),
                (
                    source.normal(shape.context, _WIDTH, dtype=source.fp8),
                    source.factors(shape.context),
                ),
                source.normal(self.rows, shape.heads, dtype=torch.float32),
            )
            for _ in range(source.count_sets(moved_bytes))
        ]

    def bind(self, provider: Provider) -> list[Call]:
        score, starts = provider.functions.fp8_mqa_logits, torch.zeros_like(self._ends)
        return [partial(score, *each, starts, self._ends, False) for each in self._sets]

    def expect(self, row: int) -> Sequence[Tensor]:
        q, (keys, scales), weights = self._sets[-1]
        return [_score(q[row], weights[row], keys, scales)[: self._seen[row]]]


class DecodeScores(_TokenScores):
    def __init__(self, shape: _shapes.DecodeScores, source: Source) -> None:
        lengths = list_lengths(shape.requests, shape.context, shape.varied)
        seen = [length - later for length in lengths for later in reversed(range(shape.queries))]
        super().__init__(seen)
        self._ends = source.integers(seen).view(shape.requests, shape.queries)
        sets, pages = source.count_sets(sum(lengths) * _FP8_ROW), count_pages(max(lengths))
        tables = source.shuffled(sets, shape.requests, pages)
        self._keys = source.normal(tables.numel(), PAGE_SIZE * _WIDTH, dtype=source.fp8).view(
            torch.uint8
        )
        self._scales = source.factors(tables.numel(), PAGE_SIZE)
        planes = [self._keys, self._scales.view(torch.uint8)]
        self._cache = torch.cat(planes, 1).view(-1, PAGE_SIZE, 1, _FP8_ROW)
        self._sets = [
            (
                source.normal(shape.requests, shape.queries, shape.heads, _WIDTH, dtype=source.fp8),
                source.normal(self.rows, shape.heads, dtype=torch.float32),
                table.clone(),
            )
            for table in tables
        ]

    def bind(self, provider: Provider) -> list[Call]:
        ends, cores = self._ends, 1
        if ends.is_cuda:
            cores = torch.cuda.get_device_properties(ends.device).multi_processor_count
        schedule = provider.functions.get_paged_mqa_logits_metadata(ends, PAGE_SIZE, cores)
        score = provider.functions.fp8_paged_mqa_logits
        if self._sets[0][0].dtype == torch.float8_e4m3fnuz:
            score = partial(score, fnuz=True)
        columns = count_pages(max(self._seen)) * PAGE_SIZE
        return [
            partial(score, q, self._cache, weights, ends, table, schedule, columns, False)
            for q, weights, table in self._sets
        ]

    def expect(self, row: int) -> Sequence[Tensor]:
        q, weights, table = self._sets[-1]
        request, query = divmod(row, q.shape[1])
        keys = self._keys[table[request]].view(-1, _WIDTH).view(q.dtype)
        scales = self._scales[table[request]].flatten()
        return [_score(q[request, query], weights[row], keys, scales)[: self._seen[row]]]


class BlockScores(Workload):
    """One causal request in MXFP4, whose heads share their keys."""

    tolerance = 1e-3

    def __init__(self, shape: _shapes.BlockScores, source: Source) -> None:
        self._shape, self._source, self.rows = shape, source, shape.queries
        self._blocks = count_pages(shape.context, _BLOCK)
        q_rows = shape.queries * shape.heads
        moved_bytes = (q_rows + shape.context) * _MXFP4_ROW + 4 * q_rows * self._blocks
        self._table = source.shuffled(self._blocks)
        self._sets = [
            (Mxfp4Rows(source, q_rows, _WIDTH), Mxfp4Rows(source, self._blocks * _BLOCK, _WIDTH))
            for _ in range(source.count_sets(moved_bytes))
        ]

    def bind(self, provider: Provider) -> list[Call]:
        shape = self._shape
        spans = [self._source.integers([0, n]) for n in (self.rows, shape.context, self._blocks)]
        q_shape, k_shape = (self.rows, shape.heads, -1), (self._blocks, 1, _BLOCK, -1)
        return [
            partial(
                provider.functions.fp4_indexer_block_scores,
                q.codes.view(q_shape),
                k.codes.view(k_shape),
                q.scales.view(q_shape),
                k.scales.view(k_shape),
                *spans,
                max_seqlen_q=self.rows,
                max_seqlen_k=shape.context,
                kv_indices=self._table,
                fp4_format="mxfp4",
                causal=True,
                scale_layout="public",
            )
            for q, k in self._sets
        ]

    @cached_property
    def _keys(self) -> Tensor:
        pages = self._sets[-1][1].read(slice(None)).view(self._blocks, _BLOCK, _WIDTH)
        return pages[self._table].flatten(0, 1).double()

    def expect(self, row: int) -> Sequence[Tensor]:
        heads = self._shape.heads
        q = self._sets[-1][0].read(slice(row * heads, (row + 1) * heads))
        products = q.double() @ self._keys.T
        products[:, self._shape.context - self.rows + row + 1 :] = -torch.inf
        return [products.view(heads, self._blocks, _BLOCK).amax(-1)]

    def extract(self, result: Any, row: int) -> Sequence[Tensor]:
        return [result[..., row]]

    def is_whole(self, result: Any) -> bool:
        return not result.isnan().any()


class TopK(Workload):
    """Providers order their choices, and break ties, as they like: the scores are compared."""

    tolerance = 0.0

    def __init__(self, shape: _shapes.TopK, source: Source) -> None:
        self._shape, self.rows = shape, shape.rows
        moved_bytes = 4 * shape.rows * shape.context
        self._lengths = source.integers([shape.context] * shape.rows)
        self._sets = [
            source.normal(shape.rows, shape.context, dtype=torch.float32)
            for _ in range(source.count_sets(moved_bytes))
        ]

    def bind(self, provider: Provider) -> list[Call]:
        functions, lengths, k = provider.functions, self._lengths, self._shape.k
        if provider.name == SGLANG:
            return self._bind_sglang(functions)
        if provider.name == FLASHINFER:
            # The rows are full, so `lengths` adds nothing.
            return [
                partial(lambda s: functions.top_k(s, k, sorted=False)[1], s) for s in self._sets
            ]
        return [partial(functions.fast_topk_v2, scores, lengths, k) for scores in self._sets]

    def _bind_sglang(self, topk: Any) -> list[Call]:
        plan = topk.plan_topk_v2(self._lengths)

        def choose(scores: Tensor, out: Tensor) -> Tensor:
            topk.topk_transform_paged_v2(scores, self._lengths, None, out, PAGE_SIZE, plan)
            return out

        size = self.rows, self._shape.k
        return [partial(choose, scores, self._lengths.new_empty(size)) for scores in self._sets]

    def expect(self, row: int) -> Sequence[Tensor]:
        return [self._sets[-1][row].sort().values[-self._shape.k :].double()]

    def extract(self, result: Any, row: int) -> Sequence[Tensor]:
        # A wild index must not fault the GPU. is_whole reports it.
        chosen = result[row].clamp(0, self._shape.context - 1)
        return [self._sets[-1][row, chosen].sort().values]

    def is_whole(self, result: Any) -> bool:
        in_range = result.min() >= 0 and result.max() < self._shape.context
        return bool(in_range and result.sort().values.diff().all())
