"""Makes each engine's calls for a layer, through its stand-in, and checks what they give.

What the engines do with kernels that mlac leaves them, such as gathering keys, is PyTorch here.
"""

from dataclasses import replace
from importlib import import_module
from types import SimpleNamespace

import torch

import layouts
from engine_traffic import CAPACITY, HEADS, PAGE_SIZE, PAGES, SCALE, TOPK, Traffic, find_slots

BF16 = layouts.Layout(torch.bfloat16, 576)


def gather_keys(index_cache, batch):
    """The requests' keys and scales end to end, their slots, and where each token's begin."""
    totals = [int(batch.lengths[batch.request == row].max()) for row in range(len(batch.table))]
    every = torch.arange(CAPACITY, device=index_cache.device).expand(len(totals), -1)
    slots = torch.cat(
        [row[:n] for row, n in zip(find_slots(batch.table, every), totals, strict=True)]
    )
    tokens = layouts.indexer_fp8().from_pages(index_cache.view(PAGES, PAGE_SIZE, 1, 132))
    codes, scales = (part.contiguous() for part in tokens.view(-1, 132)[slots].split([128, 4], 1))
    starts = batch.lengths.new_tensor([0, *totals]).cumsum(0).int()[batch.request]
    return (codes.view(layouts.FN), scales.view(torch.float32)[:, 0]), slots, starts


def make_cache(device, dtype, *shape):
    return torch.zeros(shape, dtype=dtype, device=device)


class Vllm:
    first_page = 0

    def __init__(self, device, fp8):
        self.layer = import_module("vllm.models.deepseek_v32.attention")
        self.indexer = import_module("vllm.model_executor.layers.sparse_attn_indexer")
        backend = import_module("vllm.v1.attention.backends.mla.flashmla_sparse")
        backend = backend.FlashMLASparseImpl(SCALE)
        self.attend = backend.attend_to_fp8 if fp8 else backend.attend_to_bf16
        self.cache_dtype = "fp8_ds_mla" if fp8 else "auto"
        self.layouts = (
            layouts.v32() if fp8 else BF16,
            replace(layouts.indexer_fp8(), rule=round_up_activation_rule),
        )
        dtype, size = (torch.uint8, 656) if fp8 else (torch.bfloat16, 576)
        self.cache = make_cache(device, dtype, PAGES, PAGE_SIZE, size)
        self.index_cache = make_cache(device, torch.uint8, PAGES, PAGE_SIZE, 132)
        self.positions = make_cache(device, torch.int32, 64, TOPK)

    def write(self, batch):
        caches = self.cache, self.cache_dtype, self.index_cache
        return self.layer.prepare(-batch.q, -batch.rows, -batch.keys, batch.slots, *caches)

    def prefill(self, batch):
        q, positions = self.write(batch), self.positions[: len(batch.q)]
        keys, _, starts = gather_keys(self.index_cache, batch)
        ends, longest = starts + batch.lengths, int(batch.lengths.max())
        self.indexer.index_prefill(
            batch.index_q, keys, batch.weights, starts, ends, longest, positions
        )
        return self._attend(batch, q, positions)

    def decode(self, batch, next_n):
        """Unless DeepGEMM has a kernel for `next_n`, it makes each token a request."""
        q, positions = self.write(batch), self.positions[: len(batch.q)]
        next_n = next_n if next_n in (1, 2, 4) else 1
        self.indexer.index_decode(
            batch.index_q.unflatten(0, (-1, next_n)),
            self.index_cache,
            batch.weights,
            batch.lengths.view(-1, next_n),
            batch.table[batch.request[::next_n]],
            CAPACITY,
            positions,
        )
        return self._attend(batch, q, positions)

    def _attend(self, batch, q, positions):
        slots = find_slots(batch.table[batch.request], positions)
        return slots, self.attend(q, self.cache, slots)


def round_up_activation_rule(amax, limit):
    return layouts.round_up_to_power_of_two(layouts.activation_rule(amax, limit))


class Sglang:
    first_page = 1  # Tokens that pad a batch are written to slot 0.

    def __init__(self, device, fp8):
        self.pool = import_module("sglang.srt.mem_cache.memory_pool")
        self.indexer = import_module("sglang.srt.layers.attention.dsa.dsa_indexer").Indexer()
        self.topk = import_module("sglang.srt.layers.attention.dsa.dsa_topk_backend")
        backend = import_module("sglang.srt.layers.attention.dsa_backend")
        self.backend = backend.DeepseekSparseAttnBackend(HEADS, SCALE)
        self.attend = self.backend.attend_to_fp8 if fp8 else self.backend.attend_to_bf16
        self.layouts = (
            layouts.v32(rule=layouts.unrounded_cache_rule) if fp8 else BF16,
            layouts.indexer_fp8(),
        )
        dtype, size = (torch.uint8, 656) if fp8 else (torch.bfloat16, 576)
        self.cache = make_cache(device, dtype, PAGES * PAGE_SIZE, 1, size)
        self.index_cache = make_cache(device, torch.uint8, PAGES, PAGE_SIZE * 132)

    def write(self, batch):
        slots = batch.slots.clamp(min=0)
        self.pool.write_rows(self.cache, slots, *batch.rows[:, None].split([512, 64], 2))
        self.indexer.write_keys(self.index_cache, slots, batch.keys)

    def prefill(self, batch):
        self.write(batch)
        keys, gathered, starts = gather_keys(self.index_cache, batch)
        lengths = batch.lengths
        logits = self.indexer._mqa_logits(
            batch.index_q, keys, batch.weights, starts, starts + lengths
        )
        metadata = SimpleNamespace(
            real_page_table=batch.table, page_size=PAGE_SIZE, token_to_batch_idx=batch.request
        )
        slots = self.topk.choose(logits, lengths, TOPK, metadata, starts)

        # Its other two ways to choose must agree.
        rows = self.topk.choose(logits, lengths, TOPK, metadata, starts, offsets=starts)
        assert torch.equal(torch.where(rows < 0, rows, gathered[rows]), slots)
        backend = self.topk.DSATopKBackend.SGL_KERNEL
        positions = backend.topk_func(logits, lengths, TOPK, row_starts=starts)
        assert torch.equal(find_slots(batch.table[batch.request], positions), slots)
        return slots, self.attend(batch.q, self.cache, slots, lengths.clamp(max=TOPK))

    def decode(self, batch, next_n):
        """Its table has a row for each token."""
        self.write(batch)
        table = batch.table[batch.request]
        logits = self.indexer._paged_mqa_logits(
            batch.index_q.unflatten(0, (-1, next_n)),
            self.index_cache.view(PAGES, PAGE_SIZE, 1, 132),
            batch.weights,
            batch.lengths.view(-1, next_n),
            table[::next_n],
            None,
            CAPACITY,
            clean_logits=False,
        )
        metadata = SimpleNamespace(real_page_table=table, page_size=PAGE_SIZE)
        slots = self.topk.choose(logits, batch.lengths, TOPK, metadata)
        return slots, self.attend(batch.q, self.cache, slots, batch.lengths.clamp(max=TOPK))


ENGINES = {"vllm": Vllm, "sglang": Sglang}


def capture(step, batch):
    """A function of a batch. On a GPU it replays a graph of `step`, captured with this one."""
    if batch.q.is_cpu:
        return step
    step(batch)  # Engines warm up too, which loads the kernels.
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = step(batch)

    def run(new):
        for captured, tensor in zip(batch, new, strict=True):
            captured.copy_(tensor)
        graph.replay()
        return results

    return run


def replay(name, device, fp8):
    """One request is longer than the top-k, one grows past it, and one is short."""
    engine = ENGINES[name](device, fp8)
    traffic = Traffic(*engine.layouts)

    def check(step, batch):
        traffic.check(batch, *step(batch.to(device)))
        traffic.check_caches((engine.cache, engine.index_cache), engine.first_page)

    engine.write(traffic.extend([0, 1], [2490, TOPK - 8], queries=False).to(device))
    # The long one is not first, so that its keys do not start at 0.
    check(engine.prefill, traffic.extend([2, 0, 1], [3, 4, 6]))

    for next_n in (1, 3, 4):  # A token and its drafts.
        counts = [next_n] * 4
        idle = traffic.extend([None] * 4, counts).to(device)
        decode = capture(lambda batch, next_n=next_n: engine.decode(batch, next_n), idle)
        for requests in ([0, 1, 2, None], [1, 0, None, None]):
            check(decode, traffic.extend(requests, counts))
            traffic.reject(0, next_n - 1)
