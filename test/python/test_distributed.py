"""mlac.distributed on two gloo processes, against one process that has all the keys."""

import multiprocessing

import pytest
import torch
import torch.distributed as dist

import mlac
from mlac import View

RANKS, KEYS, K = 2, 96, 20


def run_rank(check, rank, rendezvous, *arguments):
    torch.set_num_threads(1)
    dist.init_process_group("gloo", f"file://{rendezvous}", rank=rank, world_size=RANKS)
    torch.manual_seed(0)
    check(rank, *arguments)
    dist.destroy_process_group()


@pytest.fixture
def run_ranks(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    # Forked, since importing PyTorch is slow.
    context = multiprocessing.get_context("fork")

    def run(check, *rest):
        processes = [
            context.Process(
                target=run_rank, args=(check, rank, tmp_path / "ranks", *rest), daemon=True
            )
            for rank in range(RANKS)
        ]
        for process in processes:
            process.start()
        for process in processes:
            process.join(timeout=120)
        assert [process.exitcode for process in processes] == [0] * RANKS

    return run


def check_shards(rank, interleave):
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


@pytest.mark.parametrize("interleave", [1, 8, KEYS // RANKS])
def test_two_ranks_equal_one(run_ranks, interleave):
    run_ranks(check_shards, interleave)


def check_selections(rank):
    keys = torch.randn(3, 400, 1, 64).bfloat16()
    for shape in [(3, 0), (1, 1), (3, 1), (1, 300), (3, 97)]:
        q, weights = torch.randn(*shape, 2, 64).bfloat16(), torch.randn(*shape, 2)
        arguments = q, View(keys[: shape[0]], by_request=True), weights, K
        for options in ({"causal": True}, {"ends": torch.randint(-9, 450, shape).int()}):
            found = mlac.distributed.select(*arguments, **options)
            assert torch.equal(found, mlac.select(*arguments, **options))
    with pytest.raises(mlac.ArgumentError, match=r"'ends' must be a tensor of shape \[3, 97\]"):
        mlac.distributed.select(*arguments, ends=options["ends"][:1])
    first_alone = dist.new_group([0])
    if rank:
        with pytest.raises(mlac.ArgumentError, match="'group' must include"):
            mlac.distributed.select(*arguments, group=first_alone)


def test_ranks_select_as_one(run_ranks):
    run_ranks(check_selections)


@pytest.mark.parametrize(("count", "ranks"), [(4096, 8), (1777, 3), (16, 8)])
def test_shares_cover_the_queries_at_equal_causal_cost(count, ranks):
    shares = mlac.distributed._deal(count, ranks, torch.device("cpu"))
    assert shares.flatten().sort().values[:count].tolist() == list(range(count))
    assert shares.numel() < count + 2 * ranks * (count // 128 + 1)
    assert len(shares.sum(1).unique()) == 1
