"""FlashMLA's interface."""

import torch
from torch import Tensor

from mlac import _formats
from mlac._attention import spell_attention
from mlac._entry import Array, ArrayOrFloat, Float, Out, Rows, entry
from mlac._kernel import Kernel
from mlac._launcher import Result
from mlac._view import Keys
from mlac._workspace import Workspace
from mlac.compat._shapes import get_shape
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
    out, lse, max_logits = _flash_mla_prefill(
        q, kv, indices, sm_scale, d_v, attn_sink, topk_length, out, None, None, workspace
    )
    return out, max_logits, lse


@entry
def _flash_mla_prefill(
    q: Rows,
    kv: Rows,
    indices: Array,
    sm_scale: Float,
    d_v: int,
    attn_sink: Array,
    topk_length: Array,
    out: Out,
    lse: Out,
    max_logits: Out,
) -> Kernel:
    for operand in (q, kv, indices):
        operand.get_rank(3)
    element = _formats.name_type(q, _formats.HALVES)
    if kv.dtype != q.dtype:
        raise kv.refuse(f"have type {element}", _formats.HALVES.get(kv.dtype, kv.dtype))
    keys = Keys(kv, indices, lengths=topk_length)
    kernel = spell_attention(q, keys, sm_scale, d_v, out, lse, sink=attn_sink)
    kernel.set(empty_positive=True, max_logits=True)
    kernel.results.append(Result(torch.float32, q.shape[:2], max_logits))
    return kernel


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
    if softmax_scale is None:
        softmax_scale = max(width, 1) ** -0.5
    if indices is not None:
        if causal:
            raise ArgumentError("'causal' must be False with 'indices', which are not positions")
        out, lse = _flash_mla_sparse_decode(
            q,
            k_cache,
            indices,
            topk_length,
            fnuz,
            extra_k_cache,
            extra_indices_in_kvcache,
            extra_topk_length,
            extra_fnuz,
            softmax_scale,
            head_dim_v,
            attn_sink,
            descale_q,
            descale_k,
            out,
            None,
            workspace,
        )
        return out, lse

    absent = topk_length is extra_k_cache is extra_indices_in_kvcache is extra_topk_length is None
    if extra_fnuz or not absent:
        raise ArgumentError("'topk_length' and the 'extra_' arguments need 'indices'")
    # As in FlashMLA, this lse is contiguous and the sparse one is a transposed view.
    whole = None if queries == 1 else q.new_empty(requests, heads, queries, dtype=torch.float32)
    out, lse = _flash_mla_dense_decode(
        q,
        k_cache,
        block_table,
        cache_seqlens,
        fnuz,
        softmax_scale,
        head_dim_v,
        causal,
        attn_sink,
        descale_q,
        descale_k,
        out,
        whole,
        workspace,
    )
    return out, lse


@entry
def _flash_mla_dense_decode(
    q: Rows,
    k_cache: Rows,
    block_table: Array,
    cache_seqlens: Array,
    fnuz: bool,
    softmax_scale: Float,
    head_dim_v: int,
    causal: bool,
    attn_sink: Array,
    descale_q: ArrayOrFloat,
    descale_k: ArrayOrFloat,
    out: Out,
    lse: Out,
) -> Kernel:
    for operand, rank in ((q, 4), (k_cache, 4), (block_table, 2), (cache_seqlens, 1)):
        operand.get_rank(rank)
    format = _formats.assume(k_cache, _formats.check_width(q, q.width), fnuz)
    _formats.check_fnuz(fnuz, format)
    keys = Keys(
        k_cache, table=block_table, lengths=cache_seqlens, tensor_scale=descale_k, format=format
    )
    kernel = spell_attention(
        q,
        keys,
        softmax_scale,
        head_dim_v,
        out,
        lse.arrange(3, 0, 2, 1),
        d_v_name="head_dim_v",
        sink=attn_sink,
        q_scale=descale_q,
    )
    kernel.set(empty_positive=True, causal=causal)
    return kernel


@entry
def _flash_mla_sparse_decode(
    q: Rows,
    k_cache: Rows,
    indices: Array,
    topk_length: Array,
    fnuz: bool,
    extra_k_cache: Rows,
    extra_indices_in_kvcache: Array,
    extra_topk_length: Array,
    extra_fnuz: bool | None,
    softmax_scale: Float,
    head_dim_v: int,
    attn_sink: Array,
    descale_q: ArrayOrFloat,
    descale_k: ArrayOrFloat,
    out: Out,
    lse: Out,
) -> Kernel:
    width = _formats.check_width(q, q.width)

    def view(cache: Rows, slots: Array, lengths: Array, fnuz: bool) -> Keys:
        cache.get_rank(4)
        slots.get_rank(3)
        format = _formats.assume(cache, width, fnuz)
        return Keys(cache, slots, lengths=lengths, tensor_scale=descale_k, format=format)

    keys, extra = view(k_cache, indices, topk_length, fnuz), None
    if extra_k_cache:
        flag = fnuz if extra_fnuz is None else extra_fnuz
        extra = view(extra_k_cache, extra_indices_in_kvcache, extra_topk_length, flag)
        _formats.check_flag(extra_fnuz, extra_k_cache, "extra_fnuz")
        _formats.check_fnuz(extra_fnuz, str(extra.format), keyword="extra_fnuz")
    elif extra_indices_in_kvcache or extra_topk_length or extra_fnuz:
        raise ArgumentError(
            "'extra_indices_in_kvcache', 'extra_topk_length' and 'extra_fnuz' need 'extra_k_cache'"
        )
    flagged = [keys, extra] if extra and extra_fnuz is None else [keys]
    _formats.check_fnuz(fnuz, *(str(part.format) for part in flagged))
    kernel = spell_attention(
        q,
        keys,
        softmax_scale,
        head_dim_v,
        out,
        lse.arrange(3, 0, 2, 1),
        d_v_name="head_dim_v",
        extra=extra,
        sink=attn_sink,
        q_scale=descale_q,
    )
    kernel.set(empty_positive=True)
    return kernel
