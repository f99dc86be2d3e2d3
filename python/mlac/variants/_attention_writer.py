"""Writes out a function that gathers rows and attends to them."""

from collections.abc import Sequence
from typing import Literal

import torch

from mlac.errors import ArgumentError
from mlac.formats import ELEMENTS, Format
from mlac.variants._writer import WIDTH_GRANULE, Variant, Writer, check_width

ScaleKind = Literal["tensor", "number"] | None
"""How a whole tensor's scale is passed: as an f32 tensor of shape [1], by value, or not at all."""

_SCALE_TYPES = {"tensor": "tensor<1xf32>", "number": "f32"}


class AttentionWriter(Writer):
    """The first argument is `q`."""

    def __init__(
        self, family: str, dtype: torch.dtype, rank: int, cache: Format, d_v: int, d_v_name: str
    ) -> None:
        """`dtype` and `rank` are those of `q`."""
        if dtype not in ELEMENTS:
            raise ArgumentError(f"'q' must have type bf16, f16 or e4m3, found {dtype}")
        check_width("the width of 'q'", cache.width)
        if d_v % WIDTH_GRANULE or not 0 < d_v <= cache.width:
            raise ArgumentError(
                f"'{d_v_name}' must be a multiple of {WIDTH_GRANULE} up to the width of 'q', "
                f"{cache.width}; found {d_v!r}"
            )
        query = ELEMENTS[dtype]
        super().__init__(family, query.lower(), cache.name, f"{d_v:d}")
        self._element = query if dtype.itemsize == 2 else cache.element or "bf16"
        rows = "?x" * (rank - 1)
        self._results = {
            "out": f"tensor<{rows}{d_v}x{self._element}>",
            "lse": f"tensor<{rows}f32>",
            "max_logits": f"tensor<{rows}f32>",
        }
        self._caches: dict[str, Format] = {}
        self._views: list[str] = []
        self.add(q=f"tensor<{rows}{cache.width}x{query}>")

    def add_scale(self, name: str, kind: ScaleKind) -> None:
        if kind:
            self.add_option(True, f"{name}_{kind}", **{name: _SCALE_TYPES[kind]})

    def add_cache(self, name: str, axes: str, cache: Format) -> None:
        if cache.element not in (None, self._element):
            raise ArgumentError(f"'{name}' must hold {self._element}, found {cache.element}")
        self.add(**{name: cache.get_type(axes)})
        self._caches[name] = cache

    def gather(
        self, cache: str, indices: str | None = None, *, paged: bool = False, **clauses: str
    ) -> None:
        flags = ["paged"] if paged else []
        self._views.append(
            self.write_view(cache, self._caches[cache], self._element, indices, flags, **clauses)
        )

    def attend(
        self,
        scale: str,
        returned: Sequence[str],
        *,
        causal: bool = False,
        batch_invariant: bool,
        **clauses: str,
    ) -> Variant:
        """Ends the function with attention to all that was gathered."""
        view = self._views[0]
        if len(self._views) > 1:
            parts = ", ".join(f"%{part}" for part in self._views)
            self.write_op({"view": self.types[view]}, "concat_kv", [parts], [])
            view = "view"

        words = [f"%q, %{view} scale(%{scale})", *self.write_clauses(**clauses)]
        words += self.write_flags(causal=causal, batch_invariant=batch_invariant)
        if "lse" in returned:
            words.append("empty_lse(0x7F800000)  // +inf")
        computed = ["out", "lse", "max_logits"] if "max_logits" in returned else ["out", "lse"]
        self.write_op({n: self._results[n] for n in computed}, "attention", words, ["q", view])
        return self.finish(*returned)
