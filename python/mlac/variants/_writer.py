"""Writes out a function of `mla` ops."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mlac.errors import ArgumentError
from mlac.formats import Format

INTEGERS = "tensor<?xi32>"
WIDTH_GRANULE = 64
_MAX_WIDTH = 576


class Variant(NamedTuple):
    name: str
    source: str


def check_width(what: str, width: int) -> None:
    if width % WIDTH_GRANULE or not 0 < width <= _MAX_WIDTH:
        raise ArgumentError(
            f"{what} must be a multiple of {WIDTH_GRANULE} up to {_MAX_WIDTH}, found {width}"
        )


class Writer:
    """Arguments come in the order that they are added.

    A clause maps its keyword to a value's name, and is left out if there is no such value.
    """

    def __init__(self, *name: str) -> None:
        self.types: dict[str, str] = {}
        """Of all values so far, by name."""
        self._name = list(name)
        self._arguments: list[str] = []
        self._body: list[str] = []

    def mark(self, suffix: str) -> None:
        """Extends the function's name."""
        self._name.append(suffix)

    def add(self, **types: str) -> None:
        self.types |= types
        self._arguments += types

    def add_option(self, present: bool, suffix: str, **types: str) -> None:
        if present:
            self.mark(suffix)
            self.add(**types)

    def write_flags(self, **flags: bool) -> list[str]:
        """The keywords that are set, which also extend the name."""
        words = [keyword for keyword, present in flags.items() if present]
        self._name += words
        return words

    def write_clauses(self, **clauses: str) -> list[str]:
        return [
            f"{keyword}(%{name} : {self.types[name]})"
            for keyword, name in clauses.items()
            if name in self.types
        ]

    def write_op(
        self, results: Mapping[str, str], op: str, words: Sequence[str], typed: Sequence[str]
    ) -> None:
        """`typed` names the operands whose types come before the results'."""
        self.types |= results
        values, types = self._list(list(results))
        signature = f"{self._list(typed)[1]} -> {types}" if typed else types
        self._body.append(f"  {values} = mla.{op} " + "\n      ".join([*words, f": {signature}"]))

    def write_view(
        self,
        cache: str,
        stored: Format,
        element: str,
        indices: str | None = None,
        flags: Sequence[str] = (),
        **clauses: str,
    ) -> str:
        """Returns the view's name."""
        words = [f"%{cache}[%{indices}]" if indices else f"%{cache}", *flags]
        words += [f"format({stored.attribute})"] if stored.attribute else []
        view = f"{cache}_view"
        self.write_op(
            {view: f"!mla.kv<{stored.width}x{element}>"},
            "gather_kv",
            words + self.write_clauses(**clauses),
            [cache, indices] if indices else [cache],
        )
        return view

    def finish(self, *returned: str) -> Variant:
        """Messages call the first result `out`, as the keyword does."""
        name = "_".join(self._name)
        arguments = ",\n    ".join(f"%{key}: {self.types[key]}" for key in self._arguments)
        values, types = self._list(returned)
        first, *others = (self.types[value] for value in returned)
        results = ", ".join([f'{first} {{mla.name = "out"}}', *others])
        lines = [f"func.func @{name}(", f"    {arguments})", f"    -> ({results}) {{", *self._body]
        return Variant(name, "\n".join([*lines, f"  return {values} : {types}", "}\n"]))

    def _list(self, names: Sequence[str]) -> tuple[str, str]:
        """Their values and their types."""
        return ", ".join(f"%{n}" for n in names), ", ".join(self.types[n] for n in names)
