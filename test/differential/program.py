"""A function's text and its inputs, built together so that they agree."""

import json
import struct
from collections.abc import Sequence
from dataclasses import dataclass, field


class Static(int):
    """A size that the tensor's type states. Any other is `?` there."""


@dataclass(frozen=True)
class Value:
    name: str
    type: str

    def __str__(self) -> str:
        return f"%{self.name}"

    def clause(self, keyword: str) -> str:
        return f"{keyword}({self} : {self.type})"


def tensor_type(shape: Sequence[int], element: str) -> str:
    sizes = "".join(f"{size}x" if isinstance(size, Static) else "?x" for size in shape)
    return f"tensor<{sizes}{element}>"


def list_names(values: Sequence[Value]) -> str:
    return ", ".join(map(str, values))


def list_types(values: Sequence[Value]) -> str:
    return ", ".join(value.type for value in values)


@dataclass
class Program:
    arguments: list[Value] = field(default_factory=list)
    body: list[str] = field(default_factory=list)
    results: list[Value] = field(default_factory=list)
    input_flags: list[str] = field(default_factory=list)
    needs_f32_sums: bool = False
    _tensor_header: dict[str, object] = field(default_factory=dict)
    _tensor_bytes: bytes = b""

    def _argument(self, name: str, type: str) -> Value:
        self.arguments.append(Value(name, type))
        return self.arguments[-1]

    def scalar(self, name: str, type: str, value: float) -> Value:
        self.input_flags.append(f"--set={name}={value}")
        return self._argument(name, type)

    def random_tensor(
        self, name: str, shape: Sequence[int], element: str, span: str | None = None
    ) -> Value:
        """An argument that mla-run fills: within `span`, or else as suits its use."""
        self.input_flags.append(f"--shape={name}={'x'.join(map(str, shape))}")
        if span:
            self.input_flags.append(f"--range={name}={span}")
        return self._argument(name, tensor_type(shape, element))

    def given_tensor(
        self, name: str, shape: Sequence[int], element: str, values: Sequence[float]
    ) -> Value:
        """An argument of i32, i64 or f32 whose elements go in the tensor file."""
        start = len(self._tensor_bytes)
        code = {"i32": "i", "i64": "q", "f32": "f"}[element]
        self._tensor_bytes += struct.pack(f"<{len(values)}{code}", *values)
        self._tensor_header[name] = {
            "dtype": element.upper(),
            "shape": list(shape),
            "data_offsets": [start, len(self._tensor_bytes)],
        }
        return self._argument(name, tensor_type(shape, element))

    def set_traits(self, traits: Sequence[str]) -> None:
        self.input_flags += [f"--data={trait}" for trait in traits]

    def add_op(self, results: Sequence[Value], words: Sequence[str], types: str) -> None:
        self.body += [f"{list_names(results)} = {' '.join(words)}", f"    : {types}"]

    def text(self) -> str:
        arguments = ",\n".join(f"    {value}: {value.type}" for value in self.arguments)
        ending = f"return {list_names(self.results)} : {list_types(self.results)}"
        body = "".join(f"  {line}\n" for line in [*self.body, ending])
        return (
            f"func.func @drawn(\n{arguments})\n    -> ({list_types(self.results)}) {{\n{body}}}\n"
        )

    def safetensors(self) -> bytes:
        header = json.dumps(self._tensor_header).encode()
        return struct.pack("<Q", len(header)) + header + self._tensor_bytes
