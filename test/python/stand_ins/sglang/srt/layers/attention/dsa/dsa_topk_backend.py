from enum import Enum

from sglang import own_kernel


class DSATopKBackend(Enum):
    SGL_KERNEL = "sgl-kernel"

    def topk_func(self, score, lengths, topk, row_starts=None):
        own_kernel()


def choose(logits, lengths, topk, metadata, starts=None, offsets=None):
    """Slots; or given `offsets`, rows of the requests' keys laid end to end."""
    if starts is None:
        return _topk_transform_v2_paged(logits, lengths, topk, metadata)
    if offsets is not None:
        return _topk_transform_v2_ragged(logits, lengths, topk, offsets, starts)
    if logits.stride(0) % 4:
        own_kernel()
    return _topk_transform_v2_packed(
        logits, lengths, topk, metadata, row_starts=starts, row_to_batch=metadata.token_to_batch_idx
    )


def _topk_transform_v2_paged(logits, lengths, topk, attn_metadata):
    own_kernel()


def _topk_transform_v2_packed(logits, lengths, topk, attn_metadata, row_starts, row_to_batch=None):
    own_kernel()


def _topk_transform_v2_ragged(logits, lengths, topk, topk_indices_offset, row_starts):
    own_kernel()
