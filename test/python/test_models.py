"""A model's bundle serves its calls on a machine with no compiler."""

from pathlib import Path

import pytest
import torch

import layouts
import mlac
import sparse_case
import test_block_scores
import test_token_scores
from decode_case import BF16, Dense, Ragged, Sparse
from layouts import FN, Layout
from mlac import View, compat
from stock import run_compiler

CONFIGS = Path(__file__).parents[1] / "tools/mla-compile/Inputs/models"


@pytest.fixture
def serve(compiler, tmp_path, monkeypatch):
    def build(model, *options):
        bundle = tmp_path / "model.mlab"
        run_compiler(
            "--model", CONFIGS / f"{model}.json", "--tp=8", "--target=cpu", "-o", bundle, *options
        )
        monkeypatch.setenv("MLAC_BUNDLE", str(bundle))
        monkeypatch.setenv("MLAC_JIT", "0")
        compiler.script.unlink()
        torch.manual_seed(0)

    return build


def without(case, *names):
    for name in names:
        del case.arguments[name]
    return case


def check_token_indexer():
    ranged = test_token_scores.Ranged(3, 64, 200)
    scores = ranged.run("cpu")
    test_token_scores.assert_close(scores, ranged.expect())
    paged = test_token_scores.Paged([70, 130])
    for clean in (False, True):
        test_token_scores.assert_close(paged.run("cpu", clean), paged.expect(), clean)
    best = compat.fast_topk_v2(scores, torch.full((3,), 200).int(), 1)
    assert torch.equal(best[:, 0].long(), scores.argmax(1))
    keys = torch.randn(4, 128).bfloat16()
    assert compat.act_quant(keys, scale_fmt="ue8m0")[0].dtype == FN
    check_writer(keys, 132)


def check_writer(rows, size, dtype=torch.uint8):
    cache, slots = torch.zeros(2, 64, 1, size, dtype=dtype), torch.tensor([3, 64, 9, 127])
    mlac.store(rows, cache, slots)
    assert (mlac.gather(cache, slots)[:, 0] - rows).norm() < 0.04 * rows.norm()


def test_deepseek_v32(serve):
    serve("sparse_latent")
    sparse_case.run_and_check(sparse_case.make_case(heads=16))
    for layout in (layouts.v32(), BF16):
        without(Sparse("cpu", layout, heads=16, queries=2), "attn_sink").check()
        without(Sparse("cpu", layout, heads=16), "attn_sink", "topk_length").check()
    check_writer(torch.randn(4, 576).bfloat16(), 656)
    check_token_indexer()
    # The heads of --tp only choose the schedules.
    sparse_case.run_and_check(sparse_case.make_case(heads=40))
    with pytest.raises(mlac.NotFoundError, match="mla-compile --kernel"):
        Dense("cpu").run()


def test_deepseek_v4(serve):
    serve("compressed")
    sparse_case.run_and_check(sparse_case.make_case(heads=8, d_qk=512, extras=True))
    Sparse("cpu", layouts.v4(), heads=8).check()
    Sparse("cpu", layouts.v4(), layouts.v4(), heads=8).check()
    without(Sparse("cpu", layouts.v4(), layouts.v4(), heads=8), "topk_length").check()
    check_writer(torch.randn(4, 512).bfloat16(), 584)
    check_token_indexer()


def test_deepseek_v3_in_other_formats_and_batch_invariant(serve, monkeypatch):
    serve("latent", "--cache-format=bf16,fp8,mxfp4", "--batch-invariant")
    monkeypatch.setenv("MLAC_BATCH_INVARIANT", "1")
    Dense("cpu", heads=16, queries=2).check()
    for layout in (BF16, Layout(FN, 576), layouts.mxfp4()):
        Ragged("cpu", layout, heads=16).check()
    q, k, v = (torch.ones(3, 16, width).bfloat16() for width in (192, 192, 128))
    ends = torch.tensor([0, 3]).int()
    view = View(k, values=v, offsets=ends)
    assert (mlac.attention(q, view, 0.1, causal=True, query_offsets=ends)[0] == 1).all()


def test_minimax_m3(serve):
    serve("blocks")
    case = test_block_scores.Case([5, 1], [300, 140], heads=1)
    q_scale, k_scale = compat.fp4_indexer_reorder_scales(case["q_scale"], case["k_scale"])
    scores = case.run("cpu", q_scale=q_scale, k_scale=k_scale, scale_layout="preordered_mma")
    torch.testing.assert_close(scores.double(), case.expect(), rtol=1e-3, atol=0)

    q, cache = torch.ones(1, 1, 8, 128).bfloat16(), torch.ones(3, 128, 1, 128).bfloat16()
    table, past = torch.tensor([[2, 0, 1]]).int(), torch.tensor([300]).int()
    scores = mlac.block_scores(q[:, :, :1], View(cache, table=table), causal=True, offset=past)
    blocks = mlac.topk(scores, 2, lengths=torch.tensor([[3]]).int(), last=1)
    view = View(cache, blocks, table, values=cache, block=128)
    lse = mlac.attention(q, view, 0, causal=True, offset=past)[1]
    torch.testing.assert_close(lse.exp(), torch.full((1, 1, 8), 128.0 + 45))
    check_writer(torch.randn(4, 128).bfloat16(), 128, torch.bfloat16)


@pytest.mark.skipif("avx2" not in Path("/proc/cpuinfo").read_text(), reason="its code needs AVX2")
def test_a_bundle_of_format_1_serves_both_kinds_of_top_k(monkeypatch):
    monkeypatch.setenv("MLAC_BUNDLE", str(CONFIGS.parents[3] / "compatibility/Inputs/v1/topk.mlab"))
    monkeypatch.setenv("MLAC_JIT", "0")
    scores, lengths = torch.tensor([[3.0, 1, 2, 9]]), torch.tensor([3], dtype=torch.int32)
    with pytest.warns(UserWarning, match="compile it again"):
        assert compat.fast_topk_v2(scores, lengths, 2).tolist() == [[0, 2]]
    with pytest.warns(UserWarning, match="compile it again"):
        assert mlac.topk(scores, 2, lengths=lengths).tolist() == [[0, 2]]
