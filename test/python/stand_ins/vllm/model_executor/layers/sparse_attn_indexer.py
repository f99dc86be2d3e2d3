import torch
from vllm.model_executor.layers.indexer_topk import SparseIndexerTopk
from vllm.utils.deep_gemm import fp8_fp4_mqa_logits, fp8_fp4_paged_mqa_logits


def index_prefill(q, keys, weights, starts, ends, longest, out):
    logits = fp8_fp4_mqa_logits(
        (q, None), keys, weights, starts, ends, longest, logits_dtype=torch.float32
    )
    SparseIndexerTopk().forward_prefill(logits, None, ends - starts, out, out.shape[1])


def index_decode(q, cache, weights, lengths, table, longest, out):
    logits = fp8_fp4_paged_mqa_logits(
        (q, None),
        cache.unsqueeze(-2),
        weights,
        lengths,
        table,
        None,
        max_model_len=longest,
        logits_dtype=torch.float32,
        indices=None,
    )
    SparseIndexerTopk()(logits, lengths, q.shape[1], out, out.shape[1], longest)
