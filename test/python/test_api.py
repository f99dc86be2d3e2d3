"""mlac's own functions, against float64."""

import math

import numpy as np
import pytest
import torch

import mlac
from mlac import View
from places import assert_same_bits


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def normal(*shape, device="cpu"):
    return torch.randn(shape).bfloat16().to(device)


def integers(values, device="cpu"):
    return torch.as_tensor(values).int().to(device)


def attend(q, keys, values, visible=None, sink=None):
    """[queries, heads, width] to [keys, kv_heads, width], with a scale of 0.1."""
    q, keys, values = (tensor.cpu().double() for tensor in (q, keys, values))
    keys, values = (t.repeat_interleave(q.shape[1] // t.shape[1], 1) for t in (keys, values))
    scores = torch.einsum("thd,nhd->thn", q, keys) * 0.1
    if visible is not None:
        scores.masked_fill_(~visible.cpu().view(len(q), -1, len(keys)), -math.inf)
    out, lse = torch.einsum("thn,nhd->thd", scores.softmax(-1), values), scores.logsumexp(-1)
    return out if sink is None else out * torch.sigmoid(lse - sink.cpu())[..., None], lse


def assert_attends(results, expected):
    out, lse = (result.cpu().double() for result in results)
    assert out.shape == expected[0].shape
    assert ((out - expected[0]).norm(dim=-1) <= 5e-3 * expected[0].norm(dim=-1)).all()
    torch.testing.assert_close(lse, expected[1], rtol=0, atol=3e-5)


def choose(queries, slots, keys, device="cpu"):
    """Distinct indices, and their mask."""
    indices = torch.rand(queries, keys).argsort()[:, :slots]
    visible = torch.zeros(queries, keys, dtype=torch.bool).scatter(1, indices, True)
    return integers(indices, device), visible


def test_sparse_attention_over_one_kv_head(device):
    q, kv, sink = normal(3, 4, 128, device=device), normal(90, 128, device=device), torch.randn(4)
    indices, visible = choose(3, 70, 90, device)
    results = mlac.attention(q, View(kv, indices), 0.1, d_v=64, sink=sink.to(device))
    assert_attends(results, attend(q, kv[:, None], kv[:, None, :64], visible, sink))


def test_a_query_with_no_keys_gets_minus_infinity(device):
    view = View(normal(9, 64, device=device), integers([[-1, 9]], device))
    out, lse = mlac.attention(normal(1, 2, 64, device=device), view, 0.1)
    assert not out.any()
    assert lse.isneginf().all()


def test_ragged_causal_prefill_with_values(device):
    q, k, v = (normal(*s, device=device) for s in ((9, 4, 128), (80, 2, 128), (80, 2, 64)))
    view = View(k, values=v, offsets=integers([0, 5, 80], device))
    results = mlac.attention(q, view, 0.1, causal=True, query_offsets=integers([0, 5, 9], device))
    keys, last = torch.arange(80), torch.tensor([0, 1, 2, 3, 4, 76, 77, 78, 79])[:, None]
    assert_attends(results, attend(q, k, v, (keys <= last) & ((keys < 5) == (last < 5))))


def test_decode_reads_what_store_wrote(device):
    rows, q = normal(40, 576, device=device), normal(1, 2, 3, 576, device=device)
    cache = torch.zeros(4, 16, 1, 656, dtype=torch.uint8, device=device)
    table = integers([[2, 0, 3]], device)
    slots = (table[0, :, None] * 16 + torch.arange(16, device=device)).flatten()[:40]
    mlac.store(rows, cache, slots)
    stored = mlac.gather(cache, slots)
    assert ((stored[:, 0] - rows).float().norm(dim=1) < 0.04 * rows.float().norm(dim=1)).all()

    results = mlac.decode(q, cache, 0.1, table=table, lengths=integers([40], device), d_v=512)
    visible = torch.arange(40) <= torch.tensor([[38], [39]])
    assert_attends([r[0] for r in results], attend(q[0], stored, stored[..., :512], visible))
    indices, visible = choose(2, 20, 40, device)
    results = mlac.decode(q, cache, 0.1, table=table, indices=indices[None], d_v=512)
    assert_attends([r[0] for r in results], attend(q[0], stored, stored[..., :512], visible))


def test_two_views_equal_the_merge_of_each(device):
    q, kv, sink = normal(3, 4, 64, device=device), normal(90, 64, device=device), torch.randn(4)
    indices, visible = choose(3, 70, 90, device)
    views = [View(kv, indices[:, :20]), View(kv, indices[:, 20:])]
    expected = attend(q, kv[:, None], kv[:, None], visible, sink)
    sink = sink.to(device)
    assert_attends(mlac.attention(q, views[0], 0.1, extra=views[1], sink=sink), expected)
    parts = [mlac.attention(q, view, 0.1, f32=True) for view in views]
    merged = mlac.merge(*map(torch.stack, zip(*parts, strict=True)), sink=sink, dtype=q.dtype)
    assert (parts[0][0].dtype, merged[0].dtype) == (torch.float32, q.dtype)
    assert_attends(merged, expected)


def test_a_cache_with_one_scale(device):
    q, rows = normal(3, 4, 64, device=device), normal(50, 1, 64, device=device)
    codes, scale = mlac.quantize(rows, "fp8")
    decoded = codes.cpu().double() * scale.item()
    for factor in (scale, scale.item()):
        results = mlac.attention(q, View(codes, tensor_scale=factor), 0.1)
        assert_attends(results, attend(q, decoded, decoded))
    results = mlac.attention(q, View(codes, values=codes, tensor_scale=scale), 0.1)
    assert_attends(results, attend(q, decoded, decoded))


def test_token_scores_and_their_topk(device):
    q, weights = normal(3, 8, 128, device=device), torch.rand(3, 8).to(device)
    codes, scales = mlac.quantize(normal(100, 128, device=device), "fp8_by_128")
    scores = mlac.token_scores(q, View(codes, scales=scales), weights, causal=True)
    products = q.cpu().double() @ (codes.cpu().double() * scales.cpu()).T
    expected = (products.relu() * weights.cpu()[..., None]).sum(1)
    expected[torch.arange(100) > torch.arange(97, 100)[:, None]] = -math.inf
    torch.testing.assert_close(scores.cpu().double(), expected, rtol=1e-3, atol=0)

    best = scores.cpu().topk(10).indices.sort().values
    assert torch.equal(mlac.topk(scores, 10).cpu(), best.int())
    table = torch.randperm(21).view(3, 7)
    slots = mlac.topk(scores, 10, table=integers(table, device), page_size=16)
    assert torch.equal(slots.cpu().long(), table.gather(1, best // 16) * 16 + best % 16)


def test_a_block_sparse_layer(device):
    q, index_q = normal(1, 2, 4, 128, device=device), normal(1, 2, 2, 128, device=device)
    k, v, index_k = (normal(5, 32, heads, 128, device=device) for heads in (2, 2, 1))
    table, past = integers([[0, 1, 2, 3, 4]], device), integers([150], device)
    scores = mlac.block_scores(index_q, View(index_k, table=table), 32, causal=True, offset=past)
    seen = torch.arange(160) <= torch.tensor([150, 151]).view(2, 1, 1)
    products = index_q[0].cpu().double() @ index_k.cpu().double().view(160, 128).T
    expected = products.masked_fill(~seen, -math.inf).view(1, 2, 2, 5, 32).amax(-1)
    torch.testing.assert_close(scores.cpu().double(), expected, rtol=1e-3, atol=0)

    blocks = mlac.topk(scores, 2, last=1)
    assert torch.equal(blocks[..., 0].cpu().long(), expected[..., :4].argmax(-1))
    view = View(k, blocks, table, values=v, block=32)
    results = mlac.attention(q, view, 0.1, causal=True, offset=past)
    chosen = (torch.arange(160)[:, None] // 32 == blocks[0, :, :, None].cpu()).any(-1)
    visible = (chosen & seen).repeat_interleave(2, 1)
    assert_attends([r[0] for r in results], attend(q[0], k.flatten(0, 1), v.flatten(0, 1), visible))


def test_the_caller_may_own_results_and_workspace(device):
    q, view = normal(1, 4, 64, device=device), View(normal(900, 64, device=device))
    size = mlac.workspace_size(mlac.attention, q, view, 0.1)
    owned = {
        "out": torch.empty_like(q),
        "lse": torch.empty(1, 8, device=device)[:, ::2],
        "workspace": torch.empty(size, dtype=torch.uint8, device=device),
    }
    results = mlac.attention(q, view, 0.1, **owned)
    assert results[0] is owned["out"]
    assert results[1] is owned["lse"]
    assert_same_bits(results, mlac.attention(q, view, 0.1))


def test_other_arrays_pass_through_dlpack():
    q, kv = torch.randn(3, 4, 64).half(), torch.randn(90, 64).half()
    indices, out = choose(3, 70, 90)[0], np.zeros((3, 4, 64), np.float16)
    view = View(kv.numpy(), indices.numpy())
    lse = mlac.attention(q.numpy(), view, np.float32(0.125), d_v=np.int64(64), out=out)[1]
    assert_same_bits([torch.from_numpy(out), lse], mlac.attention(q, View(kv, indices), 0.125))
    assert np.from_dlpack(mlac.topk(np.array([[3, 9, 5]], np.float32), 2)).tolist() == [[1, 2]]


def test_an_array_needs_nothing_but_dlpack():
    class Bare:
        def __init__(self, tensor):
            self.__dlpack__, self.__dlpack_device__ = tensor.__dlpack__, tensor.__dlpack_device__

    q, weights, pages = normal(1, 2, 8, 128), torch.rand(1, 2, 8), normal(5, 16, 1, 128)
    table = integers([[4, 1, 2]])
    wanted = mlac.token_scores(q, View(pages, table=table), weights)
    found = mlac.token_scores(q, View(Bare(pages), table=Bare(table)), weights)
    assert_same_bits([found], [wanted])


Q, KV, SCORES, SLOTS = normal(2, 4, 64), normal(9, 64), torch.zeros(2, 9), integers([0, 1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mlac.attention(Q, View(KV.float()), 1), "'view.cache' must have type bf16, f16"),
        (
            lambda: mlac.attention(Q, View(KV, SLOTS), 1),
            "'view.indices' must be a tensor of rank 2 or 3",
        ),
        (
            lambda: mlac.attention(Q, View(KV[:, :8]), 1),
            r"'view.cache' must have shape \[\?, 64\], found \[9, 8\]",
        ),
        (lambda: mlac.attention(Q, View(KV), None), "'scale' must be a number"),
        (lambda: mlac.attention(Q, View(KV, scales=SCORES), 1), "'view.scales' needs 'view.cache'"),
        (lambda: mlac.attention(Q, View(KV), 1, lse=SCORES), r"'lse' must have shape \[2, 4\]"),
        (lambda: mlac.attention(Q, View(KV, values=KV), 1, d_v=128), "'d_v' must be the width of"),
        (lambda: mlac.block_scores(Q, View(KV), 5), "'block' must be a power of two up to 128"),
        (lambda: mlac.token_scores(Q, View(None), SCORES), "'view.cache' must be a tensor"),
        (lambda: mlac.topk(SCORES, 2, page_size=4), "'table' and 'page_size' need each other"),
        (lambda: mlac.topk(SCORES, 2.5), "'k' must be a number that fits i32, found 2.5"),
        (lambda: mlac.store(KV[:2], KV, SLOTS, format="mxfp4"), "'cache' has the layout of 'bf16'"),
        (lambda: mlac.quantize(KV, "fp8.x"), "'format' must be fp8, .* found 'fp8.x'"),
        (lambda: mlac.merge(Q[None], SCORES, dtype=torch.int8), "'dtype' must be f32, bf16 or f16"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(mlac.ArgumentError, match=message):
        call()
