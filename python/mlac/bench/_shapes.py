"""The sizes of each family's cases. A case's name is made from them."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from mlac.bench._providers import DEEP_GEMM, FLASH_MLA, FLASHINFER, FLEX


def _abbreviate(count: int) -> str:
    return str(count) if count % 1024 else f"{count // 1024}k"


@dataclass(frozen=True)
class SparsePrefill:
    family: ClassVar[str] = "Sparse prefill"
    peer: ClassVar[str | None] = FLASH_MLA
    model: Literal["v32", "v4"]
    heads: int
    context: int
    slots: int
    queries: int = 4096
    half_empty: bool = False

    @property
    def name(self) -> str:
        queries = "" if self.queries == SparsePrefill.queries else f".q{self.queries}"
        return f"prefill.{self.model}.h{self.heads}{queries}.c{_abbreviate(self.context)}"


@dataclass(frozen=True)
class SparseDecode:
    family: ClassVar[str] = "Sparse FP8 decode"
    peer: ClassVar[str | None] = FLASH_MLA
    model: Literal["v32", "v4"]
    heads: int
    requests: int
    queries: int
    slots: tuple[int, ...]
    """For each of the model's caches."""
    half_empty: bool = False

    @property
    def name(self) -> str:
        return f"decode.{self.model}.h{self.heads}.b{self.requests}x{self.queries}"


@dataclass(frozen=True)
class DenseDecode:
    family: ClassVar[str] = "Dense decode"
    peer: ClassVar[str | None] = FLASH_MLA
    heads: int
    requests: int
    queries: int
    context: int
    varied: bool = False

    @property
    def name(self) -> str:
        return f"dense.h{self.heads}.b{self.requests}x{self.queries}.c{_abbreviate(self.context)}"


@dataclass(frozen=True)
class RaggedDecode:
    family: ClassVar[str] = "Ragged decode"
    peer: ClassVar[str | None] = FLASH_MLA
    format: Literal["fp8", "mxfp4"]
    heads: int
    requests: int
    context: int
    varied: bool = False
    lossy: Literal["fp8", "fp4"] | None = None

    @property
    def name(self) -> str:
        heads = "" if self.heads == 16 else f".h{self.heads}"
        lossy = f".lossy_{self.lossy}" if self.lossy else ""
        return f"ragged.{self.format}{heads}.b{self.requests}.c{_abbreviate(self.context)}{lossy}"


@dataclass(frozen=True)
class PrefillScores:
    family: ClassVar[str] = "Token scores, prefill"
    peer: ClassVar[str | None] = DEEP_GEMM
    heads: int
    queries: int
    context: int

    @property
    def name(self) -> str:
        return f"index.prefill.h{self.heads}.c{_abbreviate(self.context)}"


@dataclass(frozen=True)
class DecodeScores:
    family: ClassVar[str] = "Token scores, decode"
    peer: ClassVar[str | None] = DEEP_GEMM
    heads: int
    requests: int
    queries: int
    context: int
    varied: bool = False

    @property
    def name(self) -> str:
        return f"index.decode.b{self.requests}x{self.queries}.c{_abbreviate(self.context)}"


@dataclass(frozen=True)
class BlockScores:
    family: ClassVar[str] = "Block scores"
    peer: ClassVar[str | None] = None
    heads: int
    queries: int
    context: int

    @property
    def name(self) -> str:
        return f"blocks.mxfp4.h{self.heads}.c{_abbreviate(self.context)}"


@dataclass(frozen=True)
class TopK:
    family: ClassVar[str] = "Top-k"
    peer: ClassVar[str | None] = FLASHINFER
    rows: int
    context: int
    k: int = 2048

    @property
    def name(self) -> str:
        return f"topk.r{self.rows}.c{_abbreviate(self.context)}"


@dataclass(frozen=True)
class BlockSparse:
    family: ClassVar[str] = "Block-sparse attention"
    peer: ClassVar[str | None] = FLEX
    requests: int
    queries: int
    context: int
    blocks: int = 16

    @property
    def name(self) -> str:
        return f"m3.b{self.requests}x{self.queries}.c{_abbreviate(self.context)}"


# In the order that they run. Those whose peers compile at the first call are last, so that a run
# that is cut short has the most.
Shape = (
    SparsePrefill
    | SparseDecode
    | DenseDecode
    | RaggedDecode
    | BlockScores
    | TopK
    | PrefillScores
    | DecodeScores
    | BlockSparse
)
