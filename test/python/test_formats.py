"""Each format's writers and its reader, bit for bit against layouts.py."""

import functools

import pytest
import torch

import layouts
import mlac
from layouts import E2M1, FN, FNUZ, Layout
from mlac import formats
from places import INT_MAX, INT_MIN, NATIVE, enter, name_place, spread

FP8_NAMES = {FN: "f8E4M3FN", FNUZ: "f8E4M3FNUZ"}


def list_fp8_formats(element):
    fnuz = element == FNUZ
    v32 = formats.deepseek_v32(fnuz)
    pairs = {
        "fp8": (formats.fp8(576, fnuz), Layout(element, 576)),
        "v32": (v32, layouts.v32(element)),
        "v32_unrounded": (
            v32._replace(attribute=v32.attribute.replace(", power_of_two = true", "")),
            layouts.v32(element, layouts.unrounded_cache_rule),
        ),
        "v4": (formats.deepseek_v4(fnuz), layouts.v4(element)),
        "activations": (
            formats.blockwise_fp8(256, 128, fnuz),
            Layout(element, 256, 0, 128, torch.float32, layouts.activation_rule),
        ),
        "indexer": (formats.indexer_fp8(128, fnuz), layouts.indexer_fp8(element)),
    }
    return {f"{key}_{'fnuz' if fnuz else 'fn'}": pair for key, pair in pairs.items()}


FORMATS = {
    "bf16": (formats.plain(576), Layout(torch.bfloat16, 576)),
    "mxfp4": (formats.mxfp4(576), layouts.mxfp4()),
    "nvfp4": (formats.nvfp4(576), layouts.nvfp4()),
    "indexer_mxfp4": (formats.indexer_mxfp4(), layouts.indexer_mxfp4()),
    **list_fp8_formats(FN),
    **list_fp8_formats(FNUZ),
}
QUANTIZED = [name for name, (_, layout) in FORMATS.items() if layout.group and not layout.tail]


def write_functions(name):
    """store_NAME, load_NAME, and if it can be, quantize_NAME."""
    stored, layout = FORMATS[name]
    rows, cache = f"tensor<?x1x{stored.width}xbf16>", stored.get_type("?x?x1")
    scales = f"tensor<?x?x1x{layout.sizes['scales']}xi8>"
    packed = f"format({stored.attribute})" if stored.attribute else ""
    arguments, clauses = f"%cache: {cache}, %slots: tensor<?xi32>", f"paged {packed}"
    if stored.scales_apart:
        arguments += f", %scales: {scales}"
        clauses += f" scales(%scales : {scales})"

    source = f"""
func.func @store_{name}(%rows: {rows}, {arguments}) {{
  mla.store_kv %rows to %cache[%slots] {clauses} : {rows}, {cache}, tensor<?xi32>
  return
}}""".replace("tensor<?x?x1", "memref<?x?x1")
    source += f"""
func.func @load_{name}({arguments}) -> {rows} {{
  %rows = mla.load_kv %cache[%slots] {clauses} : {cache}, tensor<?xi32> -> {rows}
  return %rows : {rows}
}}"""
    if name in QUANTIZED:
        values, types = "%codes", stored.get_type("?x1")
        if stored.scales_apart:
            values, types = "%codes, %scales", f"{types}, {scales.replace('?x?', '?')}"
        source += f"""
func.func @quantize_{name}(%rows: {rows}) -> ({types}) {{
  {values} = mla.quantize %rows {packed} : {rows} -> {types}
  return {values} : {types}
}}"""
    return source


def write_whole_tensor_function(element):
    types = f"tensor<?x576x{FP8_NAMES[element]}>, tensor<1xf32>"
    return f"""
func.func @quantize_{FP8_NAMES[element]}(%rows: tensor<?x576xbf16>) -> ({types}) {{
  %codes, %scale = mla.quantize %rows : tensor<?x576xbf16> -> {types}
  return %codes, %scale : {types}
}}"""


SOURCE = "".join([*map(write_functions, FORMATS), *map(write_whole_tensor_function, FP8_NAMES)])
# One of each family of conversions.
PLACES = [*NATIVE, "cpu:sm_80", "cpu:sm_90a", "cpu:sm_120a", "cpu:gfx942", "cpu:gfx950"]


@functools.cache
def compile_for(place):
    return mlac.compile(SOURCE, device=place.split(":")[0])


@pytest.fixture(params=PLACES, ids=name_place)
def place(request, monkeypatch):
    """A device, and the program for it."""
    return enter(request.param, monkeypatch), compile_for(request.param)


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
        self.stored, self.layout = FORMATS[name]
        self.bytes = layouts.align_pages(self.layout.to_pages(tokens).to(device))
        self.bytes = spread(self.bytes, gap) if gap else self.bytes
        self.scales = [] if scales is None else [scales.to(device)]

    def list_arguments(self, slots):
        cache = self.bytes if self.stored.attribute else self.bytes.view(self.layout.element)
        return [cache, slots.to(cache.device), *self.scales]

    def read_back(self):
        return [self.layout.from_pages(self.bytes.cpu()), *(s.cpu() for s in self.scales)]


def check_store(place, name, pages, page_size, gap=None):
    (device, program), layout = place, FORMATS[name][1]
    rows = make_rows(layout.width)[: pages * page_size]
    slots = make_slots(len(rows), pages * page_size)
    encoded = [part for part in layout.encode(rows, pad=0xA5) if part is not None]
    expected = [part.new_full((pages, page_size, *part.shape[1:]), 0xA5) for part in encoded]
    cache = Cache(name, device, *[*(part.clone() for part in expected), None][:2], gap)
    skipped = rows.new_ones(len(slots) - len(rows), *rows.shape[1:])
    program[f"store_{name}"](torch.cat([rows, skipped]).to(device), *cache.list_arguments(slots))
    for actual, wanted, part in zip(cache.read_back(), expected, encoded, strict=True):
        wanted.flatten(0, 1)[slots[: len(rows)].long()] = part
        torch.testing.assert_close(actual, wanted, rtol=0, atol=0)


def check_load(place, name, tokens, scales, page_size, gap=None):
    (device, program), layout = place, FORMATS[name][1]
    slots = make_slots(len(tokens), len(tokens))
    paged = [None if p is None else p.unflatten(0, (-1, page_size)) for p in (tokens, scales)]
    rows = program[f"load_{name}"](*Cache(name, device, *paged, gap).list_arguments(slots)).cpu()
    expected = layout.decode(tokens, scales)[slots[: len(tokens)].long()]
    assert not rows[len(tokens) :].view(torch.int16).any()
    if layout.rule in (layouts.unrounded_cache_rule, layouts.activation_rule):
        # The scale and the product may each be rounded to bf16.
        torch.testing.assert_close(rows[: len(tokens)].double(), expected, rtol=2**-7, atol=0)
    else:
        assert torch.equal(
            rows[: len(tokens)].view(torch.int16), expected.bfloat16().view(torch.int16)
        )


@pytest.mark.parametrize("name", FORMATS)
def test_store_kv(place, name):
    check_store(place, name, pages=7, page_size=5)


@pytest.mark.parametrize("name", FORMATS)
def test_load_kv(place, name):
    layout = FORMATS[name][1]
    tokens, scales = layout.encode(make_rows(layout.width), pad=0xFF)
    if layout.element in (FN, FNUZ, E2M1):
        layouts.fill_with_every_code(layout, tokens[:8])
    check_load(place, name, tokens, scales, page_size=3)


@pytest.mark.parametrize("name", QUANTIZED)
def test_quantize(place, name):
    (device, program), layout = place, FORMATS[name][1]
    rows = make_rows(layout.width)
    results = program[f"quantize_{name}"](rows.to(device))
    expected = [part for part in layout.encode(rows) if part is not None]
    for actual, wanted in zip(
        [results] if torch.is_tensor(results) else results, expected, strict=True
    ):
        torch.testing.assert_close(actual.cpu().view(torch.uint8), wanted, rtol=0, atol=0)


@pytest.mark.parametrize("element", FP8_NAMES, ids=FP8_NAMES.get)
def test_quantize_a_whole_tensor(place, element):
    device, program = place
    rows = make_rows(576)[11:, 0]
    codes, scale = program[f"quantize_{FP8_NAMES[element]}"](rows.to(device))
    expected = rows.float().abs().max() / layouts.LIMITS[element]
    assert (codes.dtype, scale.tolist()) == (element, [expected.item()])
    wanted = layouts.to_bytes(rows.float() / expected, element)
    torch.testing.assert_close(codes.cpu().view(torch.uint8), wanted, rtol=0, atol=0)


@pytest.mark.parametrize("page_size", [1, 2, 61, 256])
def test_page_sizes(place, page_size):
    check_store(place, "v4_fn", pages=1 + 30 // page_size, page_size=page_size)


def test_pages_beyond_2_and_4_gib(place):
    gap, layout = 2**31 + 2**20, layouts.v4()
    check_store(place, "v4_fn", pages=3, page_size=2, gap=gap)
    check_load(place, "v4_fn", *layout.encode(make_rows(512)[:6]), page_size=2, gap=gap)
