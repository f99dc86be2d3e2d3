"""Writes out a function that gathers rows and attends to them."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import torch

from mlac.errors import ArgumentError
from mlac.formats import ELEMENTS, Format

ScaleKind = Literal["tensor", "number"] | None
"""How a whole tensor's scale is passed: as an f32 tensor of shape [1], by value, or not at all."""

_SCALE_TYPES = {"tensor": "tensor<1xf32>", "number": "f32"}
_WIDTH_GRANULE, _MAX_WIDTH = 64, 576


class Variant(NamedTuple):
    name: str
    source: str


class AttentionWriter:
    """Arguments come in the order that they are added, after `q`.

    A clause maps its keyword to an argument's name, and is left out if there is no such argument.
    """

    def __init__(
        self, family: str, dtype: torch.dtype, rank: int, cache: Format, d_v: int, d_v_name: str
    ) -> None:
        """`dtype` and `rank` are those of `q`."""
        if dtype not in ELEMENTS:
            raise ArgumentError(f"'q' must have type bf16, f16 or e4m3, found {dtype}")
        if cache.width % _WIDTH_GRANULE or not 0 < cache.width <= _MAX_WIDTH:
            raise ArgumentError(
                f"the width of 'q' must be a multiple of {_WIDTH_GRANULE} up to {_MAX_WIDTH}, "
                f"found {cache.width}"
            )
        if d_v % _WIDTH_GRANULE or not 0 < d_v <= cache.width:
            raise ArgumentError(
                f"'{d_v_name}' must be a multiple of {_WIDTH_GRANULE} up to the width of 'q', "
                f"{cache.width}; found {d_v!r}"
            )
        query = ELEMENTS[dtype]
        self._element = query if dtype.itemsize == 2 else cache.element or "bf16"
        self._view = f"!mla.kv<{cache.width}x{self._element}>"
        rows = "?x" * (rank - 1)
        self._results = {
            "out": f"tensor<{rows}{d_v}x{self._element}>",
            "lse": f"tensor<{rows}f32>",
            "max_logits": f"tensor<{rows}f32>",
        }
        self._name = [family, query.lower(), cache.name, f"{d_v:d}"]
        self._arguments = {"q": f"tensor<{rows}{cache.width}x{query}>"}
        self._caches: dict[str, Format] = {}
        self._views: list[str] = []
        self._body: list[str] = []

    def mark(self, suffix: str) -> None:
        """Extends the function's name."""
        self._name.append(suffix)

    def add(self, **types: str) -> None:
        self._arguments |= types

    def add_option(self, present: bool, suffix: str, **types: str) -> None:
        if present:
            self.mark(suffix)
            self.add(**types)

    def add_scale(self, name: str, kind: ScaleKind) -> None:
        if kind:
            self.add_option(True, f"{name}_{kind}", **{name: _SCALE_TYPES[kind]})

    def add_cache(self, name: str, axes: str, cache: Format) -> None:
        if cache.element not in (None, self._element):
            raise ArgumentError(f"'{name}' must hold {self._element}, found {cache.element}")
        self._arguments[name] = cache.get_type(axes)
        self._caches[name] = cache

    def gather(
        self, cache: str, indices: str | None = None, *, paged: bool = False, **clauses: str
    ) -> None:
        attribute = self._caches[cache].attribute
        words = [f"%{cache}[%{indices}]" if indices else f"%{cache}"]
        words += ["paged"] if paged else []
        words += [f"format({attribute})"] if attribute else []
        types = ", ".join(self._arguments[name] for name in (cache, indices) if name)
        self._views.append(f"%{cache}_view")
        words += self._write_clauses(clauses)
        self._write_op(self._views[-1], "gather_kv", words, f"{types} -> {self._view}")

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
            view = "%view"
            self._write_op(view, "concat_kv", [", ".join(self._views)], self._view)

        words = [f"%q, {view} scale(%{scale})", *self._write_clauses(clauses)]
        for keyword, present in (("causal", causal), ("batch_invariant", batch_invariant)):
            if present:
                self.mark(keyword)
                words.append(keyword)
        if "lse" in returned:
            words.append("empty_lse(0x7F800000)  // +inf")
        computed = ["out", "lse", "max_logits"] if "max_logits" in returned else ["out", "lse"]
        values, types = self._list_results(computed)
        self._write_op(
            values, "attention", words, f"{self._arguments['q']}, {self._view} -> {types}"
        )

        name = "_".join(self._name)
        arguments = ",\n    ".join(f"%{key}: {value}" for key, value in self._arguments.items())
        values, types = self._list_results(returned)
        lines = [f"func.func @{name}(", f"    {arguments})", f"    -> ({types}) {{", *self._body]
        return Variant(name, "\n".join([*lines, f"  return {values} : {types}", "}\n"]))

    def _list_results(self, names: Sequence[str]) -> tuple[str, str]:
        """Their values and their types."""
        return ", ".join(f"%{n}" for n in names), ", ".join(self._results[n] for n in names)

    def _write_clauses(self, clauses: Mapping[str, str]) -> list[str]:
        return [
            f"{keyword}(%{name} : {self._arguments[name]})"
            for keyword, name in clauses.items()
            if name in self._arguments
        ]

    def _write_op(self, results: str, op: str, words: Sequence[str], types: str) -> None:
        self._body.append(f"  {results} = mla.{op} " + "\n      ".join([*words, f": {types}"]))
