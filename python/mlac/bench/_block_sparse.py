"""MiniMax M3's attention to chosen blocks of keys."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

import mlac
from mlac.bench import _shapes
from mlac.bench._inputs import E4M3, Source, count_pages
from mlac.bench._providers import FLASHINFER_MSA, FLEX, Provider
from mlac.bench._selections import select
from mlac.bench._workload import Call, Workload

_KV_HEADS, _GROUP, _WIDTH, _BLOCK = 4, 16, 128, 128
# The fastest of twelve sets on an H100.
_FLEX_OPTIONS = {"BLOCK_M": _GROUP, "BLOCK_N": 32, "num_warps": 1, "num_stages": 3}


class BlockSparse(Workload):
    """Both providers read the same memory. A query's blocks are in order, as top-k gives them."""

    tolerance = 5e-3

    def __init__(self, shape: _shapes.BlockSparse, source: Source) -> None:
        self.rows = shape.requests * shape.queries
        lists = (shape.requests, shape.queries, _KV_HEADS)
        read_keys = shape.requests * min(shape.context, shape.queries * shape.blocks * _BLOCK)

        def choose() -> Tensor:
            chosen = source.distinct(shape.context // _BLOCK, self.rows * _KV_HEADS, shape.blocks)
            return chosen.sort().values.view(*lists, -1)

        self._keys, self._values = source.normal(
            2, shape.requests, _KV_HEADS, shape.context, _WIDTH
        )
        self._sets = [
            (source.normal(*lists, _GROUP, _WIDTH), choose())
            for _ in range(source.count_sets(read_keys * _KV_HEADS * _WIDTH * 4))
        ]

    def bind(self, provider: Provider) -> list[Call]:
        if provider.name == FLEX:
            return self._bind_flex(provider.functions)
        keys, values = self._keys.transpose(1, 2), self._values.transpose(1, 2)
        view = partial(mlac.View, keys, values=values, block=_BLOCK, by_request=True)
        return [
            partial(mlac.attention, q.flatten(2, 3), view(chosen), _WIDTH**-0.5)
            for q, chosen in self._sets
        ]

    def _bind_flex(self, flex: Any) -> list[Call]:
        """Its rows share their blocks, so a tile of them is one query's heads."""
        attend = flex.flex_attention
        if self._keys.is_cuda:
            attend = partial(torch.compile(attend, dynamic=False), kernel_options=_FLEX_OPTIONS)
        calls = []
        for q, chosen in self._sets:
            rows = q.transpose(1, 2).flatten(2, 3)
            mask = self._make_mask(flex, chosen.transpose(1, 2))
            calls.append(partial(attend, rows, self._keys, self._values, block_mask=mask))
        return calls

    def _make_mask(self, flex: Any, chosen: Tensor) -> Any:
        """Of whole blocks, for which a compiled kernel does not call `is_chosen`."""
        context = self._keys.shape[2]
        blocks = torch.nn.functional.pad(chosen, (0, context // _BLOCK - chosen.shape[-1]))
        counts = torch.full_like(blocks[..., 0], chosen.shape[-1])
        listed = torch.zeros_like(blocks, dtype=torch.bool).scatter_(-1, chosen.long(), True)

        def is_chosen(request: Tensor, head: Tensor, row: Tensor, key: Tensor) -> Tensor:
            return listed[request, head, row // _GROUP, key // _BLOCK]

        return flex.BlockMask.from_kv_blocks(
            torch.zeros_like(counts),
            blocks,
            counts,
            blocks,
            BLOCK_SIZE=(_GROUP, _BLOCK),
            mask_mod=is_chosen,
            compute_q_blocks=False,
        )

    def expect(self, row: int) -> Sequence[Tensor]:
        q, chosen = self._sets[-1]
        request, query = divmod(row, q.shape[1])
        at = torch.arange(_KV_HEADS, device=q.device)[:, None], chosen[request, query]
        keys, values = (
            cache[request].view(_KV_HEADS, -1, _BLOCK, _WIDTH)[at].flatten(1, 2).double()
            for cache in (self._keys, self._values)
        )
        return [(q[request, query].double() @ keys.mT / _WIDTH**0.5).softmax(-1) @ values]

    def extract(self, result: Any, row: int) -> Sequence[Tensor]:
        if isinstance(result, Tensor):
            out = torch.unflatten(result, 2, (-1, _GROUP)).transpose(1, 2)
        else:
            out = torch.unflatten(result[0], 2, (-1, _GROUP))
        return [out[divmod(row, out.shape[1])]]

    def is_whole(self, result: Any) -> bool:
        return bool((result if isinstance(result, Tensor) else result[0]).isfinite().all())


class PagedBlocks(Workload):
    """Causal. A page is one block, whose rows hold an FP8 key and then its value."""

    tolerance = 5e-3

    def __init__(self, shape: _shapes.PagedBlocks, source: Source) -> None:
        self._shape, self._source = shape, source
        self.rows, self._past = shape.requests * shape.queries, shape.context - shape.queries
        read_keys = shape.requests * min(shape.context, shape.queries * shape.blocks * _BLOCK)
        moved_bytes = 2 * _KV_HEADS * _WIDTH * (read_keys + 2 * self.rows * _GROUP)
        sets, pages = source.count_sets(moved_bytes), count_pages(shape.context, _BLOCK)
        tables = source.shuffled(sets, shape.requests, pages)
        cache = source.normal(tables.numel(), _KV_HEADS, _BLOCK, 2 * _WIDTH, dtype=E4M3)
        self._keys, self._values = cache.chunk(2, -1)
        positions = torch.arange(self._past, shape.context, device=source.device)
        own = positions.repeat(shape.requests) // _BLOCK
        self._chosen = torch.stack(
            [select(own, shape.blocks, shape.selection) for _ in range(_KV_HEADS)]
        )
        self._sets = [
            (source.normal(self.rows, _KV_HEADS * _GROUP, _WIDTH), table.clone())
            for table in tables
        ]

    def bind(self, provider: Provider) -> list[Call]:
        if provider.name == FLASHINFER_MSA:
            return self._bind_flashinfer(provider.functions)
        batch = self._shape.requests, self._shape.queries
        chosen = self._chosen.transpose(0, 1).reshape(*batch, _KV_HEADS, -1).contiguous()
        keys, values = self._keys.transpose(1, 2), self._values.transpose(1, 2)
        view = partial(mlac.View, keys, chosen, values=values, block=_BLOCK)
        attend = partial(mlac.attention, causal=True, offset=self._past)
        return [
            partial(attend, q.view(*batch, -1, _WIDTH), view(table), _WIDTH**-0.5)
            for q, table in self._sets
        ]

    def _bind_flashinfer(self, msa: Any) -> list[Call]:
        shape = self._shape
        attend = msa.msa_sparse_decode_attention
        if shape.queries > 1:
            starts = self._source.integers(list(range(0, self.rows + 1, shape.queries)))
            attend = partial(msa.msa_sparse_attention, cu_seqlens_q=starts)
        lengths = self._source.integers([shape.context] * shape.requests)
        attend = partial(attend, seqused_k=lengths, causal=True)
        # Without `out`, it would clear one in each call.
        return [
            partial(
                attend,
                q,
                self._keys,
                self._values,
                self._chosen,
                page_table=table,
                out=torch.empty_like(q),
            )
            for q, table in self._sets
        ]

    def expect(self, row: int) -> Sequence[Tensor]:
        q, table = self._sets[-1]
        request, query = divmod(row, self._shape.queries)
        chosen = self._chosen[:, row]
        at = table[request, chosen], torch.arange(_KV_HEADS, device=q.device)[:, None]
        keys, values = (
            cache.view(torch.uint8)[at].view(E4M3).flatten(1, 2).double()
            for cache in (self._keys, self._values)
        )
        positions = (chosen[..., None] * _BLOCK + torch.arange(_BLOCK, device=q.device)).flatten(1)
        is_hidden = (positions < 0) | (positions > self._past + query)
        scores = q[row].double().view(_KV_HEADS, _GROUP, _WIDTH) @ keys.mT / _WIDTH**0.5
        weights = scores.masked_fill(is_hidden[:, None], -torch.inf).softmax(-1)
        return [(weights @ values).flatten(0, 1)]

    def extract(self, result: Any, row: int) -> Sequence[Tensor]:
        return [(result if isinstance(result, Tensor) else result[0].flatten(0, 1))[row]]

    def is_whole(self, result: Any) -> bool:
        return bool((result if isinstance(result, Tensor) else result[0]).isfinite().all())

    def list_selections(self) -> Sequence[Tensor]:
        return [self._chosen]
