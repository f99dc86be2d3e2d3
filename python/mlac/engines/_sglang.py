"""SGLang's calls for DeepSeek V3.2 on Hopper. Parameters have SGLang's names."""

from typing import Any

import torch
from torch import Tensor

import mlac
from mlac.engines._adapter import Adapter
from mlac.errors import ArgumentError

adapter = Adapter("sglang", "1.0.1")

_ATTENTION = "sglang.srt.layers.attention.dsa_backend"
_INDEXER = "sglang.srt.layers.attention.dsa.dsa_indexer"
_TOPK = "sglang.srt.layers.attention.dsa.dsa_topk_backend"
_POOL = "sglang.srt.mem_cache.memory_pool"


@adapter.replaces(_ATTENTION, "DeepseekSparseAttnBackend._call_flash_mla_with_kvcache")
def _attend_to_fp8(self: object, **kwargs: Any) -> tuple[Tensor, Tensor]:
    del kwargs["kv_format"]  # The size of a row tells it.
    return mlac.compat.flash_mla_with_kvcache(**kwargs)


@adapter.replaces(_ATTENTION, "DeepseekSparseAttnBackend._call_flash_mla_sparse_fwd")
def _attend_to_bf16(self: object, **kwargs: Any) -> tuple[Tensor, Tensor, Tensor]:
    return mlac.compat.flash_mla_sparse_fwd(**kwargs)


@adapter.replaces(_ATTENTION, "DeepseekSparseAttnBackend._call_get_mla_metadata")
def _make_empty_schedule(self: object, **kwargs: Any) -> tuple[Tensor, Tensor]:
    """Nothing reads it, but SGLang slices and copies it before it replays a graph."""
    if (lengths := kwargs.get("cache_seqlens")) is None:
        raise ArgumentError("mlac's adapter for SGLang does not serve flashmla_kv with --dcp-size")
    return lengths.new_empty(1, 8), lengths.new_empty(len(lengths) + 1)


@adapter.replaces(_ATTENTION, "_flashmla_kv_padded_heads")
def _count_fp8_heads(num_heads: int) -> int:
    return num_heads


@adapter.replaces(_ATTENTION, "DeepseekSparseAttnBackend._flashmla_sparse_head_padding")
def _choose_bf16_head_multiple(
    device_sm_major: int, head_dim: int, num_heads: int, has_shared_kv_consumers: bool = False
) -> int:
    return 1


@adapter.replaces(_INDEXER, "Indexer._mqa_logits")
def _score_ranges(
    self: object,
    q_fp8: Tensor,
    kv_fp8: tuple[Tensor, Tensor],
    weights: Tensor,
    ks: Tensor,
    ke: Tensor,
) -> Tensor:
    # SGLang passes scores to _topk_transform_v2_packed only if their rows are aligned to 16 bytes.
    keys = len(kv_fp8[0])
    out = weights.new_empty(len(q_fp8), keys + -keys % 4)[:, :keys]
    return mlac.compat.fp8_mqa_logits(q_fp8, kv_fp8, weights, ks, ke, clean_logits=False, out=out)


@adapter.replaces(_INDEXER, "Indexer._paged_mqa_logits")
def _score_pages(
    self: object,
    q_fp8: Tensor,
    kv_cache_fp8: Tensor,
    weights: Tensor,
    context_lens: Tensor,
    block_table: Tensor,
    schedule_metadata: Tensor,
    max_len: int,
    clean_logits: bool = False,
) -> Tensor:
    return mlac.compat.fp8_paged_mqa_logits(
        q_fp8, kv_cache_fp8, weights, context_lens, block_table, None, max_len, clean_logits
    )


@adapter.replaces(_TOPK, "DSATopKBackend.topk_func")
def _choose_positions(
    self: object, score: Tensor, lengths: Tensor, topk: int, row_starts: Tensor | None = None
) -> Tensor:
    return mlac.topk(score, topk, lengths=lengths, starts=row_starts)


@adapter.replaces(_TOPK, "_topk_transform_v2_paged")
def _choose_slots_in_decode(
    logits: Tensor, lengths: Tensor, topk: int, attn_metadata: Any
) -> Tensor:
    table, page_size = attn_metadata.real_page_table, attn_metadata.page_size
    return mlac.topk(logits, topk, lengths=lengths, table=table, page_size=page_size)


@adapter.replaces(_TOPK, "_topk_transform_v2_packed")
def _choose_slots_in_prefill(
    logits: Tensor,
    lengths: Tensor,
    topk: int,
    attn_metadata: Any,
    row_starts: Tensor,
    row_to_batch: Tensor | None = None,
) -> Tensor:
    table, page_size = attn_metadata.real_page_table, attn_metadata.page_size
    table = table if row_to_batch is None else table[row_to_batch]
    return mlac.topk(
        logits, topk, lengths=lengths, starts=row_starts.int(), table=table, page_size=page_size
    )


@adapter.replaces(_TOPK, "_topk_transform_v2_ragged")
def _choose_gathered_rows(
    logits: Tensor,
    lengths: Tensor,
    topk: int,
    topk_indices_offset: Tensor,
    row_starts: Tensor | None,
) -> Tensor:
    positions = mlac.topk(logits, topk, lengths=lengths, starts=row_starts)
    return torch.where(positions < 0, positions, positions + topk_indices_offset[:, None])


@adapter.replaces(_POOL, "quantize_k_cache_separate")
def _encode_rows(
    k_nope: Tensor, k_rope: Tensor | None, tile_size: int = 128, scale_ue8m0: bool = False
) -> tuple[Tensor, Tensor]:
    """SGLang then scatters the two parts, by rules of its own on which slots to skip."""
    if k_rope is None or (k_nope.shape[-1], k_rope.shape[-1], tile_size) != (512, 64, 128):
        raise ArgumentError(
            "mlac's adapter for SGLang encodes rows of 512 + 64 elements, with a scale for each 128"
        )
    format = "deepseek_v32" if scale_ue8m0 else "deepseek_v32_unrounded"
    rows = torch.cat([k_nope.flatten(1), k_rope.flatten(1)], 1)
    encoded = mlac.quantize(rows[:, None], format)[0]
    return encoded[..., :-128], encoded[..., -128:]


@adapter.replaces(_INDEXER, "fused_store_index_k_cache")
def _store_index_keys(
    key: Tensor,
    index_k_with_scale: Tensor,
    out_cache_loc: Tensor,
    page_size: int = 64,
    dcp_size: int = 1,
    dcp_rank: int = 0,
) -> None:
    slots = out_cache_loc
    if dcp_size > 1:  # The ranks take turns at the slots.
        slots = torch.where(slots % dcp_size == dcp_rank, slots // dcp_size, -1)
    cache = index_k_with_scale.view(len(index_k_with_scale), page_size, 1, -1)
    mlac.store(key.reshape(-1, 1, key.shape[-1]), cache, slots, format="indexer_fp8")
