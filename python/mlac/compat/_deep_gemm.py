"""DeepGEMM's token scores: k_scale * the sum over heads of weights * relu(q . k)."""

import functools
from typing import Any

import torch
from torch import Tensor

from mlac import formats, variants
from mlac._workspace import Workspace
from mlac.compat._dispatch import check_int, check_shape, get_launcher, get_shape, is_fnuz
from mlac.errors import ArgumentError
from mlac.formats import Format


def fp8_mqa_logits(
    q: Tensor,
    kv: tuple[Tensor, Tensor],
    weights: Tensor,
    cu_seq_len_k_start: Tensor,
    cu_seq_len_k_end: Tensor,
    clean_logits: bool = True,
    max_seqlen_k: int = 0,
    *,
    fnuz: bool = False,
    out: Tensor | None = None,
    workspace: Workspace = None,
) -> Tensor:
    """Scores each query's own range of the keys.

    Args:
        q: [queries, heads, width].
        kv: The keys, [keys, width] of e4m3, and their scales, [keys] of f32.
        weights: [queries, heads], f32.
        cu_seq_len_k_start, cu_seq_len_k_end: [queries], int32. Each query's range.
        clean_logits: Whether scores outside the range are -inf, and not unspecified.
        max_seqlen_k: If not 0, the number of columns, of which the first is the range's start.

    Returns:
        [queries, keys or max_seqlen_k], f32.
    """
    if not isinstance(kv, tuple | list) or len(kv) != 2:
        raise ArgumentError(f"'kv' must be a pair of keys and scales, found {type(kv).__name__}")
    k, k_scale = kv
    keys = choose_scaled_format(k, 2, get_shape("q", q, 3)[2], fnuz)
    get_shape("k_scale", k_scale, 1)
    arguments: list[Any] = [q, k.unsqueeze(1), k_scale[:, None, None], weights]
    arguments += (cu_seq_len_k_start, cu_seq_len_k_end)
    if relative := check_int("max_seqlen_k", max_seqlen_k) != 0:
        arguments.append(max_seqlen_k)
    launcher = get_launcher(variants.ranged_scores, q, q.dtype, keys, bool(clean_logits), relative)
    if out is None:
        return launcher(arguments, (), workspace)[0].squeeze(1)
    check_shape("out", out, q.shape[0], max_seqlen_k or k.shape[0])
    launcher(arguments, (out.unsqueeze(1),), workspace)
    return out


def get_paged_mqa_logits_metadata(context_lens: Tensor, block_kv: int, num_sms: int) -> Tensor:
    """Zeros of DeepGEMM's shape. Each call shares out its own work, so nothing can go stale."""
    return context_lens.new_zeros(num_sms + 1, 2)


def fp8_paged_mqa_logits(
    q: Tensor,
    kv_cache: Tensor,
    weights: Tensor,
    context_lens: Tensor,
    block_table: Tensor,
    schedule_meta: object,
    max_context_len: int,
    clean_logits: bool = False,
    *,
    fnuz: bool = False,
    out: Tensor | None = None,
    workspace: Workspace = None,
) -> Tensor:
    """Scores each request's pages of keys.

    Args:
        q: [requests, queries, heads, width].
        kv_cache: [pages, page_size, 1, row], in the indexer's FP8 or MXFP4 format.
        weights: [requests * queries, heads], f32.
        context_lens: int32. The keys that each query sees, as [requests, queries]; or as
            [requests], those that the last one sees, with one fewer for each before it.
        block_table: [requests, pages], int32.
        schedule_meta: Ignored.
        max_context_len: The number of columns.
        clean_logits: Whether scores of keys not seen are -inf, and not unspecified.

    Returns:
        [requests * queries, max_context_len], f32.
    """
    requests, queries, heads, width = get_shape("q", q, 4)
    row_size = get_shape("kv_cache", kv_cache, 4)[3]
    keys = _choose_paged_format(kv_cache.dtype, row_size, width, bool(fnuz))
    check_shape("weights", weights, requests * queries, heads)
    check_int("max_context_len", max_context_len)
    by_query = isinstance(context_lens, Tensor) and context_lens.dim() == 2
    launcher = get_launcher(variants.paged_scores, q, q.dtype, keys, bool(clean_logits), by_query)
    weights = weights.view(requests, queries, heads)
    arguments = (q, kv_cache, weights, context_lens, block_table, max_context_len)
    if out is None:
        return launcher(arguments, (), workspace)[0].view(requests * queries, max_context_len)
    check_shape("out", out, requests * queries, max_context_len)
    launcher(arguments, (out.view(requests, queries, 1, max_context_len),), workspace)
    return out


def choose_scaled_format(k: Tensor, rank: int, width: int, fnuz: bool) -> Format:
    """Of FP8 keys with an f32 scale each, apart."""
    if (found := get_shape("k", k, rank)[-1]) != width:
        raise ArgumentError(f"'k' must be {width} wide, as 'q' is; found {found}")
    return _get_scaled_format(width, is_fnuz("k", k.dtype, bool(fnuz)))


@functools.cache
def _get_scaled_format(width: int, fnuz: bool) -> Format:
    return formats.blockwise_fp8(width, width, fnuz)


@functools.cache
def _choose_paged_format(dtype: torch.dtype, row_size: int, width: int, fnuz: bool) -> Format:
    fp8 = formats.indexer_fp8(width, is_fnuz("kv_cache", dtype, fnuz))
    mxfp4 = formats.indexer_mxfp4(width)
    if row_size not in (fp8.row_size, mxfp4.row_size):
        raise ArgumentError(
            f"'kv_cache' must have rows of {fp8.row_size} or {mxfp4.row_size} bytes, as 'q' is "
            f"{width} wide; found {row_size}"
        )
    return fp8 if row_size == fp8.row_size else mxfp4
