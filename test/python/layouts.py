"""An encoder and a decoder for each cache format. They share nothing with mlac."""

from collections.abc import Callable
from dataclasses import dataclass

import torch

FN, FNUZ = torch.float8_e4m3fn, torch.float8_e4m3fnuz
E2M1, E8M0 = "e2m1", "e8m0"
LIMITS = {FN: 448.0, FNUZ: 224.0, E2M1: 6.0}
E2M1_MAGNITUDES = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6], dtype=torch.float64)


def to_bytes(values, element):
    """Rounds f32 to nearest even, saturating."""
    if element == E8M0:
        return (values.double().log2() + 127).round().to(torch.uint8)
    if element in LIMITS:
        values = values.clamp(-LIMITS[element], LIMITS[element])
    if element != E2M1:
        return values.to(element).contiguous().view(torch.uint8)
    # The first of equal distances wins, so the even codes come first.
    order = torch.tensor([0, 2, 4, 6, 1, 3, 5, 7])
    codes = order[(values.abs()[..., None] - E2M1_MAGNITUDES[order]).abs().argmin(-1)]
    codes += 8 * values.signbit()
    return (codes[..., ::2] + 16 * codes[..., 1::2]).to(torch.uint8)


def from_bytes(data, element):
    """In float64."""
    if element == E8M0:
        return (data.double() - 127).exp2()
    if element != E2M1:
        return data.clone(memory_format=torch.contiguous_format).view(element).double()
    codes = torch.stack([data & 15, data >> 4], -1).flatten(-2).long()
    return torch.cat([E2M1_MAGNITUDES, -E2M1_MAGNITUDES])[codes]


def count_bytes(count, element):
    return {E2M1: count // 2, E8M0: count}.get(element) or count * element.itemsize


def round_up_to_power_of_two(scales):
    mantissa, exponent = scales.frexp()
    return torch.where(mantissa == 0.5, scales, exponent.float().exp2())


def cache_rule(amax, limit):
    return round_up_to_power_of_two(unrounded_cache_rule(amax, limit))


def unrounded_cache_rule(amax, limit):
    return (amax / limit).clamp(min=1e-4)


def activation_rule(amax, limit):
    return amax.clamp(min=1e-4) * (1 / torch.tensor(limit))


def mxfp4_rule(amax, _):
    half_mantissa, next_exponent = amax.frexp()
    exponent = next_exponent - 1 + (2 * half_mantissa >= 1.75).int() - 2
    return torch.where(amax == 0, -127, exponent).clamp(-127, 127).double().exp2().float()


def nvfp4_rule(amax, limit):
    return amax / limit


@dataclass(frozen=True)
class Layout:
    """A token is `codes` elements with a scale for each `group`, then `rope` bf16 elements."""

    element: object
    codes: int
    rope: int = 0
    group: int = 0
    scale: object = None
    rule: Callable | None = None
    order: tuple = ("codes",)
    """The parts of a token's bytes. Scales that are not listed lie in a second buffer."""
    tail: int = 0
    """This many of a token's last bytes lie at its page's end."""

    @property
    def width(self):
        return self.codes + self.rope

    @property
    def sizes(self):
        return {
            "codes": count_bytes(self.codes, self.element),
            "scales": self.group and count_bytes(self.codes // self.group, self.scale),
            "rope": 2 * self.rope,
            "pad": 1,
        }

    def split(self, tokens, scales=None):
        """Views of the parts."""
        parts = tokens.split([self.sizes[part] for part in self.order], -1)
        return {"scales": scales} | dict(zip(self.order, parts, strict=True))

    def encode(self, rows, pad=0):
        """The tokens' bytes, and those of their scales if these lie apart."""
        values = rows[..., : self.codes].float()
        parts = {
            "rope": to_bytes(rows[..., self.codes :], torch.bfloat16) if self.rope else None,
            "pad": torch.full((*rows.shape[:-1], 1), pad, dtype=torch.uint8),
        }
        if self.group:
            groups = values.unflatten(-1, (-1, self.group))
            scales = self.rule(groups.abs().amax(-1), LIMITS[self.element])
            parts["scales"] = to_bytes(scales, self.scale)
            stored = from_bytes(parts["scales"], self.scale).float()[..., None]
            values = torch.where(stored == 0, 0, groups / stored).flatten(-2)
        parts["codes"] = to_bytes(values, self.element)
        return torch.cat([parts.pop(part) for part in self.order], -1), parts.get("scales")

    def decode(self, tokens, scales=None):
        parts = self.split(tokens, scales)
        values = from_bytes(parts["codes"], self.element)
        if self.group:
            factors = from_bytes(parts["scales"][..., : self.sizes["scales"]], self.scale)
            values = values * factors.repeat_interleave(self.group, -1)
        if self.rope:
            values = torch.cat([values, from_bytes(parts["rope"], torch.bfloat16)], -1)
        return values

    def to_pages(self, tokens):
        """Rearranges [pages, page_size, kv_heads, bytes] as a cache holds it."""
        if not self.tail:
            return tokens
        planes = tokens[..., : -self.tail], tokens[..., -self.tail :]
        return torch.cat([plane.flatten(1) for plane in planes], 1).view_as(tokens)

    def from_pages(self, cache):
        if not self.tail:
            return cache
        pages, page_size, _, size = cache.shape
        planes = cache.flatten(1).split([page_size * (size - self.tail), page_size * self.tail], 1)
        return torch.cat([p.view(pages, page_size, 1, p.shape[1] // page_size) for p in planes], -1)


def v32(element=FN, rule=cache_rule):
    return Layout(element, 512, 64, 128, torch.float32, rule, ("codes", "scales", "rope"))


def v4(element=FN):
    return Layout(element, 448, 64, 64, E8M0, cache_rule, ("codes", "rope", "scales", "pad"), 8)


def v32_nope(element=FN):
    return Layout(element, 512, 0, 128, torch.float32, cache_rule, ("codes", "scales"))


def v41(element=FN, is_planar=False):
    def rule(amax, limit):
        return (amax.double().clamp(min=1e-4 * limit / 448) / limit).log2().ceil().exp2().float()

    return Layout(element, 512, 0, 32, E8M0, rule, ("codes", "scales"), 16 * is_planar)


def v41_fp4(is_planar=False):
    def rule(amax, limit):
        return (amax / limit).clamp(2**-9, 448)

    return Layout(E2M1, 512, 0, 16, FN, rule, ("codes", "scales"), 32 * is_planar)


def mxfp4(width=576):
    return Layout(E2M1, width, group=32, scale=E8M0, rule=mxfp4_rule)


def nvfp4(width=576):
    return Layout(E2M1, width, group=16, scale=FN, rule=nvfp4_rule)


def indexer_fp8(element=FN):
    return Layout(element, 128, 0, 128, torch.float32, activation_rule, ("codes", "scales"), 4)


def indexer_mxfp4():
    return Layout(E2M1, 128, 0, 32, E8M0, mxfp4_rule, ("codes", "scales"), 4)


def align_pages(cache, fill=0xFF):
    """A copy of a cache of bytes, with a gap after each page that aligns the next."""
    size = cache.shape[1:].numel()
    memory = cache.new_full((len(cache), size + 32 - size % 16), fill)
    return memory[:, :size].view(cache.shape).copy_(cache)


def fill_with_every_code(layout, tokens):
    """Gives each token all the finite codes that it has room for."""
    codes, every = layout.split(tokens)["codes"], torch.arange(256).to(torch.uint8)
    if layout.element != E2M1:
        every = every[from_bytes(every, layout.element).isfinite()]
    codes.copy_(every[torch.arange(codes.numel()) % len(every)].view(codes.shape))
