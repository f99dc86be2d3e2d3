"""FlashMLA's interface."""

from typing import Any

import torch
from torch import Tensor

from mlac import variants
from mlac._workspace import Workspace
from mlac.compat._dispatch import (
    append_scale,
    check_int,
    get_attention_launcher,
    get_format,
    get_shape,
)
from mlac.errors import ArgumentError


def flash_mla_sparse_fwd(
    q: Tensor,
    kv: Tensor,
    indices: Tensor,
    sm_scale: float,
    d_v: int = 512,
    attn_sink: Tensor | None = None,
    topk_length: Tensor | None = None,
    *,
    out: Tensor | None = None,
    workspace: Workspace = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """Attends each query to the rows of `kv` that `indices` names.

    Args:
        q: [queries, heads, d_qk], bf16 or f16.
        kv: [keys, kv_heads, d_qk], of the same type.
        indices: [queries, kv_heads, slots], int32. One outside `kv` is ignored.
        sm_scale: Multiplies the scores.
        d_v: A row's first `d_v` elements are its value.
        attn_sink: [heads], f32. Multiplies the output by sigmoid(lse - attn_sink).
        topk_length: [queries], int32. Later slots are ignored.

    Returns:
        out [queries, heads, d_v], max_logits [queries, heads] and lse [queries, heads].
        A query with nothing to attend to gets 0, -inf and +inf.
    """
    width = get_shape("q", q, 3)[2]
    arguments: list[Any] = [q, kv, indices, sm_scale]
    if sink := attn_sink is not None:
        arguments.append(attn_sink)
    if lengths := topk_length is not None:
        arguments.append(topk_length)
    launcher = get_attention_launcher(
        variants.sparse_prefill, q, width, check_int("d_v", d_v), sink, lengths
    )
    out, max_logits, lse = launcher(arguments, (out,), workspace)
    return out, max_logits, lse


class FlashMLASchedMeta:
    """Holds nothing, so cannot go stale: each call divides its work on the device."""


def get_mla_metadata(*args: object, **kwargs: object) -> tuple[FlashMLASchedMeta, None]:
    """Ignores its arguments."""
    return FlashMLASchedMeta(), None


def flash_mla_with_kvcache(
    q: Tensor,
    k_cache: Tensor,
    block_table: Tensor | None,
    cache_seqlens: Tensor | None,
    head_dim_v: int,
    tile_scheduler_metadata: object,
    num_splits: object = None,
    softmax_scale: float | None = None,
    causal: bool = False,
    is_fp8_kvcache: bool = False,
    indices: Tensor | None = None,
    attn_sink: Tensor | None = None,
    extra_k_cache: Tensor | None = None,
    extra_indices_in_kvcache: Tensor | None = None,
    topk_length: Tensor | None = None,
    extra_topk_length: Tensor | None = None,
    *,
    descale_q: Tensor | float | None = None,
    descale_k: Tensor | float | None = None,
    fnuz: bool = False,
    extra_fnuz: bool | None = None,
    out: Tensor | None = None,
    workspace: Workspace = None,
) -> tuple[Tensor, Tensor]:
    """Attends each request's queries to its pages or, given `indices`, to the slots named.

    Args:
        q: [requests, queries, heads, d_qk], bf16, f16 or e4m3.
        k_cache: [pages, page_size, kv_heads, row]. Its type and `row` give its format.
        block_table: [requests, pages], int32. Unused with `indices`.
        cache_seqlens: [requests], int32. Unused with `indices`.
        head_dim_v: A row's first `head_dim_v` elements are its value.
        tile_scheduler_metadata, num_splits, is_fp8_kvcache: Unused.
        softmax_scale: Multiplies the scores; by default d_qk ** -0.5.
        causal: Hides later keys from a query; a request's last sees all. Not with `indices`.
        indices: [requests, queries, slots], int32, each page * page_size + row.
        attn_sink: [heads], f32. Multiplies the output by sigmoid(lse - attn_sink).
        extra_k_cache, extra_indices_in_kvcache: A second cache, under the same softmax.
        topk_length, extra_topk_length: [requests], int32. Later slots are ignored.
        descale_q, descale_k: One f32 that multiplies all of `q`, or of the caches.
        extra_fnuz: As `fnuz`, which is its default, for `extra_k_cache`.

    Returns:
        out [requests, queries, heads, head_dim_v] and lse [requests, heads, queries].
        A query with nothing to attend to gets 0 and +inf.
    """
    requests, queries, heads, width = get_shape("q", q, 4)
    cache = get_format("k_cache", k_cache, 4, width, fnuz)
    check_int("head_dim_v", head_dim_v)
    if softmax_scale is None:
        softmax_scale = max(width, 1) ** -0.5
    if extra_k_cache is None and not (extra_indices_in_kvcache is extra_topk_length is None):
        raise ArgumentError(
            "'extra_indices_in_kvcache' and 'extra_topk_length' need 'extra_k_cache'"
        )

    arguments: list[Any]
    if indices is None:
        if not (topk_length is extra_k_cache is None):
            raise ArgumentError("'topk_length' and 'extra_k_cache' need 'indices'")
        arguments = [q, k_cache, block_table, cache_seqlens, softmax_scale]
    elif causal:
        raise ArgumentError("'causal' must be False with 'indices', which are not positions")
    else:
        arguments = [q, k_cache, _add_kv_head_axis("indices", indices), softmax_scale]
    if sink := attn_sink is not None:
        arguments.append(attn_sink)
    scales = (
        append_scale(arguments, "descale_q", descale_q),
        append_scale(arguments, "descale_k", descale_k),
    )

    # As in FlashMLA, the dense lse is contiguous and the sparse one is a transposed view.
    if indices is None:
        options = (cache, head_dim_v, bool(causal), sink, *scales)
        launcher = get_attention_launcher(variants.dense_decode, q, *options)
        if queries == 1:  # Then the two are the same, and this is quicker.
            out, lse = launcher(arguments, (out,), workspace)
            return out, lse.mT
        lse = torch.empty(size=(requests, heads, queries), dtype=torch.float32, device=q.device)
        return launcher(arguments, (out, lse.mT), workspace)[0], lse

    if lengths := topk_length is not None:
        arguments.append(topk_length)
    extra_cache = None
    if extra_k_cache is not None:
        extra_fnuz = fnuz if extra_fnuz is None else extra_fnuz
        extra_cache = get_format("extra_k_cache", extra_k_cache, 4, width, extra_fnuz)
        extra_indices = _add_kv_head_axis("extra_indices_in_kvcache", extra_indices_in_kvcache)
        arguments += (extra_k_cache, extra_indices)
    if extra_lengths := extra_topk_length is not None:
        arguments.append(extra_topk_length)
    launcher = get_attention_launcher(
        variants.sparse_decode,
        q,
        cache,
        head_dim_v,
        sink,
        lengths,
        extra_cache,
        extra_lengths,
        *scales,
    )
    out, lse = launcher(arguments, (out,), workspace)
    return out, lse.mT


def _add_kv_head_axis(name: str, indices: Any) -> Any:
    get_shape(name, indices, 3)
    return indices.unsqueeze(2)
