import torch
from vllm import own_kernel


def fused_norm_rope(
    q_c,
    kv_c,
    k_pe,
    index_k,
    slot_mapping=None,
    indexer_slot_mapping=None,
    indexer_k_cache=None,
    indexer_cache_shuffled=False,
    mla_kv_cache=None,
    mla_kv_cache_dtype="auto",
    has_indexer=True,
    kv_c_out=None,
    k_pe_out=None,
    index_k_out=None,
):
    """Negation stands in for the norms and rotations, whose parameters are left out."""
    if mla_kv_cache is not None or indexer_k_cache is not None:
        own_kernel()
    torch.neg(kv_c, out=kv_c_out)
    torch.neg(k_pe, out=k_pe_out)
    if has_indexer and index_k_out is not None:
        torch.neg(index_k, out=index_k_out)
    return -q_c
