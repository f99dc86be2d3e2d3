"""The requests that one of eight GPUs sees of a DeepSeek V3.2 layer, and its float64 reference."""

from typing import NamedTuple

import torch
from torch import Tensor

HEADS, INDEX_HEADS, TOPK, SCALE = 16, 64, 2048, 0.135
PAGE_SIZE, PAGES_EACH, REQUESTS = 64, 40, 3
PAGES = 1 + REQUESTS * PAGES_EACH  # No request has page 0.
CAPACITY = PAGES_EACH * PAGE_SIZE


class Batch(NamedTuple):
    """Each token's inputs, but for `table`, which has a row for each request of the batch."""

    table: Tensor
    request: Tensor
    lengths: Tensor
    """The keys that the token sees: 0 if it pads the batch."""
    slots: Tensor
    """-1 if it pads the batch."""
    rows: Tensor
    keys: Tensor
    q: Tensor
    index_q: Tensor
    weights: Tensor

    def to(self, device):
        return Batch(*(tensor.to(device, copy=True) for tensor in self))


def find_slots(table, positions):
    """`table` has a row for each of `positions`."""
    pages = table.gather(1, positions.clamp(min=0).long() // PAGE_SIZE)
    return (pages * PAGE_SIZE + positions % PAGE_SIZE).masked_fill(positions < 0, -1).int()


class Traffic:
    """Keeps its own copy of both caches, in the given layouts."""

    def __init__(self, layout, index_layout):
        self.random = torch.Generator().manual_seed(0)
        self.layouts = layout, index_layout
        self.tokens = [
            each.encode(torch.zeros(1, each.width))[0].zero_().repeat(PAGES * PAGE_SIZE, 1)
            for each in self.layouts
        ]
        self.decoded = [
            torch.zeros(PAGES * PAGE_SIZE, each.width).double() for each in self.layouts
        ]
        pages = 1 + torch.randperm(PAGES - 1, generator=self.random, dtype=torch.int32)
        self.table = pages.view(REQUESTS, PAGES_EACH)
        self.lengths = [0] * REQUESTS

    def normal(self, *shape):
        return torch.randn(shape, generator=self.random)

    def extend(self, requests, counts, queries=True):
        """The next tokens of each request. A request of None pads the batch."""
        table = torch.zeros(len(requests), PAGES_EACH, dtype=torch.int32)
        lengths = []
        for row, (request, count) in enumerate(zip(requests, counts, strict=True)):
            if request is None:
                lengths += [0] * count
                continue
            table[row] = self.table[request]
            lengths += [self.lengths[request] + 1 + i for i in range(count)]
            self.lengths[request] += count
        lengths = torch.tensor(lengths, dtype=torch.int32)
        request = torch.arange(len(requests)).repeat_interleave(torch.tensor(counts))
        slots = find_slots(table[request], lengths[:, None] - 1)[:, 0].long()

        count, asking = len(slots), len(slots) if queries else 0
        written = [self.normal(count, each.width).bfloat16() for each in self.layouts]
        live = slots >= 0
        for i, layout in enumerate(self.layouts):
            tokens = layout.encode(written[i])[0]
            self.tokens[i][slots[live]] = tokens[live]
            self.decoded[i][slots[live]] = layout.decode(tokens)[live]
        # Attention's rows are rounded to bf16; an index key's scale multiplies its score instead.
        self.decoded[0] = self.decoded[0].bfloat16().double()
        return Batch(
            table,
            request.int(),
            lengths,
            slots,
            *written,
            self.normal(asking, HEADS, 576).bfloat16(),
            self.normal(asking, INDEX_HEADS, 128).to(torch.float8_e4m3fn),
            self.normal(asking, INDEX_HEADS),
        )

    def reject(self, request, drafts):
        self.lengths[request] -= drafts

    def check_caches(self, caches, first_page):
        for layout, tokens, cache in zip(self.layouts, self.tokens, caches, strict=True):
            expected = layout.to_pages(tokens.view(PAGES, PAGE_SIZE, 1, -1)).flatten(1)
            found = cache.cpu().view(torch.uint8).reshape(PAGES, -1)
            assert torch.equal(found[first_page:], expected[first_page:])

    def check(self, batch, chosen, out):
        """`chosen` are each token's slots."""
        assert chosen.shape == (len(batch.q), TOPK)
        assert out.shape == (len(batch.q), HEADS, 512)
        rows, keys = self.decoded
        seen = find_slots(batch.table, torch.arange(CAPACITY).expand(len(batch.table), -1))
        for token, (slots, found) in enumerate(zip(chosen.cpu(), out.cpu().double(), strict=True)):
            slots, visible = slots[slots >= 0], seen[batch.request[token], : batch.lengths[token]]
            scores = batch.index_q[token].double() @ keys[visible].T
            scores = batch.weights[token].double() @ scores.relu()
            check_selection(scores, torch.isin(visible, slots), len(slots))

            read = rows[slots]
            expected = (SCALE * batch.q[token].double() @ read.T).softmax(1) @ read[:, :512]
            assert (found - expected).norm() <= 5e-3 * expected.norm()


def check_selection(scores, taken, count):
    assert count == taken.sum() == min(len(scores), TOPK)
    if not taken.all():
        # Scores within their own error, which test_token_scores.py bounds, may swap.
        assert scores[taken].min() >= scores[~taken].max() - 1e-3 * scores.abs().max()
