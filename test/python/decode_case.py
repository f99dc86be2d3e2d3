"""Calls of the decode functions, and their answers in float64."""

import math
from functools import partial

import torch

import layouts
from layouts import FN, FNUZ, Layout
from mlac import compat

BF16 = Layout(torch.bfloat16, 576)


class Case:
    """`arguments` are a call's keywords. A test may change them before it runs or checks."""

    function = None
    out_rtol, lse_atol = 5e-3, 3e-5

    def __init__(self, device):
        self.device = device
        self.arguments = {}
        self.layouts = {}
        self.generator = torch.Generator().manual_seed(0)

    def __getitem__(self, name):
        return self.arguments[name]

    def __setitem__(self, name, value):
        self.arguments[name] = value.to(self.device) if torch.is_tensor(value) else value

    def normal(self, *shape):
        return torch.randn(shape, generator=self.generator)

    def integers(self, low, high, *shape):
        return torch.randint(low, high, shape, generator=self.generator, dtype=torch.int32)

    def set_integers(self, name, values):
        self[name] = torch.as_tensor(values, dtype=torch.int32)

    def add_cache(self, name, layout, *axes):
        """Neighbouring groups get different scales."""
        sizes = self.integers(-2, 2, *axes, layout.width // 64).exp2()
        rows = self.normal(*axes, layout.width) * sizes.repeat_interleave(64, -1)
        self.layouts[name] = layout
        self.set_tokens(name, *layout.encode(rows))

    def set_tokens(self, name, tokens, scales=None):
        """Replaces a cache. Its tokens' bytes are in order, whatever the format."""
        layout = self.layouts[name]
        cache = layouts.align_pages(layout.to_pages(tokens).to(self.device))
        self[name] = cache if layout.element == layouts.E2M1 else cache.view(layout.element)
        if scales is not None:
            self["kv_scale"] = scales[:, 0].view(FN) if layout.scale == FN else scales[:, 0]

    def get_tokens(self, name):
        """Copies of what set_tokens takes."""
        layout = self.layouts[name]
        tokens = layout.from_pages(self[name].view(torch.uint8).cpu()).clone()
        if layout.element != layouts.E2M1:
            return tokens, None
        return tokens, self["kv_scale"].view(torch.uint8).cpu()[:, None].clone()

    def decode(self, name):
        """[slots, kv_heads, width]"""
        rows = self.layouts[name].decode(*self.get_tokens(name)).flatten(0, -3)
        if self.layouts[name].group:
            rows = rows.bfloat16().double()
        factor = self.arguments.get("descale_k", self.arguments.get("kv_scale", 1))
        return rows if self.layouts[name].element == layouts.E2M1 else rows * float(factor)

    def select(self):
        """For each query in turn, the slots of each cache that it attends to."""
        raise NotImplementedError

    def poison_unselected(self):
        for name, layout in self.layouts.items():
            tokens, scales = self.get_tokens(name)
            unselected = torch.ones(tokens.shape[:-2], dtype=torch.bool)
            for chosen in self.select():
                unselected.view(-1)[chosen[name]] = False
            assert unselected.any()
            tokens[unselected] = 0xFF
            if layout.element == FNUZ:
                layout.split(tokens)["codes"][unselected] = 0x80
            if scales is not None:
                scales[unselected] = 0xFF
            self.set_tokens(name, tokens, scales)

    def compute_reference(self):
        q = self["q"].cpu().double().flatten(0, -3) * float(self.arguments.get("descale_q", 1))
        scale = self.arguments.get("softmax_scale", self.arguments.get("sm_scale"))
        d_v = self.arguments.get("head_dim_v", self.arguments.get("d_v"))
        rows = {name: self.decode(name) for name in self.layouts}
        out, lse = q.new_zeros(*q.shape[:2], d_v), q.new_full(q.shape[:2], math.inf)
        for query, chosen in zip(range(len(q)), self.select(), strict=True):
            keys = torch.cat([rows[name][slots] for name, slots in chosen.items()]).transpose(0, 1)
            if keys.numel():
                scores = q[query].unflatten(0, (len(keys), -1)) @ keys.mT
                scores *= q.shape[-1] ** -0.5 if scale is None else scale
                lse[query] = scores.logsumexp(-1).flatten()
                out[query] = (scores.softmax(-1) @ keys[..., :d_v]).flatten(0, 1)
        if "attn_sink" in self.arguments:
            share = torch.sigmoid(lse - self["attn_sink"].cpu())
            out *= share.where(lse.isfinite(), 0)[..., None]
        return out, lse

    def run(self, **keywords):
        """Gives out [queries, heads, d_v] and any lse [queries, heads], over all requests.

        The results and the workspace start as NaN, so that an element never written shows.
        """
        return self.flatten(self.function(**self.arguments, **keywords))

    def flatten(self, results):
        out, lse = results
        return out.flatten(0, 1), lse.mT.flatten(0, 1)

    def compare(self, results, expected):
        out = results[0].cpu().to(expected[0].dtype)
        assert out.shape == expected[0].shape
        error = (out - expected[0]).flatten(1).norm(dim=1)
        assert (error <= self.out_rtol * expected[0].flatten(1).norm(dim=1)).all()
        for lse in results[1:]:
            torch.testing.assert_close(lse.cpu().double(), expected[1], rtol=0, atol=self.lse_atol)

    def check(self, **keywords):
        results = self.run(**keywords)
        self.compare(results, self.compute_reference())
        return results


class Paged(Case):
    function = staticmethod(compat.flash_mla_with_kvcache)

    def __init__(self, device, dtype, layout, requests, queries, heads):
        super().__init__(device)
        self["q"] = self.normal(requests, queries, heads, layout.width).to(dtype)
        self["head_dim_v"] = min(layout.width, 512)
        self["tile_scheduler_metadata"], self["num_splits"] = compat.get_mla_metadata()


class Sparse(Paged):
    """Request b uses `lengths[b]` slots of each cache. A few indices lie outside it."""

    function = staticmethod(partial(Paged.function, block_table=None, cache_seqlens=None))
    NAMES = (
        ("k_cache", "indices", "topk_length"),
        ("extra_k_cache", "extra_indices_in_kvcache", "extra_topk_length"),
    )

    def __init__(self, device, *caches, lengths=(150, 70), queries=1, heads=3, page_size=16):
        super().__init__(device, torch.bfloat16, caches[0], len(lengths), queries, heads)
        self["attn_sink"] = self.normal(heads) + 4
        for part, layout in enumerate(caches):
            cache, indices, topk_length = self.NAMES[part]
            # Each cache has its own page size and index width.
            size, slots = page_size + 3 * part, max(lengths, default=1) + 5 * part
            pages = 2 + 300 // size
            self.add_cache(cache, layout, pages, size, 1)
            self[indices] = self.integers(-9, pages * size + 9, len(lengths), queries, slots)
            self.set_integers(topk_length, [length >> part for length in lengths])

    def select(self):
        requests, queries = self["q"].shape[:2]
        for request in range(requests):
            for query in range(queries):
                yield {
                    names[0]: self._select(*names, request, query)
                    for names in self.NAMES[: len(self.layouts)]
                }

    def _select(self, cache, indices, lengths, request, query):
        slots = self[indices][request, query].cpu().long()
        if lengths in self.arguments:
            slots = slots[: max(int(self[lengths][request]), 0)]
        return slots[(slots >= 0) & (slots < self[cache].shape[:2].numel())]


class Dense(Paged):
    """Causal, over shuffled pages. Page 0 is in no table."""

    def __init__(
        self, device, layout=BF16, lengths=(150, 70), queries=1, heads=3, page_size=16, kv_heads=1
    ):
        dtype = torch.float16 if layout.element == torch.float16 else torch.bfloat16
        super().__init__(device, dtype, layout, len(lengths), queries, heads)
        width = max(lengths, default=0) // page_size + 1
        self.add_cache("k_cache", layout, len(lengths) * width + 1, page_size, kv_heads)
        pages = torch.randperm(len(lengths) * width, generator=self.generator) + 1
        self.set_integers("block_table", pages.view(len(lengths), width))
        self.set_integers("cache_seqlens", lengths)
        self["causal"] = True

    def select(self):
        queries, (pages, size) = self["q"].shape[1], self["k_cache"].shape[:2]
        tables, lengths = self["block_table"].cpu().long(), self["cache_seqlens"].tolist()
        for table, length in zip(tables, lengths, strict=True):
            slots = (table[:, None] * size + torch.arange(size)).flatten()[: max(length, 0)]
            for query in range(queries):
                seen = slots[: max(len(slots) - (queries - 1 - query) * self["causal"], 0)]
                yield {"k_cache": seen[(seen >= 0) & (seen < pages * size)]}


class Ragged(Case):
    """No request has the first three rows of the cache, or the last three."""

    function = staticmethod(compat.mla_decode_ragged)

    def __init__(self, device, layout=BF16, lengths=(150, 70), queries=1, heads=3):
        super().__init__(device)
        counts = [queries] * len(lengths) if isinstance(queries, int) else queries
        self["q"] = self.normal(sum(counts), heads, layout.width).bfloat16()
        self.add_cache("kv", layout, sum(lengths) + 6, 1)
        self.set_integers("qo_indptr", torch.tensor([0, *counts]).cumsum(0))
        self.set_integers("kv_indptr", torch.tensor([3, *lengths]).cumsum(0))
        self["sm_scale"], self["d_v"] = 0.05, min(layout.width, 512)
        if layout.element in (FN, FNUZ):
            self["kv_scale"] = torch.tensor([0.771])

    def select(self):
        chosen = [torch.arange(0)] * len(self["q"])
        rows, keys = self["qo_indptr"].tolist(), self["kv_indptr"].tolist()
        for request in range(len(rows) - 1):
            for query in range(rows[request], rows[request + 1]):
                end = keys[request + 1] - (rows[request + 1] - 1 - query)
                chosen[query] = torch.arange(keys[request], max(end, keys[request]))
        return [{"kv": slots} for slots in chosen]

    def flatten(self, results):
        return (results,)


class Lossy(Ragged):
    """With queries and weights in FP8, which have three bits after the point."""

    out_rtol = 0.1

    def __init__(self, device, **sizes):
        super().__init__(device, **sizes)
        self["lossy"] = "fp8"
