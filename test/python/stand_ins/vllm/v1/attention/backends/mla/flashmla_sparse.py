from torch.nn.functional import pad
from vllm import own_kernel
from vllm.v1.attention.ops.flashmla import flash_mla_sparse_fwd


class FlashMLASparseImpl:
    kv_lora_rank = 512

    def __init__(self, scale):
        self.softmax_scale = scale

    def attend_to_fp8(self, q, cache, slots):
        """With fewer than 32 heads, all tokens are the queries of one request."""
        out, _ = self._fp8_flash_mla_kernel(
            q=q[None], kv_c_and_k_pe_cache=cache, topk_indices=slots[None], kernel_metadata=None
        )
        return out[0]

    def attend_to_bf16(self, q, cache, slots):
        """The queries are joined in a buffer of 64 heads, whatever kernel follows."""
        tokens, heads, width = q.shape
        q = pad(q, (0, 0, 0, 64 - heads))
        if self._should_use_bf16_small_head_kernel(tokens, heads):
            q = q[:, :heads]
        lengths = (slots >= 0).sum(1).int()
        out, _, _ = flash_mla_sparse_fwd(
            q,
            cache.view(-1, 1, width),
            slots[:, None],
            self.softmax_scale,
            topk_length=lengths,
            out=None,
        )
        return out[:, :heads]

    def _fp8_flash_mla_kernel(
        self, q, kv_c_and_k_pe_cache, topk_indices, kernel_metadata, topk_length=None
    ):
        own_kernel(pad(q, (0, 0, 0, 64 - q.shape[2])))

    def _should_use_bf16_small_head_kernel(self, num_tokens, actual_num_heads):
        return num_tokens > 132
