import deep_gemm


def fp8_gemm_nt(*args):
    deep_gemm.fp8_gemm_nt(*args)


def fp8_fp4_mqa_logits(q, kv, weights, cu_seqlen_ks, cu_seqlen_ke, max_seqlen_k, logits_dtype=None):
    deep_gemm.fp8_mqa_logits()


def fp8_fp4_paged_mqa_logits(
    q,
    kv_cache,
    weights,
    context_lens,
    block_tables,
    schedule_metadata,
    max_model_len,
    logits_dtype=None,
    indices=None,
):
    deep_gemm.fp8_paged_mqa_logits()
