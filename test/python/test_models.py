"""A model's bundle serves its calls on a machine with no compiler."""

import shutil
from pathlib import Path

import pytest
import torch

import layouts
import mlac
import sparse_case
import test_block_scores
import test_token_scores
from calls import below, ints, normal
from decode_case import BF16, Dense, Ragged, Sparse
from layouts import FN, Layout
from mlac import View, compat
from places import assert_same_bits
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


def fill(width, size, format, pages=6):
    cache = torch.zeros(pages, 64, 1, size, dtype=torch.uint8)
    mlac.store(normal(pages * 64, width), cache, torch.arange(pages * 64), format=format)
    return cache


def check_without_bundle(monkeypatch, run):
    """The bundle's results are those of kernels that are compiled on demand."""
    torch.manual_seed(0)
    served = run()
    monkeypatch.undo()
    torch.manual_seed(0)
    assert_same_bits(served, run())


TABLE, PAST = ints([4, 1, 0], [2, 5, 3]), ints(150, 61)


def test_deepseek_v41(serve, monkeypatch):
    def run():
        keys, weights = View(fill(128, 68, None), table=TABLE), torch.randn(2, 1, 32)
        q, scales = mlac.quantize(normal(2, 32, 128), "mxfp4")
        masks = {"q_scales": scales[:, None], "causal": True, "offset": PAST}
        blocks = mlac.select(q[:, None], keys, weights, 6, block=8, last=1, **masks)
        candidates = keys._replace(indices=blocks, block=8)
        slots = mlac.select(q[:, None], candidates, weights, 16, slots=True, key_stride=1, **masks)
        early = mlac.select(q[:, None], keys, weights, 16, slots=True, key_stride=2, **masks)
        out, _ = compat.flash_mla_with_kvcache(
            *(normal(2, 1, 8, 512), fill(512, 528, "deepseek_v41"), None, None, 512, None),
            indices=early,
            attn_sink=torch.randn(8),
            extra_k_cache=fill(512, 288, "deepseek_v41_fp4"),
            extra_indices_in_kvcache=slots,
        )
        return slots, out

    serve("candidates")
    check_without_bundle(monkeypatch, run)


def test_glm_flash(serve, monkeypatch):
    def run():
        keys, masks = View(fill(128, 132, None), table=TABLE), {"causal": True, "offset": PAST}
        q = normal(2, 1, 32, 128, dtype=FN)
        pools = mlac.select(q, keys, torch.randn(2, 1, 32), 9, tail=True, key_stride=4, **masks)
        format = "deepseek_v32_nope"
        view = View(fill(512, 528, format), pools, TABLE, block=4, format=format)
        return pools, mlac.attention(normal(2, 1, 8, 512), view, 0.06, **masks)[0]

    serve("pooled_latent")
    check_without_bundle(monkeypatch, run)


@pytest.mark.parametrize("kv_heads", [1, 2])
def test_qwen(serve, monkeypatch, kv_heads):
    def run():
        keys, masks = View(normal(6, 64, 1, 128), table=TABLE), {"causal": True, "offset": PAST}
        pools = mlac.select(normal(2, 1, 4, 128), keys, None, 9, tail=True, key_stride=4, **masks)
        cache, values = normal(2, 6, 64, kv_heads, 256)
        view = View(cache, pools, TABLE, values=values, block=4)
        return pools, mlac.attention(normal(2, 1, 6, 256), view, 0.06, **masks)[0]

    serve("pooled_grouped")
    check_without_bundle(monkeypatch, run)


def test_kolibri(serve, monkeypatch):
    def run():
        codes, scales = mlac.quantize(normal(384, 128), "nvfp4")
        keys = View(codes.view(6, 64, 1, -1), table=TABLE, scales=scales.view(6, 64, 1, -1))
        q, scales = mlac.quantize(normal(2, 12, 128), "nvfp4")
        q, masks = q[:, None], {"q_scales": scales[:, None], "causal": True, "offset": PAST}
        blocks = mlac.topk(mlac.token_scores(q, keys, None, key_stride=16, **masks), 3)
        candidates = keys._replace(indices=blocks, block=16)
        chosen = mlac.select(q, candidates, None, 20, first=2, last=4, **masks)
        cache, values = normal(2, 6, 64, 2, 128)
        q = normal(2, 1, 6, 128)
        sparse, _ = mlac.attention(q, View(cache, chosen, TABLE, values=values), 0.1)
        near, _ = mlac.decode(q, cache, 0.1, table=TABLE, lengths=PAST, values=values, window=33)
        return chosen, sparse, near

    serve("grouped_candidates")
    check_without_bundle(monkeypatch, run)


def test_latent_windows_and_sinks(serve, monkeypatch):
    def run():
        q, cache = normal(2, 1, 8, 1088), normal(6, 64, 1, 1088)
        near, _ = mlac.decode(q, cache, 0.06, table=TABLE, lengths=PAST, d_v=1024, window=50)
        q, cache, slots = normal(2, 1, 8, 576), normal(6, 64, 1, 576), below(384, 2, 1, 30)
        return near, mlac.decode(q, cache, 0.07, indices=slots, d_v=512, sink=torch.randn(8))[0]

    serve("latent_windows")
    check_without_bundle(monkeypatch, run)


def test_a_hugging_face_id_is_found_in_the_hubs_cache(tmp_path, monkeypatch):
    constants = pytest.importorskip("huggingface_hub.constants")
    repository, commit = tmp_path / "models--someone--tiny", "0" * 40
    (repository / "refs").mkdir(parents=True)
    (repository / "refs/main").write_text(commit)
    folder = repository / "snapshots" / commit
    folder.mkdir(parents=True)
    shutil.copy(CONFIGS / "latent.json", folder / "config.json")
    (folder / "hf_quant_config.json").write_text('{"quantization": {"kv_cache_quant_algo": "FP8"}}')
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)

    mlac.compile_model("someone/tiny", tmp_path / "model.mlab", "cpu", tp=8)
    monkeypatch.setenv("MLAC_BUNDLE", str(tmp_path / "model.mlab"))
    monkeypatch.setenv("MLAC_JIT", "0")
    Ragged("cpu", Layout(FN, 576), heads=16).check()
    with pytest.raises(mlac.NotFoundError, match="someone/other"):
        mlac.compile_model("someone/other", tmp_path / "other.mlab", "cpu")


@pytest.mark.parametrize(
    "family",
    [
        "axk2",
        "deepseek_v32",
        "deepseek_v4",
        "dots3_note",
        "glm5_next",
        "glm_moe_dsa",
        "hy_v4",
        "hy_v4_vl",
        "kolibri1_1",
        "minimax_m3_vl",
        "mistral_large4",
        "qwen4",
        "qwen4_moe",
    ],
)
def test_transformers_own_configs_are_read(family, tmp_path):
    config = pytest.importorskip("transformers").AutoConfig.for_model(family)
    config.save_pretrained(tmp_path)
    run_compiler("--model", tmp_path, "--emit=mlir", "-o", tmp_path / "model.mlir")
    assert "mla.topk" in (tmp_path / "model.mlir").read_text()


@pytest.mark.skipif("avx2" not in Path("/proc/cpuinfo").read_text(), reason="its code needs AVX2")
def test_a_bundle_of_format_1_serves_both_kinds_of_top_k(monkeypatch):
    monkeypatch.setenv("MLAC_BUNDLE", str(CONFIGS.parents[3] / "compatibility/Inputs/v1/topk.mlab"))
    monkeypatch.setenv("MLAC_JIT", "0")
    scores, lengths = torch.tensor([[3.0, 1, 2, 9]]), torch.tensor([3], dtype=torch.int32)
    with pytest.warns(UserWarning, match="compile it again"):
        assert compat.fast_topk_v2(scores, lengths, 2).tolist() == [[0, 2]]
    with pytest.warns(UserWarning, match="compile it again"):
        assert mlac.topk(scores, 2, lengths=lengths).tolist() == [[0, 2]]
