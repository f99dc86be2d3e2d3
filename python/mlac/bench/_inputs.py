"""Random inputs, made on the device. Caches are packed and read in plain PyTorch, so that the
reference owes nothing to the code that it checks."""

import math
import os
import random
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

E4M3 = torch.float8_e4m3fn
PAGE_SIZE = 64

_MAX_SETS = 400
_E2M1 = [sign * size for sign in (1, -1) for size in (0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0)]
_E2M1_PAIRS = [(low, high) for high in _E2M1 for low in _E2M1]
_E8M0_ONE = 127


@dataclass(frozen=True)
class Source:
    device: torch.device
    cold_bytes: int = 0
    """What a case's sets of inputs must add up to, so that none is cached at its next turn."""

    @property
    def pool(self) -> int:
        """The tokens of a sparse cache: on a GPU, so many that queries seldom share one."""
        return 512 if self.device.type == "cpu" else 2**21

    @property
    def fp8(self) -> torch.dtype:
        """The kind that the chip multiplies."""
        chip = os.environ.get("MLAC_TARGET", "")
        if self.device.type == "cuda" and torch.version.hip:
            chip = torch.cuda.get_device_properties(self.device).gcnArchName
        return torch.float8_e4m3fnuz if chip.startswith("gfx942") else E4M3

    def count_sets(self, bytes_each: int) -> int:
        """Given the bytes that a call reads and writes."""
        return min(max(math.ceil(self.cold_bytes / bytes_each), 2), _MAX_SETS)

    def normal(self, *shape: int, dtype: torch.dtype = torch.bfloat16) -> Tensor:
        drawn = torch.bfloat16 if dtype.itemsize == 1 else dtype
        return torch.randn(shape, dtype=drawn, device=self.device).to(dtype)

    def factors(self, *shape: int) -> Tensor:
        return torch.empty(shape, device=self.device).uniform_(0.5, 1.5)

    def below(self, end: int, *shape: int, dtype: torch.dtype = torch.int32) -> Tensor:
        return torch.randint(end, shape, dtype=dtype, device=self.device)

    def exponents(self, *shape: int) -> Tensor:
        """The E8M0 bytes of 1/8, 1/4 and 1/2."""
        return self.below(3, *shape, dtype=torch.uint8) + (_E8M0_ONE - 3)

    def integers(self, values: list[int]) -> Tensor:
        return torch.tensor(values, dtype=torch.int32, device=self.device)

    def shuffled(self, *shape: int) -> Tensor:
        return torch.randperm(math.prod(shape), device=self.device).int().view(shape)

    def distinct(self, end: int, rows: int, count: int) -> Tensor:
        """[rows, count] in no order, with no number twice in a row."""
        chosen = torch.empty(rows, count, dtype=torch.int32, device=self.device)
        for part in torch.split(chosen, max(2**27 // end, 1)):  # Bounds the memory of the draw.
            part.copy_(torch.rand(len(part), end, device=self.device).topk(count).indices)
        return chosen


def list_lengths(requests: int, context: int, varied: bool) -> list[int]:
    """If `varied`, evenly from half the context to one and a half, in no order."""
    if not varied or requests == 1:
        return [context] * requests
    lengths = [context // 2 + context * i // (requests - 1) for i in range(requests)]
    random.Random(0).shuffle(lengths)
    return lengths


def count_pages(tokens: int, page_size: int = PAGE_SIZE) -> int:
    return -(-tokens // page_size)


def _decode_e8m0(exponents: Tensor) -> Tensor:
    return (exponents.int() << 23).view(torch.float32)


def _decode_e2m1(codes: Tensor) -> Tensor:
    pairs = torch.tensor(_E2M1_PAIRS, dtype=torch.bfloat16, device=codes.device)
    return pairs[codes.int()].flatten(-2)


def _scale_groups(values: Tensor, scales: Tensor) -> Tensor:
    groups = torch.unflatten(values, -1, (scales.shape[-1], -1))
    return (groups * scales[..., None].to(values.dtype)).flatten(-2)


class DeepSeekCache:
    """Pages of `deepseek_v32` or `deepseek_v4` rows."""

    def __init__(
        self, source: Source, model: Literal["v32", "v4"], tokens: int, page_size: int
    ) -> None:
        pages = count_pages(tokens, page_size)
        self._page_size, self._model = page_size, model
        if model == "v32":
            rows = torch.empty(pages, page_size, 656, dtype=torch.uint8, device=source.device)
            self.pages = rows.unsqueeze(2)
            self._codes, self._scales, self._rope = rows.split_with_sizes([512, 16, 128], -1)
            self._scales.copy_(_decode_e8m0(source.exponents(pages, page_size, 4)).view(rows.dtype))
        else:
            # FlashMLA wants pages a multiple of 576 bytes apart.
            stride = 576 * count_pages(584 * page_size, 576)
            memory = torch.zeros(pages, stride, dtype=torch.uint8, device=source.device)
            used = memory[:, : 584 * page_size]
            self.pages = used.view(pages, page_size, 1, 584)
            rows, scales = used.split_with_sizes([576 * page_size, 8 * page_size], -1)
            self._codes, self._rope = rows.view(pages, page_size, 576).split_with_sizes(
                [448, 128], -1
            )
            self._scales = scales.view(pages, page_size, 8)[..., :7]
            self._scales.copy_(source.exponents(pages, page_size, 7))
        self._codes.copy_(source.normal(*self._codes.shape, dtype=E4M3).view(torch.uint8))
        self._rope.copy_(source.normal(pages, page_size, 64).view(torch.uint8))

    def read(self, slots: Tensor) -> Tensor:
        at = slots // self._page_size, slots % self._page_size
        stored = self._scales[at]
        scales = stored.view(torch.float32) if self._model == "v32" else _decode_e8m0(stored)
        scaled = _scale_groups(self._codes[at].view(E4M3).bfloat16(), scales)
        return torch.cat([scaled, self._rope[at].view(torch.bfloat16)], -1)


class V41Cache:
    """Pages of `deepseek_v41` or `deepseek_v41_fp4` rows."""

    def __init__(self, source: Source, tokens: int, page_size: int, is_fp4: bool) -> None:
        self._is_fp4 = is_fp4
        if is_fp4:
            codes = source.below(256, tokens, 256, dtype=torch.uint8)
            scales = (source.factors(tokens, 32) / 4).to(E4M3).view(torch.uint8)
        else:
            codes = source.normal(tokens, 512, dtype=E4M3).view(torch.uint8)
            scales = source.exponents(tokens, 16)
        self.pages = torch.cat([codes, scales], 1).view(tokens // page_size, page_size, 1, -1)

    def read(self, slots: Tensor) -> Tensor:
        rows = self.pages.flatten(0, 2)[slots]
        if self._is_fp4:
            return _scale_groups(_decode_e2m1(rows[:, :256]), rows[:, 256:].view(E4M3))
        return _scale_groups(rows[:, :512].view(E4M3).bfloat16(), _decode_e8m0(rows[:, 512:]))


class Fp8Rows:
    """With one scale for all."""

    def __init__(self, source: Source, rows: int, width: int) -> None:
        self.codes = source.normal(rows, width, dtype=source.fp8)
        # Not a power of two, yet each product with it is exact in bf16.
        self.scales = torch.full((1,), 0.75, device=source.device)

    def read(self, rows: Tensor | slice) -> Tensor:
        codes = self.codes.view(torch.uint8)[rows].view(self.codes.dtype)
        return codes.bfloat16() * self.scales.bfloat16()


class Mxfp4Rows:
    def __init__(self, source: Source, rows: int, width: int) -> None:
        self.codes = source.below(256, rows, width // 2, dtype=torch.uint8)
        self.scales = source.exponents(rows, width // 32)

    def read(self, rows: Tensor | slice) -> Tensor:
        return _scale_groups(_decode_e2m1(self.codes[rows]), _decode_e8m0(self.scales[rows]))
