"""vLLM's calls for DeepSeek V3.2 on Hopper. Parameters have vLLM's names."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

import mlac
from mlac.engines._adapter import Adapter
from mlac.errors import ArgumentError

adapter = Adapter("vllm", "0.35.0")

_ATTENTION = "vllm.v1.attention.backends.mla.flashmla_sparse"
_INDEXER = "vllm.model_executor.layers.sparse_attn_indexer"
_TOPK = "vllm.model_executor.layers.indexer_topk"
_LAYER = "vllm.models.deepseek_v32.attention"
_WRITERS = "vllm._custom_ops"

_CACHE_FORMATS = {"auto": None, "bfloat16": "bf16", "fp8_ds_mla": "deepseek_v32"}
_INDEX_WIDTH = 128


@adapter.replaces(_ATTENTION, "FlashMLASparseImpl._fp8_flash_mla_kernel")
def _attend_to_fp8(
    self: Any,
    q: Tensor,
    kv_c_and_k_pe_cache: Tensor,
    topk_indices: Tensor,
    kernel_metadata: object,
    topk_length: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """The whole method, since its other work is to pad the heads."""
    return mlac.compat.flash_mla_with_kvcache(
        q,
        kv_c_and_k_pe_cache.view(torch.uint8).unsqueeze(2),
        block_table=None,
        cache_seqlens=None,
        head_dim_v=self.kv_lora_rank,
        tile_scheduler_metadata=None,
        softmax_scale=self.softmax_scale,
        indices=topk_indices,
        topk_length=topk_length,
    )


@adapter.replaces(_ATTENTION, "FlashMLASparseImpl._should_use_bf16_small_head_kernel")
def _skip_head_padding(self: object, num_tokens: int, actual_num_heads: int) -> bool:
    return True


@adapter.replaces(_ATTENTION, "flash_mla_sparse_fwd")
def _attend_to_bf16(
    q: Tensor,
    kv: Tensor,
    indices: Tensor,
    sm_scale: float,
    d_v: int = 512,
    attn_sink: Tensor | None = None,
    topk_length: Tensor | None = None,
    out: Tensor | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    return mlac.compat.flash_mla_sparse_fwd(
        q, kv, indices, sm_scale, d_v, attn_sink, topk_length, out=out
    )


@adapter.replaces(_INDEXER, "fp8_fp4_mqa_logits")
def _score_ranges(
    q: tuple[Tensor, Tensor | None],
    kv: tuple[Tensor, Tensor],
    weights: Tensor,
    cu_seqlen_ks: Tensor,
    cu_seqlen_ke: Tensor,
    max_seqlen_k: int,
    logits_dtype: torch.dtype = torch.float32,
) -> Tensor:
    return mlac.compat.fp8_mqa_logits(
        _get_fp8_queries(*q),
        kv,
        weights,
        cu_seqlen_ks,
        cu_seqlen_ke,
        clean_logits=False,
        max_seqlen_k=max_seqlen_k,
    ).to(logits_dtype)


@adapter.replaces(_INDEXER, "fp8_fp4_paged_mqa_logits")
def _score_pages(
    q: tuple[Tensor, Tensor | None],
    kv_cache: Tensor,
    weights: Tensor,
    context_lens: Tensor,
    block_tables: Tensor,
    schedule_metadata: Tensor,
    max_model_len: int,
    logits_dtype: torch.dtype = torch.float32,
    indices: Tensor | None = None,
) -> Tensor:
    return mlac.compat.fp8_paged_mqa_logits(
        _get_fp8_queries(*q), kv_cache, weights, context_lens, block_tables, None, max_model_len
    ).to(logits_dtype)


def _get_fp8_queries(values: Tensor, mx_scales: Tensor | None) -> Tensor:
    if mx_scales is not None:
        raise ArgumentError(
            "mlac's adapter for vLLM takes no MX scales, as Blackwell's indexer has"
        )
    return values


@adapter.replaces(_TOPK, "SparseIndexerTopk.forward_prefill")
def _choose_in_prefill(
    self: object,
    logits: Tensor,
    row_starts: Tensor | None,
    row_ends: Tensor,
    topk_indices: Tensor,
    topk_tokens: int,
) -> None:
    lengths = row_ends if row_starts is None else row_ends - row_starts
    mlac.topk(logits, topk_tokens, lengths=lengths, starts=row_starts, out=topk_indices)


@adapter.replaces(_TOPK, "SparseIndexerTopk.forward")
def _choose_in_decode(
    self: Any,
    logits: Tensor,
    seq_lens: Tensor,
    next_n: int,
    topk_indices: Tensor,
    topk_tokens: int,
    max_seq_len: int,
) -> None:
    lengths = self._row_ends(seq_lens, next_n, len(logits))
    mlac.topk(logits, topk_tokens, lengths=lengths, out=topk_indices)


@adapter.wraps(_LAYER, "fused_norm_rope")
def _normalize_and_store(
    normalize: Callable[..., Tensor],
    *arguments: object,
    slot_mapping: Tensor,
    mla_kv_cache: Tensor | None,
    mla_kv_cache_dtype: str,
    kv_c_out: Tensor,
    k_pe_out: Tensor,
    indexer_slot_mapping: Tensor,
    indexer_k_cache: Tensor | None,
    indexer_cache_shuffled: bool,
    index_k_out: Tensor | None,
    **keywords: object,
) -> Tensor:
    """Given no caches, vLLM's kernel leaves the normalised and rotated rows in the `_out`s."""
    if indexer_cache_shuffled:
        raise ArgumentError("mlac's adapter for vLLM writes no shuffled cache of index keys")
    keys = index_k_out
    if keys is None and indexer_k_cache is not None:
        keys = kv_c_out.new_empty(len(kv_c_out), _INDEX_WIDTH)
    q = normalize(*arguments, kv_c_out=kv_c_out, k_pe_out=k_pe_out, index_k_out=keys, **keywords)
    if mla_kv_cache is not None:
        _store_rows(kv_c_out, k_pe_out, mla_kv_cache, slot_mapping, mla_kv_cache_dtype, None)
    if keys is not None and indexer_k_cache is not None:
        _store_index_keys(keys, indexer_k_cache, indexer_slot_mapping, _INDEX_WIDTH, "ue8m0")
    return q


@adapter.replaces(_WRITERS, "concat_and_cache_mla")
def _store_rows(
    kv_c: Tensor,
    k_pe: Tensor,
    kv_cache: Tensor,
    slot_mapping: Tensor,
    kv_cache_dtype: str,
    scale: Tensor | None,
    skip_scale: bool = False,
) -> None:
    if kv_cache_dtype not in _CACHE_FORMATS:
        raise ArgumentError(
            f"mlac's adapter for vLLM writes caches of {', '.join(_CACHE_FORMATS)}; "
            f"found {kv_cache_dtype}"
        )
    if kv_cache_dtype == "auto" and kv_cache.dtype != kv_c.dtype:
        raise ArgumentError(
            f"'kv_cache_dtype' is auto, so 'kv_cache' must be {kv_c.dtype}, found {kv_cache.dtype}"
        )
    _store(torch.cat([kv_c, k_pe], 1), kv_cache, slot_mapping, _CACHE_FORMATS[kv_cache_dtype])


@adapter.replaces(_WRITERS, "indexer_k_quant_and_cache")
def _store_index_keys(
    k: Tensor, kv_cache: Tensor, slot_mapping: Tensor, quant_block_size: int, kv_cache_dtype: str
) -> None:
    if (kv_cache_dtype, quant_block_size) != ("ue8m0", _INDEX_WIDTH):
        raise ArgumentError(
            "mlac's adapter for vLLM writes index keys with a ue8m0 scale for each 128; "
            f"found {kv_cache_dtype} for each {quant_block_size}"
        )
    _store(k, kv_cache, slot_mapping, "indexer_fp8_pow2")


def _store(rows: Tensor, cache: Tensor, slots: Tensor, format: str | None) -> None:
    # Either may be padded to a graph's size without the other.
    mlac.store(rows[: len(slots), None], cache.unsqueeze(2), slots[: len(rows)], format=format)
