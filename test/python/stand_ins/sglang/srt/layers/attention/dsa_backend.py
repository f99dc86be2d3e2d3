import torch
from sglang import own_kernel
from torch.nn.functional import pad


def _flashmla_kv_padded_heads(num_heads):
    return 64


class DeepseekSparseAttnBackend:
    def __init__(self, heads, scale):
        self.heads = heads
        self.scale = scale
        self.fp8_heads = _flashmla_kv_padded_heads(heads)
        self.head_multiple = self._flashmla_sparse_head_padding(
            device_sm_major=9, head_dim=576, num_heads=heads, has_shared_kv_consumers=False
        )

    def schedule(self, lengths):
        return self._call_get_mla_metadata(
            cache_seqlens=lengths,
            num_q_tokens_per_head_k=self.fp8_heads,
            num_heads_k=1,
            num_heads_q=self.fp8_heads,
            is_fp8_kvcache=True,
            topk=2048,
        )

    def attend_to_fp8(self, q, cache, slots, lengths):
        """Each token is a request."""
        metadata, splits = self.schedule(lengths)
        out, _ = self._call_flash_mla_with_kvcache(
            q=pad(q, (0, 0, 0, self.fp8_heads - self.heads))[:, None],
            k_cache=cache.view(torch.float8_e4m3fn).view(-1, 64, 1, 656),
            cache_seqlens=lengths,
            head_dim_v=512,
            tile_scheduler_metadata=metadata,
            num_splits=splits,
            topk_length=None,
            softmax_scale=self.scale,
            indices=slots[:, None],
            block_table=slots.new_empty(len(q), 0),
            is_fp8_kvcache=True,
            kv_format="V32",
        )
        return out[:, 0, : self.heads]

    def attend_to_bf16(self, q, cache, slots, lengths):
        out, _, _ = self._call_flash_mla_sparse_fwd(
            q=pad(q, (0, 0, 0, -self.heads % self.head_multiple)),
            kv=cache,
            indices=slots[:, None],
            sm_scale=self.scale,
            d_v=512,
            attn_sink=None,
            topk_length=lengths,
        )
        return out[:, : self.heads]

    @staticmethod
    def _flashmla_sparse_head_padding(
        device_sm_major, head_dim, num_heads, has_shared_kv_consumers=False
    ):
        return 64

    def _call_flash_mla_sparse_fwd(self, **kwargs):
        own_kernel()

    def _call_flash_mla_with_kvcache(self, **kwargs):
        own_kernel()

    def _call_get_mla_metadata(self, **kwargs):
        own_kernel()
