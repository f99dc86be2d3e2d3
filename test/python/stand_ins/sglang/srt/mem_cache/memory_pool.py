import torch
from sglang.kernels import quantize_k_cache_separate


def write_rows(cache, slots, latent, rope):
    """Slot 0 takes the rows that pad a batch, and keeps what it holds."""
    parts = latent, rope
    if cache.dtype == torch.uint8:
        parts = quantize_k_cache_separate(latent, rope, scale_ue8m0=False)
    cache[slots] = torch.where(slots[:, None, None] == 0, cache[0], torch.cat(parts, -1))
