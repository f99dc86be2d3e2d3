import deep_gemm
from sglang.kernels import fused_store_index_k_cache


class Indexer:
    def write_keys(self, cache, slots, keys, **ranks):
        fused_store_index_k_cache(keys, cache, slots, 64, **ranks)

    def _mqa_logits(self, q_fp8, kv_fp8, weights, ks, ke):
        deep_gemm.fp8_mqa_logits()

    def _paged_mqa_logits(
        self,
        q_fp8,
        kv_cache_fp8,
        weights,
        context_lens,
        block_table,
        schedule_metadata,
        max_len,
        clean_logits=False,
    ):
        deep_gemm.fp8_paged_mqa_logits()
