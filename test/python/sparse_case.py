"""Inputs for flash_mla_sparse_fwd, and its answer in float64."""

import math

import torch

from mlac.compat import flash_mla_sparse_fwd


def make_case(
    device="cpu",
    dtype=torch.bfloat16,
    queries=2,
    heads=3,
    kv_heads=1,
    keys=90,
    slots=70,
    d_qk=576,
    extras=False,
):
    """Keyword arguments. About a tenth of the indices are outside the cache."""
    generator = torch.Generator().manual_seed(0)

    def normal(*shape):
        return torch.randn(shape, generator=generator)

    def integers(low, high, *shape):
        return torch.randint(low, high, shape, generator=generator, dtype=torch.int32)

    case = {
        "q": normal(queries, heads, d_qk).to(dtype),
        "kv": normal(keys, kv_heads, d_qk).to(dtype),
        "indices": integers(-1 - keys // 20, keys + 1 + keys // 20, queries, kv_heads, slots),
    }
    if extras:
        case["attn_sink"] = normal(heads) + 4
        case["topk_length"] = integers(slots // 2, slots + 9, queries)
    return {name: tensor.to(device) for name, tensor in case.items()} | {"sm_scale": d_qk**-0.5}


def reference(q, kv, indices, sm_scale, d_v=512, attn_sink=None, topk_length=None):
    q, kv, indices = q.cpu().double(), kv.cpu().double(), indices.cpu().long()
    queries, heads, _ = q.shape
    out = q.new_zeros(queries, heads, d_v)
    max_logits = q.new_full((queries, heads), -math.inf)
    lse = q.new_full((queries, heads), math.inf)
    for t in range(queries):
        length = None if topk_length is None else max(int(topk_length[t]), 0)
        for h in range(heads):
            group = h // (heads // kv.shape[1])
            chosen = indices[t, group, :length]
            rows = kv[chosen[(chosen >= 0) & (chosen < len(kv))], group]
            if len(rows):
                scores = sm_scale * (rows @ q[t, h])
                max_logits[t, h], lse[t, h] = scores.max(), scores.logsumexp(0)
                out[t, h] = scores.softmax(0) @ rows[:, :d_v]
                if attn_sink is not None:
                    out[t, h] *= torch.sigmoid(lse[t, h] - float(attn_sink[h]))
    return out, max_logits, lse


def assert_right(results, case, logit_rtol=0):
    out, max_logits, lse = (result.cpu().double() for result in results)
    expected_out, expected_max, expected_lse = reference(**case)
    assert out.shape == expected_out.shape
    error = (out - expected_out).flatten(1).norm(dim=1)
    assert (error <= 5e-3 * expected_out.flatten(1).norm(dim=1)).all()
    torch.testing.assert_close(max_logits, expected_max, rtol=logit_rtol, atol=3e-5)
    torch.testing.assert_close(lse, expected_lse, rtol=logit_rtol, atol=3e-5)


def run_and_check(case):
    results = flash_mla_sparse_fwd(**case)
    assert_right(results, case)
    return results
