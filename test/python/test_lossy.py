"""Attention that may round its queries and weights."""

import math
import warnings

import pytest
import torch

import layouts
import mlac
from mlac import compat
from places import enter, name_place

WIDTH, VALUE_WIDTH, SCALE = 576, 512, 576**-0.5
LENGTHS = [0, 1, 300, 77]


def make_cache(kind):
    """The codes, their scales, and the rows that those stand for."""
    rows = torch.randn(sum(LENGTHS), WIDTH)
    if kind != "mxfp4":
        codes = rows.to(kind)
        return codes.unsqueeze(1), 0.5, codes.double() * 0.5
    # Rows of very different sizes, so that values must be encoded again.
    rows *= 2.0 ** torch.randint(-8, 1, (len(rows), 1))
    layout = layouts.mxfp4(WIDTH)
    codes, scales = layout.encode(rows)
    return codes.unsqueeze(1), scales, layout.decode(codes, scales).double()


def round_fp4(values):
    step = torch.where(values.abs() < 2, 0.5, torch.where(values.abs() < 4, 1.0, 2.0))
    return (values / step).round() * step


def round_queries(q, group, limit, round_to):
    groups = q.double().unflatten(-1, (-1, group))
    scale = (groups.abs().amax(-1, keepdim=True) / limit).log2().ceil().exp2()
    return (round_to(groups / scale) * scale).flatten(-2)


def attend(q, keys, rounds):
    weights = (q.double() @ keys.T * SCALE).exp()
    if rounds:
        fraction, exponent = weights.frexp()
        weights = torch.ldexp((fraction * 16).round() / 16, exponent)
    return weights @ keys[:, :VALUE_WIDTH] / weights.sum(-1, keepdim=True).clamp(min=1e-300)


def measure_error(found, q, keys, rounds):
    parts = keys.split(LENGTHS)
    wanted = torch.stack([attend(*pair, rounds) for pair in zip(q, parts, strict=True)])
    assert not found[0].any()
    gaps = (found.cpu().double() - wanted)[1:].flatten(1).norm(dim=1)
    return (gaps / wanted[1:].flatten(1).norm(dim=1)).max()


def decode(device, q, codes, scales, lossy):
    starts = torch.tensor([0, *LENGTHS], dtype=torch.int32).cumsum(0, dtype=torch.int32)
    queries = torch.arange(len(q) + 1, dtype=torch.int32)
    tensors = [tensor.to(device) for tensor in (q, codes, queries, starts)]
    scales = scales.to(device) if isinstance(scales, torch.Tensor) else scales
    return compat.mla_decode_ragged(*tensors, SCALE, scales, lossy=lossy)


def cast_to(dtype):
    return lambda values: values.float().to(dtype).double()


FN, FNUZ = torch.float8_e4m3fn, torch.float8_e4m3fnuz
# The chip, the cache, the mode, and how that rounds a query.
PATHS = [
    ("sm_90a", FN, "fp8", (WIDTH, 448, cast_to(FN))),
    ("gfx942", FNUZ, "fp8", (WIDTH, 240, cast_to(FNUZ))),
    ("gfx950", FN, "fp4", (WIDTH, 448, cast_to(FN))),
    ("gfx950", "mxfp4", "fp8", (32, 448, cast_to(FN))),
    ("gfx950", "mxfp4", "fp4", (32, 6, round_fp4)),
]


def get_chip():
    if torch.version.hip:
        return torch.cuda.get_device_properties(0).gcnArchName.partition(":")[0]
    return "sm_{}{}a".format(*torch.cuda.get_device_capability())


@pytest.mark.parametrize("heads", [16, 24, 80])
@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize(("chip", "kind", "lossy", "rounding"), PATHS)
def test_results_are_rounded_as_described(chip, kind, lossy, rounding, device, heads, monkeypatch):
    monkeypatch.setenv("MLAC_SIM_F32_SUMS", "1")
    enter(f"{device}:{chip if device == 'cpu' else ''}", monkeypatch)
    if device == "cuda" and get_chip() != chip:
        pytest.skip(f"needs {chip}")
    heads = min(heads, 32) if chip == "sm_90a" else heads  # With more, it is exact.
    torch.manual_seed(0)
    codes, scales, keys = make_cache(kind)
    q = torch.randn(len(LENGTHS), heads, WIDTH) * 2.0 ** torch.randint(-3, 2, (heads, 1))
    q = q.bfloat16()
    found = decode(device, q, codes, scales, lossy)
    # A chip sums FP8 in fewer bits, so that more weights round the other way.
    limit = 5e-3 if device == "cpu" else 2e-2
    assert measure_error(found, round_queries(q, *rounding), keys, rounds=True) < limit
    assert 5e-3 < measure_error(found, q, keys, rounds=False) < (0.3 if rounding[1] == 6 else 0.1)


@pytest.mark.parametrize("heads", [16, 32])
@pytest.mark.parametrize("place", ["cpu:sm_90a", "cuda:"], ids=name_place)
def test_a_long_sum_does_not_swallow_its_later_terms(place, heads, monkeypatch):
    """Values of one sign make the running sum far larger than a tile's share of it."""
    device = enter(place, monkeypatch)
    if device == "cuda" and get_chip() != "sm_90a":
        pytest.skip("needs sm_90a")
    # With as many queries as processors, no row is split.
    monkeypatch.setenv("MLAC_SIM_PROCESSORS", "1")
    count = 1 if device == "cpu" else torch.cuda.get_device_properties(0).multi_processor_count
    torch.manual_seed(0)
    q, keys = torch.randn(count, heads, 64).bfloat16(), (torch.randn(32_768, 1, 64) + 1).to(FN)
    out, _ = mlac.attention(q.to(device), mlac.View(keys.to(device)), 0.125, lossy="fp8")
    rows = keys[:, 0].double()
    wanted = (round_queries(q[0], 64, 448, cast_to(FN)) @ rows.T * 0.125).softmax(-1) @ rows
    assert (out[0].cpu().double() - wanted).norm() < 5e-3 * wanted.norm()


@pytest.mark.parametrize("place", ["cpu:", "cpu:sm_80", "cpu:gfx942"], ids=name_place)
def test_a_target_without_the_path_says_so_and_is_exact(place, monkeypatch, compiler):
    enter(place, monkeypatch)
    codes, scales, keys = make_cache(FN)
    q = torch.randn(len(LENGTHS), 16, WIDTH).bfloat16()
    with pytest.warns(UserWarning, match="'lossy' changes nothing here"):
        found = decode("cpu", q, codes, scales, "fp8")
    assert measure_error(found, q, keys, rounds=False) < 5e-3


def test_without_the_option_nothing_is_rounded(monkeypatch):
    enter("cpu:sm_90a", monkeypatch)
    codes, scales, keys = make_cache(FN)
    q = torch.randn(len(LENGTHS), 16, WIDTH).bfloat16()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        found = decode("cpu", q, codes, scales, None)
    assert measure_error(found, q, keys, rounds=False) < 5e-3


def test_one_key_is_returned_as_it_is(monkeypatch):
    enter("cpu:sm_90a", monkeypatch)
    q, key = torch.randn(1, 16, 64).bfloat16(), torch.randn(1, 1, 64).to(FN)
    out, lse = mlac.attention(q, mlac.View(key), 0.125, lossy="fp8")
    assert torch.equal(out, key.bfloat16().expand_as(out))
    scores = round_queries(q, 64, 448, cast_to(FN)) @ key[0, 0].double() * 0.125
    assert (lse - scores).abs().max() <= math.log(1 + 1 / 16)


def test_an_unknown_mode_is_refused():
    q, key = torch.randn(1, 16, 64).bfloat16(), torch.randn(1, 1, 64).to(FN)
    with pytest.raises(mlac.errors.ArgumentError, match="'lossy' must be None, 'fp8' or 'fp4'"):
        mlac.attention(q, mlac.View(key), 0.125, lossy="int8")
