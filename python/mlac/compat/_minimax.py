"""MiniMax's FP4 indexer, which scores blocks of 128 keys."""

import math

import torch
from torch import Tensor

from mlac import _formats
from mlac._entry import Array, Int, Out, Rows, entry
from mlac._format_table import BY_NAME
from mlac._indexing import spell_scores_in
from mlac._kernel import Kernel
from mlac._launcher import Result
from mlac._view import Keys, add_mask
from mlac._workspace import Workspace
from mlac.compat._shapes import check_shape, get_shape
from mlac.errors import ArgumentError

_PAGE_SIZE = 128
# How the scales of 128 rows lie, four to a row.
_ATOM = (32, 4, 4)
# The elements that share a scale.
_GROUPS = {name: BY_NAME[name].width // BY_NAME[name].scales_per_row for name in ("mxfp4", "nvfp4")}


def fp4_indexer_block_scores(
    q_fp4: Tensor,
    k_fp4: Tensor,
    q_scale: Tensor,
    k_scale: Tensor,
    cu_seqlens_q: Tensor,
    cu_seqlens_k: Tensor,
    cu_page_offsets: Tensor,
    *,
    max_seqlen_q: int,
    max_seqlen_k: int,
    kv_indices: Tensor,
    fp4_format: str,
    causal: bool = False,
    qo_offset: Tensor | None = None,
    scale_layout: str = "preordered_mma",
    out: Tensor | None = None,
    workspace: Workspace = None,
) -> Tensor:
    """Finds, for each head, the largest product with a visible key of each block.

    Args:
        q_fp4: [queries, heads, width / 2] bytes.
        k_fp4: [pages, kv_heads, 128, width / 2] bytes.
        q_scale, k_scale: If "public", as those with a row's scales for its bytes. If
            "preordered_mma", as fp4_indexer_reorder_scales returns them.
        cu_seqlens_q, cu_seqlens_k, cu_page_offsets: [requests + 1], int32. Running counts of
            the requests' queries, keys and entries of `kv_indices`.
        max_seqlen_q: Ignored.
        max_seqlen_k: Gives the number of blocks.
        kv_indices: [entries], int32. The requests' pages.
        fp4_format: "mxfp4" or "nvfp4".
        causal: Whether query t sees only the keys up to t + offset.
        qo_offset: [requests], int32. With `causal`, that offset; by default a request's keys less
            its queries.
        scale_layout: "public" or "preordered_mma".

    Returns:
        [heads, blocks, queries], f32; -inf where no key is visible.
    """
    queries, heads, row_size = get_shape("q_fp4", q_fp4, 3)
    pages, kv_heads = get_shape("k_fp4", k_fp4, 4)[:2]
    check_shape("k_fp4", k_fp4, pages, kv_heads, _PAGE_SIZE, row_size)
    if fp4_format not in _GROUPS:
        raise ArgumentError(f"'fp4_format' must be 'mxfp4' or 'nvfp4', found {fp4_format!r}")
    groups = 2 * row_size // _GROUPS[fp4_format]
    if interleaved := scale_layout == "preordered_mma":
        size = _count_interleaved_bytes(groups)
        q_scale = _view("q_scale", q_scale, heads, _count_pages(queries), size)
        k_scale = _view("k_scale", k_scale, pages, kv_heads, 1, size)
    elif scale_layout == "public":
        check_shape("k_scale", k_scale, pages, kv_heads, _PAGE_SIZE, groups)
    else:
        raise ArgumentError(
            f"'scale_layout' must be 'public' or 'preordered_mma', found {scale_layout!r}"
        )
    if max_seqlen_k < 0:
        raise ArgumentError(f"'max_seqlen_k' must not be negative, found {max_seqlen_k}")
    blocks = _count_pages(max_seqlen_k)
    if out is None:
        out = q_fp4.new_empty(heads, blocks, queries, dtype=torch.float32)
    check_shape("out", out, heads, blocks, queries)
    return _fp4_block_scores(
        q_fp4,
        k_fp4,
        q_scale,
        k_scale,
        cu_seqlens_q,
        cu_seqlens_k,
        cu_page_offsets,
        kv_indices,
        qo_offset,
        queries,
        blocks,
        fp4_format,
        interleaved,
        causal,
        out,
        workspace,
    )[0]


@entry
def _fp4_block_scores(
    q_fp4: Rows,
    k_fp4: Rows,
    q_scale: Array,
    k_scale: Array,
    cu_seqlens_q: Array,
    cu_seqlens_k: Array,
    cu_page_offsets: Array,
    kv_indices: Array,
    qo_offset: Array,
    queries: Int,
    blocks: Int,
    format: str,
    interleaved: bool,
    causal: bool,
    out: Out,
) -> Kernel:
    for operand in (cu_seqlens_q, cu_seqlens_k, cu_page_offsets, kv_indices):
        operand.get_rank(1)
    if qo_offset:
        qo_offset.get_rank(1)
    for codes, scales in ((q_fp4, q_scale), (k_fp4, k_scale)):
        _formats.check_type(codes, BY_NAME[format].code_dtype)
        _formats.check_type(scales, BY_NAME[format].scale_dtype)
    cache, scales = (operand.arrange(4, 0, 2, 1, 3) for operand in (k_fp4, k_scale))
    keys = Keys(
        cache, table=kv_indices, lengths=cu_seqlens_k, offsets=cu_page_offsets, scales=scales
    )
    if interleaved:
        q_scale = q_scale.arrange(3, 1, None, 0, 2)
    width = _formats.check_width(q_fp4, 2 * q_fp4.width)
    of_cache = format + "_interleaved" * interleaved
    kernel = spell_scores_in(format, of_cache, width, q_fp4, keys, blocks, q_scale)
    add_mask(kernel, causal, qo_offset)
    kernel.set(
        score_block=_PAGE_SIZE,
        cumulative=True,
        clean=True,
        q_interleaved=interleaved,
    )
    kernel.set(page_size=_PAGE_SIZE)
    kernel.offer(query_offsets=cu_seqlens_q)
    kernel.bind(queries=queries)
    shape = (*q_fp4.shape[:2], blocks.value)
    kernel.results = [Result(torch.float32, shape, out.arrange(3, 2, 0, 1))]
    return kernel


def fp4_indexer_reorder_scales(q_scale: Tensor, k_scale: Tensor) -> tuple[Tensor, Tensor]:
    """From the "public" layout to "preordered_mma". Rows and scales are padded with zeros.

    Returns:
        [heads, queries / 128, scales / 4, 32, 4, 4] and
        [pages * kv_heads, 1, scales / 4, 32, 4, 4].
    """
    queries, heads, groups = get_shape("q_scale", q_scale, 3)
    pages, kv_heads = get_shape("k_scale", k_scale, 4)[:2]
    check_shape("k_scale", k_scale, pages, kv_heads, _PAGE_SIZE, groups)
    size = _count_interleaved_bytes(groups)
    q_out = q_scale.new_empty(heads, _count_pages(queries), size)
    k_out = k_scale.new_empty(pages, kv_heads, size)
    _interleave_scales(q_scale, q_out.transpose(0, 1), None)
    _interleave_scales(k_scale.transpose(1, 2), k_out, None)
    atoms = (size // math.prod(_ATOM), *_ATOM)
    return q_out.view(*q_out.shape[:2], *atoms), k_out.view(pages * kv_heads, 1, *atoms)


@entry
def _interleave_scales(scales: Rows, out: Out) -> Kernel:
    """From [tokens, heads, scales], or the same in pages, to [pages, heads, bytes]."""
    *rows, heads, _ = scales.shape
    kernel = Kernel("interleave", count=scales.width, paged=len(rows) == 2)
    kernel.bind(scales=scales)
    pages = rows[0] if len(rows) == 2 else _count_pages(rows[0])
    shape = (pages, 1, heads, _count_interleaved_bytes(scales.width))
    kernel.results = [Result(scales.dtype, shape, out.insert_axis(3, 1))]
    return kernel


def _count_interleaved_bytes(groups: int) -> int:
    """Of one page and head, whose rows' scales are padded to a multiple of 4."""
    return _PAGE_SIZE * (groups + -groups % 4)


def _count_pages(rows: int) -> int:
    return -(-rows // _PAGE_SIZE)


def _view(name: str, scales: object, *shape: int) -> Tensor:
    size = math.prod(shape)
    if not isinstance(scales, Tensor) or scales.numel() != size or not scales.is_contiguous():
        raise ArgumentError(
            f"'{name}' must be {size} contiguous bytes, as 'scale_layout' is 'preordered_mma'"
        )
    return scales.view(shape)
