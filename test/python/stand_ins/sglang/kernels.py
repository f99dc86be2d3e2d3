from sglang import own_kernel


def quantize_k_cache_separate(k_nope, k_rope, tile_size=128, scale_ue8m0=False):
    own_kernel()


def fused_store_index_k_cache(
    key, index_k_with_scale, out_cache_loc, page_size=64, dcp_size=1, dcp_rank=0
):
    own_kernel()
