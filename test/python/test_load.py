"""Many launches of mixed kernels, from several threads that each have their own stream."""

import contextlib
import mmap
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest
import torch

import layouts
import mlac
from decode_case import Dense, Ragged, Sparse
from places import as_bytes, enter, name_place

THREADS = 4


def list_calls(device):
    """Between them: split and whole keys, a workspace or none, and a chain of kernels."""
    lengths = (2000, 70) if device == "cuda" else (70, 9)
    cases = [
        Sparse(device, layouts.v32(), lengths=lengths, heads=16),
        Dense(device, lengths=lengths, heads=64 if device == "cuda" else 1),
        Ragged(device, layouts.mxfp4(), lengths=(9, 30)),
    ]
    for case in cases:
        case.check()
    scores = torch.randn(2, 50 * lengths[0], device=device)
    # On a GPU these take a cluster, a small block and a warp.
    rows = [scores, scores[:, :3000], scores[:, :700]]
    return [*(case.run for case in cases), lambda: [mlac.topk(row, 64) for row in rows]]


def repeat(calls, expected, count, stream):
    """Counts the calls whose bits differ, without waiting for any of them."""
    with torch.cuda.stream(stream) if stream else contextlib.nullcontext():
        faults = torch.zeros((), device=expected[0][0].device)
        for index in range(count):
            which = index % len(calls)
            for found, wanted in zip(calls[which](), expected[which], strict=True):
                faults += (as_bytes(found) != as_bytes(wanted)).any()
        return faults.item()


def measure_memory(device):
    """The bytes that this process holds on the host, and that are taken on the GPU."""
    resident = int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE
    free, total = torch.cuda.mem_get_info() if device == "cuda" else (0, 0)
    return resident, total - free


@pytest.mark.parametrize("place", ["cpu:", "cuda:"], ids=name_place)
def test_bits_and_memory_stay_the_same(place, monkeypatch):
    device = enter(place, monkeypatch)
    launches = 100_000 if device == "cuda" else 10_000
    calls = list_calls(device)
    expected = [call() for call in calls]
    streams = [torch.cuda.Stream() if device == "cuda" else None for _ in range(THREADS)]
    if device == "cuda":
        torch.cuda.synchronize()
    with ThreadPoolExecutor(THREADS) as pool:

        def run(count):
            assert not any(pool.map(partial(repeat, calls, expected, count // THREADS), streams))
            return measure_memory(device)

        # The allocators fill their pools first.
        before = run(launches // 10)
        after = run(launches)
    assert after[0] - before[0] < 2 << 20
    assert after[1] <= before[1]
