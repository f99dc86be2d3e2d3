"""MiniMax's FP4 indexer, which scores blocks of 128 keys."""

import math
from typing import Any

import torch
from torch import Tensor

from mlac import variants
from mlac._workspace import Workspace
from mlac.compat._dispatch import check_int, check_shape, get_launcher, get_shape
from mlac.errors import ArgumentError
from mlac.variants._indexer import PAGE_SIZE, count_interleaved_bytes, count_scales

# How the scales of 128 rows lie, four to a row.
_ATOM = (32, 4, 4)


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
        qo_offset: [requests], int32. That offset; by default a request's keys less its queries.
        scale_layout: "public" or "preordered_mma".

    Returns:
        [heads, blocks, queries], f32; -inf where no key is visible.
    """
    queries, heads, row_size = get_shape("q_fp4", q_fp4, 3)
    pages, kv_heads = get_shape("k_fp4", k_fp4, 4)[:2]
    check_shape("k_fp4", k_fp4, pages, kv_heads, PAGE_SIZE, row_size)
    groups = count_scales(fp4_format, 2 * row_size)
    arguments: list[Any] = [q_fp4, k_fp4.transpose(1, 2)]
    if interleaved := scale_layout == "preordered_mma":
        size = count_interleaved_bytes(groups)
        arguments += (
            _view("q_scale", q_scale, heads, _count_pages(queries), 1, size).permute(1, 2, 0, 3),
            _view("k_scale", k_scale, pages, 1, kv_heads, size),
            queries,
        )
    elif scale_layout == "public":
        check_shape("k_scale", k_scale, pages, kv_heads, PAGE_SIZE, groups)
        arguments += (q_scale, k_scale.transpose(1, 2))
    else:
        raise ArgumentError(
            f"'scale_layout' must be 'public' or 'preordered_mma', found {scale_layout!r}"
        )
    if check_int("max_seqlen_k", max_seqlen_k) < 0:
        raise ArgumentError(f"'max_seqlen_k' must not be negative, found {max_seqlen_k}")
    blocks = _count_pages(max_seqlen_k)
    arguments += (cu_seqlens_q, cu_seqlens_k, cu_page_offsets, kv_indices, blocks)
    if offset := bool(causal) and qo_offset is not None:
        arguments.append(qo_offset)

    if out is None:
        out = torch.empty(heads, blocks, queries, dtype=torch.float32, device=q_fp4.device)
    check_shape("out", out, heads, blocks, queries)
    options = (fp4_format, 2 * row_size, interleaved, bool(causal), offset)
    launcher = get_launcher(variants.block_scores, q_fp4, *options)
    launcher(arguments, (out.permute(2, 0, 1),), workspace)
    return out


def fp4_indexer_reorder_scales(q_scale: Tensor, k_scale: Tensor) -> tuple[Tensor, Tensor]:
    """From the "public" layout to "preordered_mma". Rows and scales are padded with zeros.

    Returns:
        [heads, queries / 128, scales / 4, 32, 4, 4] and
        [pages * kv_heads, 1, scales / 4, 32, 4, 4].
    """
    queries, heads, groups = get_shape("q_scale", q_scale, 3)
    pages, kv_heads = get_shape("k_scale", k_scale, 4)[:2]
    check_shape("k_scale", k_scale, pages, kv_heads, PAGE_SIZE, groups)
    size = count_interleaved_bytes(groups)
    q_out = q_scale.new_empty(heads, _count_pages(queries), 1, size)
    k_out = k_scale.new_empty(pages, 1, kv_heads, size)
    get_launcher(variants.interleave_scales, q_scale, groups)(
        (q_scale, k_scale.transpose(1, 2)), (q_out.permute(1, 2, 0, 3), k_out), None
    )
    atoms = (size // math.prod(_ATOM), *_ATOM)
    return q_out.view(*q_out.shape[:2], *atoms), k_out.view(pages * kv_heads, 1, *atoms)


def _count_pages(rows: int) -> int:
    return -(-rows // PAGE_SIZE)


def _view(name: str, scales: object, *shape: int) -> Tensor:
    size = math.prod(shape)
    if not isinstance(scales, Tensor) or scales.numel() != size or not scales.is_contiguous():
        raise ArgumentError(
            f"'{name}' must be {size} contiguous bytes, as 'scale_layout' is 'preordered_mma'"
        )
    return scales.view(shape)
