"""MiniMax M3's attention to chosen blocks of keys."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

import mlac
from mlac.bench import _shapes
from mlac.bench._inputs import Source
from mlac.bench._providers import FLEX, Provider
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
