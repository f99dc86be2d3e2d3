import torch
from vllm import own_kernel


class SparseIndexerTopk(torch.nn.Module):
    def forward_prefill(self, logits, row_starts, row_ends, topk_indices, topk_tokens):
        own_kernel()

    def forward(self, logits, seq_lens, next_n, topk_indices, topk_tokens, max_seq_len):
        own_kernel()

    @staticmethod
    def _row_ends(seq_lens, next_n, num_rows):
        return seq_lens.view(num_rows)
