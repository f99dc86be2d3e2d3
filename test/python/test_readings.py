"""A format is never guessed: where two readings of a tensor fit, a call asks for `format`."""

import pytest
import torch

import mlac
from calls import codes, exponents, ints, make_call, normal, positive
from layouts import FN, FNUZ
from mlac import View, compat
from places import assert_same_bits

E8M0, E5M2, FP4 = torch.float8_e8m0fnu, torch.float8_e5m2, torch.float4_e2m1fn_x2
Q, WEIGHTS, SLOTS = normal(2, 4, 128), positive(2, 4), ints(3, 1)


def store(cache, **keywords):
    mlac.store(Q[:, 0], cache := cache.clone(), SLOTS, **keywords)
    return cache


USES = {
    "attention": lambda cache, **keywords: mlac.attention(Q, View(cache, **keywords), 0.1)[0],
    "scores": lambda cache, **keywords: mlac.token_scores(Q, View(cache, **keywords), WEIGHTS),
    "gather": lambda cache, **keywords: mlac.gather(cache, SLOTS, **keywords),
    "store": store,
}
each_use = pytest.mark.parametrize("use", USES.values(), ids=USES)


@each_use
@pytest.mark.parametrize("scaled", [False, True])
def test_int8_may_be_integers(use, scaled):
    cache, scales = codes(9, 1, 128).view(torch.int8), positive(9, 1, 1) if scaled else None
    with pytest.raises(mlac.ArgumentError, match="or else integers"):
        use(cache, scales=scales)
    named = use(cache, scales=scales, format="fp8_by_128" if scaled else "fp8")
    assert_same_bits([named], [use(cache.view(FN), scales=scales)])
    assert_same_bits([named], [use(cache.view(torch.uint8), scales=scales)])


@each_use
def test_bytes_for_gfx942_may_be_either_fp8(use, monkeypatch):
    cache = codes(9, 1, 128)
    assert_same_bits([use(cache, format="fp8_fnuz")], [use(cache.view(FNUZ))])
    monkeypatch.setenv("MLAC_TARGET", "gfx942")
    with pytest.raises(mlac.ArgumentError, match="may hold 'fp8' or 'fp8_fnuz'"):
        use(cache)


def test_packed_bytes_in_the_simulator_are_e4m3fn(monkeypatch):
    cache = codes(1, 8, 1, 132)
    expected = mlac.gather(cache.view(FN), SLOTS)
    monkeypatch.setenv("MLAC_TARGET", "gfx942")
    assert torch.equal(mlac.gather(cache, SLOTS), expected)


@each_use
def test_bytes_may_be_nvfp4_scales_or_padded_mxfp4_ones(use):
    cache, scales = codes(9, 1, 64), exponents(9, 1, 8)
    with pytest.raises(mlac.ArgumentError, match="may hold 'mxfp4' or 'nvfp4'"):
        use(cache, scales=scales)
    for format, dtype in (("mxfp4", E8M0), ("nvfp4", FN)):
        named = use(cache, scales=scales, format=format)
        assert_same_bits([named], [use(cache.view(FP4), scales=scales.view(dtype))])
    assert_same_bits([use(cache, scales=scales[..., :7])], [use(cache, scales=scales.view(E8M0))])


def test_a_quantised_query_has_a_format_too():
    (q, scales), view = mlac.quantize(Q, "nvfp4"), View(normal(20, 128))
    with pytest.raises(mlac.ArgumentError, match="pass q_format="):
        mlac.block_scores(q, view, q_scales=scales.view(torch.uint8))
    named = mlac.block_scores(q, view, q_scales=scales.view(torch.uint8), q_format="nvfp4")
    assert torch.equal(named, mlac.block_scores(q, view, q_scales=scales))


@pytest.mark.parametrize(("format", "width"), [("indexer_fp8", 64), ("indexer_mxfp4", 128)])
def test_rows_of_68_bytes_have_two_widths(format, width):
    rows, cache = normal(2, width), codes(1, 8, 1, 68)
    mlac.store(rows, cache, SLOTS)
    with pytest.raises(mlac.ArgumentError, match="'indexer_fp8' or 'indexer_mxfp4': pass format="):
        mlac.gather(cache, SLOTS)
    assert (mlac.gather(cache, SLOTS, format=format)[:, 0] - rows).norm() < 0.2 * rows.norm()


def test_a_reader_takes_the_name_that_the_writer_was_given():
    cache = store(codes(1, 8, 1, 132), format="indexer_fp8_pow2_fnuz")
    named = mlac.gather(cache, SLOTS, format="indexer_fp8_pow2_fnuz")
    assert torch.equal(named, mlac.gather(cache, SLOTS, fnuz=True))


@each_use
@pytest.mark.parametrize(
    ("cache", "scales", "format"),
    [
        (normal(9, 1, 128), None, "fp8"),
        (normal(9, 1, 128), None, "f16"),
        (normal(9, 1, 128), None, "bf16_pow2"),
        (normal(9, 1, 128), None, ""),
        (codes(9, 1, 128).view(FN), None, "fp8_fnuz"),
        (codes(9, 1, 128).view(FNUZ), None, "fp8"),
        (codes(9, 1, 128), None, "deepseek_v32"),
        (codes(9, 1, 128), positive(9, 1, 2), "fp8_by_128"),
        (codes(9, 1, 64), exponents(9, 1, 8).view(FN), "mxfp4"),
        (codes(9, 1, 64), exponents(9, 1, 8).view(E8M0), "nvfp4"),
        (codes(9, 1, 64), exponents(9, 1, 4), "nvfp4"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_format_that_contradicts_the_tensor(use, cache, scales, format):
    with pytest.raises(mlac.ArgumentError, match=f"format' is '{format}', but"):
        use(cache, scales=scales, format=format)


@each_use
@pytest.mark.parametrize(
    ("size", "dtype", "scale_dtype"),
    [
        *[(128, dtype, None) for dtype in (E5M2, E8M0, FP4, torch.bool)],
        *[(64, dtype, torch.uint8) for dtype in (E5M2, E8M0, FN, FNUZ, torch.bool)],
        *[(64, torch.uint8, dtype) for dtype in (E5M2, FNUZ, FP4, torch.bool)],
        (68, FN, None),
    ],
    ids=str,
)
def test_a_wrong_type_of_one_byte(use, size, dtype, scale_dtype):
    scales = scale_dtype and exponents(1, 8, 1, 4).view(scale_dtype)
    with pytest.raises(mlac.ArgumentError, match=r"cache'|scales'"):
        use(codes(1, 8, 1, size).view(dtype), scales=scales)


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("quantize", {"out": codes(2, 64).view(FNUZ)}),
        ("quantize", {"out": codes(2, 64).view(E5M2)}),
        ("quantize", {"out": codes(2, 32).view(FN), "format": "mxfp4"}),
        ("quantize", {"scales": codes(2, 2).view(FN), "format": "mxfp4"}),
        ("quantize", {"scales": codes(2, 4).view(E8M0), "format": "nvfp4"}),
        ("compat.act_quant", {"out": codes(2, 128).view(torch.bool)}),
        ("compat.fp4_indexer_block_scores", {"k_fp4": codes(2, 1, 128, 64).view(FN)}),
        ("compat.fp4_indexer_block_scores", {"q_scale": codes(3, 2, 4).view(FN)}),
        ("compat.fp4_indexer_reorder_scales", {"q_scale": codes(3, 2, 4).view(E5M2)}),
        ("compat.tilelang_sparse_fwd", {"kv": codes(16, 1, 64).view(torch.int8)}),
        ("compat.mla_decode_ragged", {"kv": codes(16, 1, 64).view(torch.int8)}),
    ],
    ids=lambda value: value if isinstance(value, str) else next(iter(value)),
)
def test_other_operands_of_a_wrong_type(name, changes):
    with pytest.raises(mlac.ArgumentError, match=next(iter(changes)).removeprefix("q_")):
        make_call(name).change(changes).run()


def test_compat_assumes_what_its_original_does():
    call, cache = make_call("compat.flash_mla_with_kvcache"), codes(4, 16, 1, 64)
    results = [call.change({"k_cache": cache.view(dtype)}).run() for dtype in (FN, torch.int8)]
    assert_same_bits(*results)

    def decode(scales, **keywords):
        starts = ints(0, 2), ints(0, 9)
        return [compat.mla_decode_ragged(Q, kv, *starts, 0.1, scales, d_v=64, **keywords)]

    kv, scales = codes(9, 1, 64), exponents(9, 8)
    assert_same_bits(decode(scales), decode(scales.view(E8M0)))
    assert_same_bits(decode(scales, format="nvfp4"), decode(scales.view(FN)))
