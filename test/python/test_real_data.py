"""Accuracy on what real models give attention: sinks, sharp softmaxes, and unrounded scales."""

import pytest
import torch

import layouts
import mlac
from layouts import FN, FNUZ
from mlac import View
from places import FAMILIES, NATIVE, TENSOR_MEMORY, enter, name_place

WIDTH, D_V = 128, 64
SCALE = WIDTH**-0.5
LOSSY = {"cuda:": FN, "cpu:sm_90a": FN, "cpu:gfx942": FNUZ, "cpu:gfx950": FN}


@pytest.fixture
def device(request, monkeypatch):
    torch.manual_seed(0)
    return enter(request.param, monkeypatch)


def on(*places):
    return pytest.mark.parametrize("device", places, ids=name_place, indirect=True)


def hide_behind_sinks(keys, logit, sinks=(0,)):
    """Sinks have that logit and values of 0. The other logits are small, and values have a mean."""
    q, k = torch.randn(2, 16, WIDTH) / 4, torch.randn(keys, WIDTH) + 1
    q -= q[..., :-1].mean(-1, keepdim=True)
    q[..., -1], k[:, -1], k[sinks, :] = 16, 0, 0
    k[sinks, -1] = logit / SCALE / 16
    return q, k


def check(found, q, keys, scale, limit, d_v=D_V, lse_limit=3e-5):
    scores = q.double() @ keys.double().T * scale
    expected = scores.softmax(-1) @ keys.double()[:, :d_v]
    errors = (found[0].cpu().double() - expected).flatten(1).norm(dim=1)
    assert (errors <= limit * expected.flatten(1).norm(dim=1)).all()
    torch.testing.assert_close(
        found[1].cpu().double(), scores.logsumexp(-1), rtol=lse_limit, atol=0
    )


@on(*FAMILIES, TENSOR_MEMORY, "cpu:sm_90a/alternating", "cpu:sm_90a/seesaw")
def test_f16_weights_behind_a_sink(device):
    for keys, logit, sinks in [(40, 17, (0,)), (3000, 19, (0, 1, 2, 3)), (3000, 19, (1500,))]:
        q, k = (x.half() for x in hide_behind_sinks(keys, logit, sinks))
        found = mlac.attention(q.to(device), View(k.to(device)), SCALE, f32=True)
        check((found[0][..., :D_V], found[1]), q, k, SCALE, 5e-3)


@on(*NATIVE, "cpu:sm_90a", "cpu:gfx950")
def test_f16_weights_far_below_an_earlier_tiles(device, monkeypatch):
    monkeypatch.setenv("MLAC_BATCH_INVARIANT", "1")
    q, k = hide_behind_sinks(1024, 40, tuple(range(256)))
    q, k = q.half(), k.half()
    found = mlac.attention(q.to(device), View(k.to(device)), SCALE, d_v=D_V, f32=True)
    check(found, q, k, SCALE, 5e-3)


@pytest.mark.parametrize(("device", "dtype"), LOSSY.items(), ids=list(LOSSY), indirect=["device"])
@pytest.mark.parametrize("invariant", ["0", "1"], ids=["split", "whole"])
def test_fp8_weights_behind_a_sink(device, dtype, invariant, monkeypatch):
    monkeypatch.setenv("MLAC_BATCH_INVARIANT", invariant)
    for keys, logit, sinks in [
        (9, 13, (0,)),
        (500, 13, (70, 300)),
        (1600, 25, (0, 1)),
        (4096, 13, (2000,)),
        (1024, 13, tuple(range(5, 1024, 64))),
    ]:
        q, k = hide_behind_sinks(keys, logit, sinks)
        q, k = q.bfloat16(), k.to(dtype)
        found = mlac.attention(q.to(device), View(k.to(device)), SCALE, d_v=D_V, lossy="fp8")
        check(found, q, k, SCALE, 0.05, lse_limit=1e-2)


@pytest.mark.parametrize(("device", "dtype"), LOSSY.items(), ids=list(LOSSY), indirect=["device"])
def test_fp8_weights_behind_a_sink_among_padded_indices(device, dtype):
    q, k = hide_behind_sinks(128, 16, (127,))
    q, k = q.bfloat16(), k.to(dtype)
    indices = torch.full((len(q), 2048), -1, dtype=torch.int32)
    indices[:, :128] = torch.arange(128)
    view = View(k.to(device), indices.to(device))
    found = mlac.attention(q.to(device), view, SCALE, d_v=D_V, lossy="fp8")
    check(found, q, k, SCALE, 0.05, lse_limit=1e-2)


@on(*FAMILIES)
def test_a_key_is_rounded_once_under_a_sharp_softmax(device):
    layout = layouts.v32(rule=layouts.unrounded_cache_rule)
    q, tokens = 8 * torch.randn(2, 16, 576).bfloat16(), layout.encode(torch.randn(200, 576))[0]
    found = mlac.attention(q.to(device), View(tokens.to(device)), 576**-0.5, d_v=512)
    check(found, q, layout.decode(tokens).bfloat16(), 576**-0.5, 5e-3, d_v=512)


@on(*NATIVE, "cpu:sm_80", "cpu:gfx950")
def test_a_parts_tensor_scale_joins_its_groups_scales(device):
    layout, factors = layouts.nvfp4(WIDTH), (0.771, 1.3)
    parts = [layout.encode(torch.randn(100, WIDTH)) for _ in factors]
    first, extra = (
        View(codes.to(device), scales=scales.view(FN).to(device), tensor_scale=factor)
        for (codes, scales), factor in zip(parts, factors, strict=True)
    )
    keys = [layout.decode(*part) * factor for part, factor in zip(parts, factors, strict=True)]
    q = 8 * torch.randn(2, 16, WIDTH).bfloat16()
    found = mlac.attention(q.to(device), first, SCALE, extra=extra, d_v=D_V)
    check(found, q, torch.cat(keys).bfloat16(), SCALE, 5e-3)
