"""Each format's writers and its reader, bit for bit against layouts.py."""

import functools
import math

import pytest
import torch

import layouts
import mlac
from layouts import E2M1, FN, FNUZ, Layout
from places import INT_MAX, INT_MIN, NATIVE, enter, name_place, spread
from stock import run_compiler

SUFFIXES = {FN: "", FNUZ: "_fnuz"}


def list_fp8_formats(element):
    named = {
        "fp8": Layout(element, 576),
        "deepseek_v32": layouts.v32(element),
        "deepseek_v32_unrounded": layouts.v32(element, layouts.unrounded_cache_rule),
        "deepseek_v4": layouts.v4(element),
        "deepseek_v32_nope": layouts.v32_nope(element),
        "deepseek_v41": layouts.v41(element),
        "fp8_by_128": Layout(element, 256, 0, 128, torch.float32, layouts.activation_rule),
        "indexer_fp8": layouts.indexer_fp8(element),
    }
    return {name + SUFFIXES[element]: layout for name, layout in named.items()}


FORMATS = {
    "bf16": Layout(torch.bfloat16, 576),
    "mxfp4": layouts.mxfp4(),
    "nvfp4": layouts.nvfp4(),
    "indexer_mxfp4": layouts.indexer_mxfp4(),
    "deepseek_v41_planar": layouts.v41(is_planar=True),
    "deepseek_v41_fp4": layouts.v41_fp4(),
    "deepseek_v41_fp4_planar": layouts.v41_fp4(is_planar=True),
    "fp8_by_96": Layout(FN, 96, 0, 96, torch.float32, layouts.activation_rule),
    **list_fp8_formats(FN),
    **list_fp8_formats(FNUZ),
}
SCALES = {
    "mxfp4": torch.uint8,
    "nvfp4": FN,
    "fp8_by_96": torch.float32,
    "fp8_by_128": torch.float32,
}
QUANTIZED = [name for name, layout in FORMATS.items() if layout.group and not layout.tail]
# One of each family of conversions.
PLACES = [*NATIVE, "cpu:sm_80", "cpu:sm_90a", "cpu:sm_120a", "cpu:gfx942", "cpu:gfx950"]


def list_kernels():
    for name, layout in FORMATS.items():
        rows = f"rows=bf16.width={layout.width}"
        yield from (f"{move}.cache={name}.paged.slots=i32.{rows}" for move in ("store", "gather"))
        if name in QUANTIZED:
            yield f"quantize.format={name}.{rows}"


@functools.cache
def build_bundle(folder, target):
    """Only to save time: one run of the compiler for all."""
    path = folder / f"formats-{target}.mlab"
    kernels = (f"--kernel={name}" for name in list_kernels())
    run_compiler(*kernels, f"--target={target}", "--simulate", "-o", path)
    return path


@pytest.fixture(params=PLACES, ids=name_place)
def device(request, monkeypatch, tmp_path_factory):
    device, target = request.param.split(":")
    if device == "cpu":
        bundle = build_bundle(tmp_path_factory.getbasetemp(), target or "cpu")
        monkeypatch.setenv("MLAC_BUNDLE", str(bundle))
    return enter(request.param, monkeypatch)


def make_rows(width):
    """[tokens, 1, width]: many magnitudes, and the hard cases of each rule."""
    generator = torch.Generator().manual_seed(0)
    rows = torch.randn(24, width, generator=generator)
    rows[:8] *= (
        torch.randint(-12, 12, (8, width // 32), generator=generator)
        .exp2()
        .repeat_interleave(32, 1)
    )
    rows[8], rows[9], rows[10] = 0, rows[9] * 1e-30, rows[10] * 1e30
    # Tiny negative values, which become +0 in fnuz.
    rows[11], rows[11, ::16] = -1e-9, 1
    # Multiples of 1/32 hold ties. The largest lie at, and just beside, a step of each scale.
    steps = (torch.arange(width) * 37 % 257 - 128) / 32
    for row, largest in enumerate([4, 6, 6.96875, 7, 7.03125, 224, 448, 450], 12):
        rows[row], rows[row, ::16] = steps, largest * (-1) ** row
    rows[20] *= 300
    return rows.bfloat16()[:, None]


def make_slots(tokens, capacity):
    """Distinct, and among them all kinds that lie outside the cache."""
    inside = torch.randperm(capacity, generator=torch.Generator().manual_seed(0))[:tokens]
    return torch.cat([inside, torch.tensor([-1, capacity, INT_MIN, INT_MAX])]).int()


class Cache:
    """Pages of one KV head, with gaps between them."""

    def __init__(self, name, device, tokens, scales, gap=None):
        self.layout = FORMATS[name]
        self.bytes = layouts.align_pages(self.layout.to_pages(tokens).to(device))
        self.bytes = spread(self.bytes, gap) if gap else self.bytes
        self.tensor = self.bytes.view(torch.bfloat16) if name == "bf16" else self.bytes
        self.scales = (
            None if scales is None else scales.to(device).view(SCALES[name.removesuffix("_fnuz")])
        )

    def read_back(self):
        scales = [] if self.scales is None else [self.scales.cpu().view(torch.uint8)]
        return [self.layout.from_pages(self.bytes.cpu()), *scales]


def check_store(device, name, pages, page_size, gap=None):
    layout = FORMATS[name]
    rows = make_rows(layout.width)[: pages * page_size]
    slots = make_slots(len(rows), pages * page_size)
    encoded = [part for part in layout.encode(rows, pad=0xA5) if part is not None]
    expected = [part.new_full((pages, page_size, *part.shape[1:]), 0xA5) for part in encoded]
    cache = Cache(name, device, *[*(part.clone() for part in expected), None][:2], gap)
    skipped = rows.new_ones(len(slots) - len(rows), *rows.shape[1:])
    written = torch.cat([rows, skipped]).to(device)
    mlac.store(written, cache.tensor, slots.to(device), format=name, scales=cache.scales)
    for actual, wanted, part in zip(cache.read_back(), expected, encoded, strict=True):
        wanted.flatten(0, 1)[slots[: len(rows)].long()] = part
        torch.testing.assert_close(actual, wanted, rtol=0, atol=0)


def check_load(device, name, tokens, scales, page_size, gap=None):
    layout = FORMATS[name]
    slots = make_slots(len(tokens), len(tokens))
    paged = [None if p is None else p.unflatten(0, (-1, page_size)) for p in (tokens, scales)]
    cache = Cache(name, device, *paged, gap)
    rows = mlac.gather(cache.tensor, slots.to(device), scales=cache.scales, format=name).cpu()
    expected = layout.decode(tokens, scales)[slots[: len(tokens)].long()]
    assert not rows[len(tokens) :].view(torch.int16).any()
    assert torch.equal(rows[: len(tokens)].view(torch.int16), expected.bfloat16().view(torch.int16))


@pytest.mark.parametrize("name", FORMATS)
def test_store_kv(device, name):
    check_store(device, name, pages=7, page_size=5)


@pytest.mark.parametrize("name", FORMATS)
def test_load_kv(device, name):
    layout = FORMATS[name]
    tokens, scales = layout.encode(make_rows(layout.width), pad=0xFF)
    if layout.element in (FN, FNUZ, E2M1):
        layouts.fill_with_every_code(layout, tokens[:8])
    check_load(device, name, tokens, scales, page_size=3)


def read_rows(name, cache, count):
    slots = torch.arange(count, dtype=torch.int32, device=cache.tensor.device)
    return mlac.gather(cache.tensor, slots, scales=cache.scales, format=name).cpu()[:, 0].float()


def make_cache(name, device, tokens, scales):
    return Cache(name, device, tokens[None], None if scales is None else scales[None])


@pytest.mark.parametrize("name", [name for name in FORMATS if FORMATS[name].element in SUFFIXES])
def test_a_code_of_nan_is_read_as_nan(device, name):
    layout = FORMATS[name]
    tokens, scales = layout.encode(torch.ones(16, 1, layout.width))
    expected = torch.zeros(16, layout.width, dtype=torch.bool)
    for row in range(16):
        code = 0x80 if layout.element == FNUZ else (0x7F, 0xFF)[row // 8]
        layout.split(tokens)["codes"][row, 0, 5 * row], expected[row, 5 * row] = code, True
    rows = read_rows(name, make_cache(name, device, tokens, scales), 16)
    assert torch.equal(rows.isnan(), expected)


@pytest.mark.parametrize("name", [name for name in FORMATS if FORMATS[name].group])
def test_a_scale_of_nan_spoils_its_group(device, name):
    layout = FORMATS[name]
    tokens, scales = layout.encode(torch.ones(4, 1, layout.width))
    layout.split(tokens, scales)["scales"][1, 0, : layouts.count_bytes(1, layout.scale)] = 0xFF
    expected = torch.zeros(4, layout.width, dtype=torch.bool)
    expected[1, : layout.group] = True
    rows = read_rows(name, make_cache(name, device, tokens, scales), 4)
    assert torch.equal(rows.isnan(), expected)


@pytest.mark.parametrize("name", FORMATS)
def test_what_is_not_finite_is_stored_so(device, name):
    layout = FORMATS[name]
    clean = torch.randn(12, 1, layout.width).bfloat16()
    clean[8:] = 0
    rows, spoiled = clean.clone(), torch.zeros(12, layout.width, dtype=torch.bool)
    # Among other values and among zeros, in the first segment and in the last.
    for row, value in zip([1, 2, 3, 9, 10], [math.nan, math.inf, -math.inf] * 2, strict=False):
        for column in (row, layout.width - 1):
            rows[row, 0, column], clean[row, 0, column], spoiled[row, column] = value, 0, True
    if layout.element == E2M1:
        spoiled = spoiled.view(12, -1, layout.group).any(-1).repeat_interleave(layout.group, 1)
    cache = make_cache(name, device, *layout.encode(torch.ones_like(rows)))
    slots = torch.arange(12, dtype=torch.int32, device=device)
    mlac.store(rows.to(device), cache.tensor, slots, format=name, scales=cache.scales)
    found, expected = read_rows(name, cache, 12), layout.decode(*layout.encode(clean))[:, 0]
    assert torch.equal(~found.isfinite(), spoiled)
    assert torch.equal(found[~spoiled], expected.bfloat16().float()[~spoiled])


def test_a_whole_tensor_keeps_its_nan(device):
    rows = torch.zeros(3, 576, dtype=torch.bfloat16)
    rows[0, 1], rows[1, 2] = math.nan, math.inf
    for largest in (0, 7):
        rows[2, 3] = largest
        codes, scale = mlac.quantize(rows.to(device), "fp8")
        assert torch.equal(codes.cpu().float().isnan(), ~rows.isfinite())
        assert scale.item() == largest / 448


@pytest.mark.parametrize("name", QUANTIZED)
def test_quantize(device, name):
    layout = FORMATS[name]
    rows = make_rows(layout.width)
    results = [part for part in mlac.quantize(rows.to(device), name) if part is not None]
    expected = [part for part in layout.encode(rows) if part is not None]
    for actual, wanted in zip(results, expected, strict=True):
        torch.testing.assert_close(actual.cpu().view(torch.uint8), wanted, rtol=0, atol=0)


@pytest.mark.parametrize("element", SUFFIXES, ids=str)
def test_quantize_a_whole_tensor(device, element):
    rows = make_rows(576)[11:, 0]
    codes, scale = mlac.quantize(rows.to(device), "fp8" + SUFFIXES[element])
    expected = rows.float().abs().max() / layouts.LIMITS[element]
    assert (codes.dtype, scale.tolist()) == (element, [expected.item()])
    wanted = layouts.to_bytes(rows.float() / expected, element)
    torch.testing.assert_close(codes.cpu().view(torch.uint8), wanted, rtol=0, atol=0)


@pytest.mark.parametrize("page_size", [1, 2, 61, 256])
def test_page_sizes(device, page_size):
    check_store(device, "deepseek_v4", pages=1 + 30 // page_size, page_size=page_size)


def test_pages_beyond_2_and_4_gib(device):
    gap, layout = 2**31 + 2**20, layouts.v4()
    check_store(device, "deepseek_v4", pages=3, page_size=2, gap=gap)
    check_load(device, "deepseek_v4", *layout.encode(make_rows(512)[:6]), page_size=2, gap=gap)
