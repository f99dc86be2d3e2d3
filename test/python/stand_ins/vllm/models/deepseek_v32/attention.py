import torch
from vllm.models.deepseek_v32.common.kernels import fused_norm_rope


def prepare(q, rows, keys, slots, cache, cache_dtype, index_cache, shuffled=False):
    """A layer that reuses another's selection has no keys, and a profiling run has no caches."""
    latent, rope = rows.split([512, 64], 1)
    return fused_norm_rope(
        q,
        latent,
        rope,
        keys,
        slot_mapping=slots,
        indexer_slot_mapping=slots,
        indexer_k_cache=index_cache,
        indexer_cache_shuffled=shuffled,
        mla_kv_cache=cache,
        mla_kv_cache_dtype=cache_dtype,
        has_indexer=keys is not None,
        kv_c_out=torch.empty_like(latent),
        k_pe_out=torch.empty_like(rope),
        index_k_out=None,
    )
