"""mlac.distributed on two gloo processes, against one process that has all the keys."""

import multiprocessing

import pytest
import torch
import torch.distributed as dist

import mlac
from mlac import View

RANKS, KEYS, K = 2, 96, 20


def check_rank(rank, rendezvous, interleave):
    torch.set_num_threads(1)
    dist.init_process_group("gloo", f"file://{rendezvous}", rank=rank, world_size=RANKS)
    torch.manual_seed(0)
    q, kv, sink = torch.randn(5, 4, 64).bfloat16(), torch.randn(KEYS, 64).bfloat16(), torch.randn(4)
    # Ties everywhere; and rows that are short, lie on one rank alone, or are empty.
    scores = torch.randint(4, (5, KEYS)).float()
    scores[0, ::3] = torch.nan
    lengths = torch.tensor([KEYS, 61, K - 3, 3, 0], dtype=torch.int32)
    chosen = mlac.topk(scores, K, lengths=lengths)

    tokens = (torch.arange(KEYS) // interleave % RANKS == rank).nonzero()[:, 0]
    own_lengths = (tokens < lengths[:, None]).sum(1, dtype=torch.int32)
    own = mlac.distributed.topk(scores[:, tokens], K, interleave, lengths=own_lengths)
    for columns, wanted in zip(own, chosen, strict=True):
        mine = wanted[torch.isin(wanted, tokens)]
        assert tokens[columns[: len(mine)]].tolist() == mine.tolist()
        assert (columns[len(mine) :] == -1).all()

    out, lse = mlac.distributed.attention(q, View(kv[tokens], own), 0.1, sink=sink)
    for query, wanted in enumerate(chosen[:4]):
        rows = kv[wanted[wanted >= 0]].double()
        logits = q[query].double() @ rows.T * 0.1
        expected = torch.cat([logits, sink[:, None]], 1).softmax(1)[:, :-1] @ rows
        assert (out[query] - expected).norm() <= 5e-3 * expected.norm()
        torch.testing.assert_close(lse[query].double(), logits.logsumexp(1), rtol=0, atol=3e-5)
    assert out.dtype == q.dtype
    assert not out[4].any()
    assert lse[4].isneginf().all()
    dist.destroy_process_group()


@pytest.mark.parametrize("interleave", [1, 8, KEYS // RANKS])
def test_two_ranks_equal_one(tmp_path, monkeypatch, interleave):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    # Forked, since importing PyTorch is slow.
    context = multiprocessing.get_context("fork")
    processes = [
        context.Process(target=check_rank, args=(rank, tmp_path / "ranks", interleave), daemon=True)
        for rank in range(RANKS)
    ]
    for process in processes:
        process.start()
    for process in processes:
        process.join(timeout=120)
    assert [process.exitcode for process in processes] == [0] * RANKS
