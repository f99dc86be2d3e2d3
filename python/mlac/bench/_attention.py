"""The workloads that attend."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor

from mlac._format_table import get_row_bytes
from mlac.bench import _shapes
from mlac.bench._inputs import (
    PAGE_SIZE,
    DeepSeekCache,
    Fp8Rows,
    Mxfp4Rows,
    Source,
    V41Cache,
    count_pages,
    list_lengths,
)
from mlac.bench._providers import FLASH_MLA, Provider
from mlac.bench._selections import select
from mlac.bench._workload import Call, Workload

_VALUE_WIDTH = 512
_WIDTH = 576
_WIDTHS = {"v32": _WIDTH, "v4": 512, "v41": 512}
_PAGE_SIZES = {"v32": (64,), "v4": (256, 64), "v41": (256, 64)}
_V4_COMPRESSION = 4
_LOSSY_TOLERANCES = {"fp8": 0.1, "fp4": 0.3}


def attend(q: Tensor, keys: Tensor, sink: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """The output and exp(lse), whose relative error is the absolute error of lse."""
    keys = keys.double()
    weights = (q.double() @ keys.T / q.shape[-1] ** 0.5).exp()
    total = weights.sum(-1)
    divisor = total if sink is None else total + sink.double().exp()
    return weights @ keys[:, :_VALUE_WIDTH] / divisor[:, None], total


def _repeat_heads(tensor: Tensor, axis: int, heads: int) -> Tensor:
    """Pads with real values, as zeros would draw less power."""
    if tensor.shape[axis] == heads:
        return tensor
    return tensor.index_select(axis, torch.arange(heads, device=tensor.device) % tensor.shape[axis])


def _count_filled(slots: int, half_empty: bool) -> int:
    return slots // 2 if half_empty else slots


def _empty_from(indices: Tensor, filled: int) -> Tensor:
    indices[..., filled:] = -1
    return indices


def _keep_valid(indices: Tensor) -> Tensor:
    return indices[indices >= 0]


def _bind_pages(
    provider: Provider, sets: Sequence[tuple[Tensor, Tensor, Tensor]], lengths: Tensor
) -> list[Call]:
    """Each set is q, a cache and its table. They share a schedule, as a model's layers do."""
    schedule = provider.functions.get_mla_metadata()[0]
    decode = provider.functions.flash_mla_with_kvcache
    return [partial(decode, *each, lengths, _VALUE_WIDTH, schedule, causal=True) for each in sets]


class _Attention(Workload):
    tolerance = 5e-3
    heads: int

    def extract(self, result: Any, row: int) -> Sequence[Tensor]:
        """Of flash_mla_with_kvcache."""
        out, lse = result
        request, query = divmod(row, out.shape[1])
        return out[request, query, : self.heads], lse[request, : self.heads, query].double().exp()

    def is_whole(self, result: Any) -> bool:
        return bool(result[0].isfinite().all())


class _Sparse(_Attention):
    def remark(self, provider: Provider) -> str:
        heads = provider.pad(self.heads)
        return "" if heads == self.heads else f"padded to {heads} heads"


class SparsePrefill(_Sparse):
    def __init__(self, shape: _shapes.SparsePrefill, source: Source) -> None:
        width, rows = _WIDTHS[shape.model], shape.queries
        self.rows, self.heads = rows, shape.heads
        read_bytes = 2 * width * (shape.context + rows * shape.heads)
        self._sink = source.normal(shape.heads, dtype=torch.float32)
        self._sets = [
            (
                source.normal(rows, shape.heads, width),
                source.normal(shape.context, 1, width),
                self._choose(shape, source),
            )
            for _ in range(source.count_sets(read_bytes))
        ]

    @staticmethod
    def _choose(shape: _shapes.SparsePrefill, source: Source) -> Tensor:
        if shape.selection:
            own = torch.arange(shape.context - shape.queries, shape.context, device=source.device)
            return select(own, shape.slots, shape.selection, shape.shuffled)
        indices = source.distinct(shape.context, shape.queries, shape.slots)
        return _empty_from(indices, _count_filled(shape.slots, shape.half_empty))

    def list_selections(self) -> Sequence[Tensor]:
        return [self._sets[-1][2]]

    def bind(self, provider: Provider) -> list[Call]:
        heads = provider.pad(self.heads)
        sink = _repeat_heads(self._sink, 0, heads)
        return [
            partial(
                provider.functions.flash_mla_sparse_fwd,
                _repeat_heads(q, 1, heads),
                kv,
                indices.unsqueeze(1),
                q.shape[-1] ** -0.5,
                _VALUE_WIDTH,
                sink,
            )
            for q, kv, indices in self._sets
        ]

    def expect(self, row: int) -> Sequence[Tensor]:
        q, kv, indices = self._sets[-1]
        return attend(q[row], kv[_keep_valid(indices[row]), 0], self._sink)

    def extract(self, result: Any, row: int) -> Sequence[Tensor]:
        out, _, lse = result
        return out[row, : self.heads], lse[row, : self.heads].double().exp()


class _DecodeCall(_Sparse):
    """Over FP8 caches. `choose` draws each one's indices, of which a query has `keys` in all."""

    def __init__(
        self,
        shape: _shapes.SparseDecode | _shapes.Fp8Prefill,
        source: Source,
        requests: int,
        keys: int,
        choose: Callable[[], list[Tensor]],
    ) -> None:
        width = _WIDTHS[shape.model]
        self.rows, self.heads = requests * shape.queries, shape.heads
        read_bytes = self.rows * keys * get_row_bytes(f"deepseek_{shape.model}", width)
        self._sink = source.normal(shape.heads, dtype=torch.float32)
        self._caches = [
            V41Cache(source, source.pool, page_size, is_fp4=number > 0)
            if shape.model == "v41"
            else DeepSeekCache(source, shape.model, source.pool, page_size)
            for number, page_size in enumerate(_PAGE_SIZES[shape.model])
        ]
        self._sets = [
            (source.normal(requests, shape.queries, shape.heads, width), choose())
            for _ in range(source.count_sets(read_bytes))
        ]

    def bind(self, provider: Provider) -> list[Call]:
        heads, has_two = provider.pad(self.heads), len(self._caches) == 2
        sink = _repeat_heads(self._sink, 0, heads)
        schedule = provider.functions.get_mla_metadata()[0]
        return [
            partial(
                provider.functions.flash_mla_with_kvcache,
                _repeat_heads(q, 2, heads),
                self._caches[0].pages,
                None,
                None,
                _VALUE_WIDTH,
                schedule,
                is_fp8_kvcache=True,
                indices=indices[0],
                attn_sink=sink,
                extra_k_cache=self._caches[1].pages if has_two else None,
                extra_indices_in_kvcache=indices[1] if has_two else None,
            )
            for q, indices in self._sets
        ]

    def expect(self, row: int) -> Sequence[Tensor]:
        q, indices = self._sets[-1]
        keys = [
            cache.read(_keep_valid(slots.flatten(0, 1)[row]))
            for cache, slots in zip(self._caches, indices, strict=True)
        ]
        return attend(q.flatten(0, 1)[row], torch.cat(keys), self._sink)


class SparseDecode(_DecodeCall):
    def __init__(self, shape: _shapes.SparseDecode, source: Source) -> None:
        filled = [_count_filled(slots, shape.half_empty) for slots in shape.slots]

        def choose() -> list[Tensor]:
            return [
                _empty_from(source.below(source.pool, shape.requests, shape.queries, slots), valid)
                for slots, valid in zip(shape.slots, filled, strict=True)
            ]

        super().__init__(shape, source, shape.requests, sum(filled), choose)


class Fp8Prefill(_DecodeCall):
    """One request, whose pages lie anywhere in the caches. V4's first cache is a window."""

    def __init__(self, shape: _shapes.Fp8Prefill, source: Source) -> None:
        own = torch.arange(shape.context - shape.queries, shape.context, device=source.device)

        def find_slots(positions: Tensor, page_size: int) -> Tensor:
            pages = source.shuffled(source.pool // page_size)[positions // page_size]
            return (pages * page_size + positions % page_size).where(positions >= 0, -1).int()[None]

        def choose() -> list[Tensor]:
            if shape.model == "v32":
                parts = [select(own, shape.slots[0], shape.selection)]
            else:
                window = own[:, None] + torch.arange(1 - shape.slots[0], 1, device=own.device)
                parts = [window, select(own // _V4_COMPRESSION, shape.slots[1], shape.selection)]
            return list(map(find_slots, parts, _PAGE_SIZES[shape.model]))

        super().__init__(shape, source, 1, sum(shape.slots), choose)

    def list_selections(self) -> Sequence[Tensor]:
        return self._sets[-1][1]


class DenseDecode(_Attention):
    def __init__(self, shape: _shapes.DenseDecode, source: Source) -> None:
        self._source = source
        self._lengths = list_lengths(shape.requests, shape.context, shape.varied)
        self.rows, self.heads = shape.requests * shape.queries, shape.heads
        read_bytes = 2 * _WIDTH * sum(self._lengths)
        sets, pages = source.count_sets(read_bytes), count_pages(max(self._lengths))
        tables = source.shuffled(sets, shape.requests, pages)
        cache = source.normal(tables.numel(), PAGE_SIZE, 1, _WIDTH)
        self._sets = [
            (source.normal(shape.requests, shape.queries, shape.heads, _WIDTH), cache, t.clone())
            for t in tables
        ]

    def bind(self, provider: Provider) -> list[Call]:
        return _bind_pages(provider, self._sets, self._source.integers(self._lengths))

    def expect(self, row: int) -> Sequence[Tensor]:
        q, cache, table = self._sets[-1]
        request, query = divmod(row, q.shape[1])
        seen = self._lengths[request] - (q.shape[1] - 1 - query)
        return attend(q[request, query], cache[table[request]].flatten(0, 2)[:seen])


class RaggedDecode(_Attention):
    """FlashMLA has no such kernel, so it is given the same keys in pages of bf16."""

    def __init__(self, shape: _shapes.RaggedDecode, source: Source) -> None:
        self._source, self._lossy = source, shape.lossy
        if shape.lossy:
            self.tolerance = _LOSSY_TOLERANCES[shape.lossy]
        self._lengths = list_lengths(shape.requests, shape.context, shape.varied)
        self._starts = [0, *accumulate(self._lengths)]
        tokens = self._starts[-1]
        self.rows, self.heads = shape.requests, shape.heads
        read_bytes = tokens * get_row_bytes(shape.format, _WIDTH)
        make: type[Fp8Rows | Mxfp4Rows] = Fp8Rows if shape.format == "fp8" else Mxfp4Rows
        self._sets = [
            (source.normal(shape.requests, shape.heads, _WIDTH), make(source, tokens, _WIDTH))
            for _ in range(source.count_sets(read_bytes))
        ]

    def remark(self, provider: Provider) -> str:
        return "on bf16" if provider.name == FLASH_MLA else ""

    def bind(self, provider: Provider) -> list[Call]:
        starts = self._source.integers(self._starts)
        if provider.name == FLASH_MLA:
            return self._bind_decoded(provider, starts)
        queries = self._source.integers(list(range(self.rows + 1)))
        decode = partial(provider.functions.mla_decode_ragged, lossy=self._lossy)
        return [
            partial(decode, q, kv.codes.unsqueeze(1), queries, starts, _WIDTH**-0.5, kv.scales)
            for q, kv in self._sets
        ]

    def _bind_decoded(self, provider: Provider, starts: Tensor) -> list[Call]:
        pages = count_pages(max(self._lengths))
        table = self._source.shuffled(self.rows, pages)
        positions = torch.arange(pages * PAGE_SIZE, device=starts.device)
        in_order = (starts[:-1, None] + positions).clamp(max=self._starts[-1] - 1)
        rows = in_order.view(-1, PAGE_SIZE, 1)[table.flatten().argsort()]
        sets = [(q.unsqueeze(1), kv.read(rows), table) for q, kv in self._sets]
        return _bind_pages(provider, sets, self._source.integers(self._lengths))

    def expect(self, row: int) -> Sequence[Tensor]:
        q, kv = self._sets[-1]
        return attend(q[row], kv.read(slice(*self._starts[row : row + 2])))[:1]

    def extract(self, result: Any, row: int) -> Sequence[Tensor]:
        return [result[row] if isinstance(result, Tensor) else result[0][row, 0]]

    def is_whole(self, result: Any) -> bool:
        return super().is_whole([result] if isinstance(result, Tensor) else result)
