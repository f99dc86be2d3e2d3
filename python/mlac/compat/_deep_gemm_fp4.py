"""DeepGEMM's newer names for token scores, which also take MXFP4 and score candidates.

A *pair* is rows and their scales. For FP8 queries the scales are None, and for FP8 keys f32. For
MXFP4, a row is bytes, and its scales are one int32 of up to four e8m0.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from mlac import _arrays
from mlac._indexing import token_scores
from mlac._parameter import Parameter
from mlac._view import View
from mlac._workspace import Workspace
from mlac.compat._shapes import check_shape, get_shape
from mlac.errors import ArgumentError

Pair = tuple[Tensor, Tensor | None]

# DeepGEMM's callers read rows of scores with aligned vector loads.
_ROW_ALIGNMENT = 1024
# The bytes of FP4 that share a scale.
_GROUP_BYTES = 16


class _Rows(NamedTuple):
    codes: Tensor
    scales: Tensor | None
    format: str | None


def _unpack(name: str, pair: object, rank: int) -> _Rows:
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        found = type(pair).__name__
        raise ArgumentError(f"'{name}' must be a pair of rows and their scales, found {found}")
    codes, scales = (_arrays.adopt(Parameter(name), part) for part in pair)
    *rows, size = get_shape(f"{name}[0]", codes, rank)
    if scales is None:
        return _Rows(codes, None, None)
    check_shape(f"{name}[1]", scales, *rows)
    if scales.dtype != torch.int32:
        return _Rows(codes, scales[..., None], None)
    return _Rows(codes, scales[..., None].view(torch.uint8)[..., : size // _GROUP_BYTES], "mxfp4")


def _get_scores(
    out: Tensor | None, like: Tensor, rows: int, columns: int, dtype: torch.dtype
) -> Tensor:
    if dtype not in (torch.float32, torch.bfloat16):
        raise ArgumentError(f"'logits_dtype' must be f32 or bf16, found {dtype}")
    if out is not None:
        check_shape("out", out, rows, columns)
        return out
    if columns < 0:
        raise ArgumentError(f"the number of columns must not be negative, found {columns}")
    padding = -columns % (_ROW_ALIGNMENT // dtype.itemsize)
    return like.new_empty(rows, columns + padding, dtype=dtype)[:, :columns]


def fp8_fp4_mqa_logits(
    q: Pair,
    kv: Pair,
    weights: Tensor,
    cu_seq_len_k_start: Tensor,
    cu_seq_len_k_end: Tensor,
    clean_logits: bool = True,
    max_seqlen_k: int = 0,
    logits_dtype: torch.dtype = torch.float32,
    *,
    fnuz: bool = False,
    out: Tensor | None = None,
    workspace: Workspace = None,
) -> Tensor:
    """As `fp8_mqa_logits`, with `q` a pair too. The result's rows are padded to 1,024 bytes.

    Args:
        weights: f32 or bf16.
        logits_dtype: f32 or bf16.
    """
    queries, keys = _unpack("q", q, 3), _unpack("kv", kv, 2)
    columns = max_seqlen_k or len(keys.codes)
    return token_scores(
        queries.codes,
        View(keys.codes, scales=keys.scales, fnuz=fnuz, format=keys.format),
        weights,
        q_scales=queries.scales,
        q_format=queries.format,
        dtype=logits_dtype,
        columns=columns,
        starts=cu_seq_len_k_start,
        ends=cu_seq_len_k_end,
        relative=max_seqlen_k != 0,
        clean=clean_logits,
        out=_get_scores(out, queries.codes, len(queries.codes), columns, logits_dtype),
        workspace=workspace,
    )


def _score_pages(
    q: Pair,
    view: View,
    weights: Tensor,
    context_lens: Tensor,
    columns: int,
    clean: bool,
    dtype: torch.dtype,
    out: Tensor | None,
    workspace: Workspace,
) -> Tensor:
    queries = _unpack("q", q, 4)
    requests, each, heads, _ = queries.codes.shape
    check_shape("weights", weights, requests * each, heads)
    scores = _get_scores(out, queries.codes, requests * each, columns, dtype)
    by_query = len(_arrays.get_shape("context_lens", context_lens)) == 2
    token_scores(
        queries.codes,
        view if by_query else view._replace(lengths=context_lens),
        weights.view(requests, each, heads),
        q_scales=queries.scales,
        q_format=queries.format,
        dtype=dtype,
        columns=columns,
        causal=not by_query,
        ends=context_lens if by_query else None,
        clean=clean,
        out=scores.view(requests, each, columns),
        workspace=workspace,
    )
    return scores


def fp8_fp4_paged_mqa_logits(
    q: Pair,
    kv_cache: Tensor,
    weights: Tensor,
    context_lens: Tensor,
    block_table: Tensor,
    schedule_meta: object,
    max_context_len: int,
    clean_logits: bool = False,
    logits_dtype: torch.dtype = torch.float32,
    indices: Tensor | None = None,
    *,
    fnuz: bool = False,
    out: Tensor | None = None,
    workspace: Workspace = None,
) -> Tensor:
    """As `fp8_paged_mqa_logits`, with `q` a pair. The result's rows are padded to 1,024 bytes.

    Args:
        weights: f32 or bf16.
        logits_dtype: f32 or bf16.
        indices: Ignored. It only tells DeepGEMM which rows of `block_table` are the same.
    """
    get_shape("block_table", block_table, 2)
    view = View(kv_cache, table=block_table, fnuz=fnuz)
    return _score_pages(
        q, view, weights, context_lens, max_context_len, clean_logits, logits_dtype, out, workspace
    )


class SparseMetadata(NamedTuple):
    """Holds the caller's tensors, so cannot go stale."""

    blocks: Tensor
    block: int
    ends: Tensor
    starts: Tensor | None = None
    is_unaligned: bool = False
    table: Tensor | None = None


def get_sparse_mqa_logits_metadata(
    cu_seq_len_k_start: Tensor,
    cu_seq_len_k_end: Tensor,
    num_kv_tokens: int,
    sparse_kv_block_indices: Tensor,
    qk_dtype: object,
    sparse_block_kv: int,
    use_unaligned_ks: bool = False,
) -> SparseMetadata:
    """Names each query's candidates, for `fp8_fp4_sparse_mqa_logits`.

    Args:
        cu_seq_len_k_start, cu_seq_len_k_end: [queries]. Keys outside this range score -inf.
        num_kv_tokens, qk_dtype: Ignored.
        sparse_kv_block_indices: [queries, blocks], each of `sparse_block_kv` keys.
        use_unaligned_ks: Each block is moved by its query's start, modulo the size of a block.
    """
    blocks, block = sparse_kv_block_indices, sparse_block_kv
    return SparseMetadata(blocks, block, cu_seq_len_k_end, cu_seq_len_k_start, use_unaligned_ks)


def get_paged_sparse_mqa_logits_metadata(
    context_lens: Tensor,
    block_table: Tensor,
    indices: Tensor | None,
    page_kv: int,
    sparse_kv_block_indices: Tensor,
    qk_dtype: object,
    sparse_block_kv: int,
) -> SparseMetadata:
    """Names each query's candidates, for `fp8_fp4_paged_sparse_mqa_logits`.

    Args:
        context_lens: [queries] or [queries, 1]. Later keys score -inf.
        block_table: [queries, pages].
        indices, page_kv, qk_dtype: Ignored.
        sparse_kv_block_indices: [queries, blocks], each of `sparse_block_kv` positions.
    """
    return SparseMetadata(sparse_kv_block_indices, sparse_block_kv, context_lens, table=block_table)


def _check_metadata(
    metadata: object, blocks: int, block: int, is_unaligned: bool, is_paged: bool
) -> SparseMetadata:
    maker = f"get_{'paged_' if is_paged else ''}sparse_mqa_logits_metadata"
    if not isinstance(metadata, SparseMetadata) or (metadata.table is not None) != is_paged:
        raise ArgumentError(f"'metadata' must come from mlac.compat.{maker}")
    count = get_shape("sparse_kv_block_indices", metadata.blocks, 2)[1]
    for name, found, expected in (
        ("num_max_sparse_blocks", blocks, count),
        ("sparse_block_kv", block, metadata.block),
        ("use_unaligned_ks", bool(is_unaligned), bool(metadata.is_unaligned)),
    ):
        if found != expected:
            raise ArgumentError(f"'{name}' must be {expected}, as in 'metadata'; found {found}")
    return metadata


def _get_score_type(weights: object) -> torch.dtype:
    is_wide = getattr(_arrays.adopt(Parameter("weights"), weights), "dtype", None) == torch.float32
    return torch.float32 if is_wide else torch.bfloat16


def fp8_fp4_sparse_mqa_logits(
    q: Pair,
    kv: Pair,
    weights: Tensor,
    metadata: SparseMetadata,
    num_max_sparse_blocks: int,
    sparse_block_kv: int,
    use_unaligned_ks: bool = False,
    *,
    fnuz: bool = False,
    out: Tensor | None = None,
    workspace: Workspace = None,
) -> Tensor:
    """Scores the keys of each query's candidate blocks. The last three must be as in `metadata`.

    Returns:
        [queries, num_max_sparse_blocks * sparse_block_kv]: f32 if `weights` are, and else bf16.
    """
    own = _check_metadata(metadata, num_max_sparse_blocks, sparse_block_kv, use_unaligned_ks, False)
    queries, keys = _unpack("q", q, 3), _unpack("kv", kv, 2)
    view = View(
        keys.codes, own.blocks, scales=keys.scales, block=own.block, fnuz=fnuz, format=keys.format
    )
    if own.is_unaligned and own.starts is not None:
        firsts = own.blocks.long() * own.block + (own.starts % own.block)[:, None]
        positions = firsts[:, :, None] + torch.arange(own.block, device=firsts.device)
        view = view._replace(indices=positions.flatten(1), block=None)
    columns, dtype = num_max_sparse_blocks * sparse_block_kv, _get_score_type(weights)
    return token_scores(
        queries.codes,
        view,
        weights,
        q_scales=queries.scales,
        q_format=queries.format,
        dtype=dtype,
        starts=own.starts,
        ends=own.ends,
        clean=False,
        out=_get_scores(out, queries.codes, len(queries.codes), columns, dtype),
        workspace=workspace,
    )


def fp8_fp4_paged_sparse_mqa_logits(
    q: Pair,
    kv_cache: Tensor,
    weights: Tensor,
    metadata: SparseMetadata,
    num_max_sparse_blocks: int,
    sparse_block_kv: int,
    *,
    fnuz: bool = False,
    out: Tensor | None = None,
    workspace: Workspace = None,
) -> Tensor:
    """As `fp8_fp4_sparse_mqa_logits`, over pages. `q` holds [queries, 1, heads, row]."""
    own = _check_metadata(metadata, num_max_sparse_blocks, sparse_block_kv, False, True)
    view = View(kv_cache, own.blocks[:, None], own.table, block=own.block, fnuz=fnuz)
    columns, dtype = num_max_sparse_blocks * sparse_block_kv, _get_score_type(weights)
    ends = own.ends.reshape(-1, 1)
    return _score_pages(q, view, weights, ends, columns, False, dtype, out, workspace)
