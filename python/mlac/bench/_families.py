"""Which workload each kind of shape has."""

from collections.abc import Callable
from typing import Any

from mlac.bench import _attention, _block_sparse, _bounded, _indexing, _prefill, _shapes
from mlac.bench._inputs import Source
from mlac.bench._workload import Workload

_WORKLOADS: dict[type, Callable[[Any, Source], Workload]] = {
    _shapes.SparsePrefill: _attention.SparsePrefill,
    _shapes.Fp8Prefill: _attention.Fp8Prefill,
    _shapes.RaggedPrefill: _prefill.RaggedPrefill,
    _shapes.DensePrefill: _prefill.DensePrefill,
    _shapes.SparseDecode: _attention.SparseDecode,
    _shapes.WindowDecode: _bounded.WindowDecode,
    _shapes.PoolDecode: _bounded.PoolDecode,
    _shapes.CandidateScores: _bounded.CandidateScores,
    _shapes.DenseDecode: _attention.DenseDecode,
    _shapes.RaggedDecode: _attention.RaggedDecode,
    _shapes.BlockScores: _indexing.BlockScores,
    _shapes.TopK: _indexing.TopK,
    _shapes.PrefillScores: _indexing.PrefillScores,
    _shapes.DecodeScores: _indexing.DecodeScores,
    _shapes.BlockSparse: _block_sparse.BlockSparse,
    _shapes.PagedBlocks: _block_sparse.PagedBlocks,
}


def make_workload(shape: _shapes.Shape, source: Source) -> Workload:
    return _WORKLOADS[type(shape)](shape, source)
