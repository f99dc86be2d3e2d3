"""The sizes of each family's cases. A case's name is made from them."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from mlac.bench._providers import (
    DEEP_GEMM,
    FA3,
    FLASH_MLA,
    FLASHINFER,
    FLASHINFER_MSA,
    FLEX,
    SGLANG,
    VLLM_FA3,
    VLLM_FLASH_MLA,
)

Peers = tuple[str, ...]
"""The fastest first."""
Selection = Literal["close", "loose", "unrelated", "alternating"]
"""How the choices of a prompt's neighbouring queries compare."""


def _abbreviate(count: int) -> str:
    return str(count) if count % 1024 else f"{count // 1024}k"


@dataclass(frozen=True)
class SparsePrefill:
    family: ClassVar[str] = "Sparse prefill"
    model: Literal["v32", "v4"]
    heads: int
    context: int
    slots: int
    queries: int = 4096
    half_empty: bool = False
    selection: Selection | None = None
    """With one, the queries end a causal prompt. Without, each draws from the whole context."""
    shuffled: bool = False

    @property
    def peers(self) -> Peers:
        return (VLLM_FLASH_MLA, FLASH_MLA) if self.heads <= 32 else (FLASH_MLA, VLLM_FLASH_MLA)

    @property
    def name(self) -> str:
        queries = "" if self.queries == SparsePrefill.queries else f".q{self.queries}"
        kind = (f".{self.selection}" if self.selection else "") + ".shuffled" * self.shuffled
        return f"prefill.{self.model}.h{self.heads}{queries}.c{_abbreviate(self.context)}{kind}"


@dataclass(frozen=True)
class Fp8Prefill:
    family: ClassVar[str] = "Sparse FP8 prefill"
    peers: ClassVar[Peers] = (FLASH_MLA,)
    model: Literal["v32", "v4"]
    heads: int
    queries: int
    context: int
    slots: tuple[int, ...]
    """For each of the model's caches."""
    selection: Selection

    @property
    def name(self) -> str:
        sizes = f"h{self.heads}.q{self.queries}.c{_abbreviate(self.context)}"
        return f"fp8_prefill.{self.model}.{sizes}.{self.selection}"


@dataclass(frozen=True)
class RaggedPrefill:
    family: ClassVar[str] = "Ragged sparse prefill"
    peers: ClassVar[Peers] = ()
    heads: int
    requests: int
    queries: int
    """Of the average request, as is `context`."""
    context: int
    slots: int
    selection: Selection
    pool: int = 1
    """The tokens that an index names."""

    @property
    def name(self) -> str:
        kind = f"pools{self.pool}" if self.pool > 1 else "tokens"
        sizes = f"h{self.heads}.b{self.requests}x{self.queries}.c{_abbreviate(self.context)}"
        return f"requests.{kind}.{sizes}.{self.selection}"


@dataclass(frozen=True)
class DensePrefill:
    family: ClassVar[str] = "Dense prefill"
    peers: ClassVar[Peers] = (FA3, VLLM_FA3)
    heads: int
    kv_heads: int
    width: int
    requests: int
    queries: int

    @property
    def name(self) -> str:
        return f"causal.h{self.heads}.d{self.width}.b{self.requests}x{_abbreviate(self.queries)}"


@dataclass(frozen=True)
class SparseDecode:
    family: ClassVar[str] = "Sparse FP8 decode"
    model: Literal["v32", "v4", "v41"]
    heads: int
    requests: int
    queries: int
    slots: tuple[int, ...]
    """For each of the model's caches."""
    half_empty: bool = False

    @property
    def peers(self) -> Peers:
        return () if self.model == "v41" else (FLASH_MLA,)

    @property
    def name(self) -> str:
        return f"decode.{self.model}.h{self.heads}.b{self.requests}x{self.queries}"


@dataclass(frozen=True)
class WindowDecode:
    family: ClassVar[str] = "Decode in a window"
    peers: ClassVar[Peers] = ()
    heads: int
    requests: int
    context: int
    window: int

    @property
    def name(self) -> str:
        return f"window{self.window}.h{self.heads}.b{self.requests}.c{_abbreviate(self.context)}"


@dataclass(frozen=True)
class PoolDecode:
    family: ClassVar[str] = "Decode over pools"
    peers: ClassVar[Peers] = ()
    heads: int
    requests: int
    context: int
    slots: int
    pool: int = 4
    by_token: bool = False
    """The pools' tokens are passed as indices of their own."""

    @property
    def name(self) -> str:
        return f"pools{self.pool}.h{self.heads}.b{self.requests}" + ".by_token" * self.by_token


@dataclass(frozen=True)
class CandidateScores:
    family: ClassVar[str] = "Candidate scores"
    peers: ClassVar[Peers] = ()
    heads: int
    requests: int
    context: int
    blocks: int

    @property
    def name(self) -> str:
        return f"candidates.h{self.heads}.b{self.requests}.c{_abbreviate(self.context)}"


@dataclass(frozen=True)
class DenseDecode:
    family: ClassVar[str] = "Dense decode"
    peers: ClassVar[Peers] = (FLASH_MLA,)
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
    peers: ClassVar[Peers] = (FLASH_MLA,)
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
    peers: ClassVar[Peers] = (DEEP_GEMM,)
    heads: int
    queries: int
    context: int

    @property
    def name(self) -> str:
        return f"index.prefill.h{self.heads}.c{_abbreviate(self.context)}"


@dataclass(frozen=True)
class DecodeScores:
    family: ClassVar[str] = "Token scores, decode"
    peers: ClassVar[Peers] = (DEEP_GEMM,)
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
    peers: ClassVar[Peers] = ()
    heads: int
    queries: int
    context: int

    @property
    def name(self) -> str:
        return f"blocks.mxfp4.h{self.heads}.c{_abbreviate(self.context)}"


@dataclass(frozen=True)
class TopK:
    family: ClassVar[str] = "Top-k"
    peers: ClassVar[Peers] = (SGLANG, FLASHINFER)
    rows: int
    context: int
    k: int = 2048

    @property
    def name(self) -> str:
        return f"topk.r{self.rows}.c{_abbreviate(self.context)}"


@dataclass(frozen=True)
class BlockSparse:
    family: ClassVar[str] = "Block-sparse attention"
    peers: ClassVar[Peers] = (FLEX,)
    requests: int
    queries: int
    context: int
    blocks: int = 16

    @property
    def name(self) -> str:
        return f"m3.b{self.requests}x{self.queries}.c{_abbreviate(self.context)}"


@dataclass(frozen=True)
class PagedBlocks:
    family: ClassVar[str] = "Block-sparse FP8"
    peers: ClassVar[Peers] = (FLASHINFER_MSA,)
    requests: int
    queries: int
    context: int
    selection: Selection
    blocks: int = 16

    @property
    def name(self) -> str:
        sizes = f"b{self.requests}x{self.queries}.c{_abbreviate(self.context)}"
        return f"m3.fp8.{sizes}.{self.selection}"


# In the order that they run. Those whose peers compile at the first call are last, so that a run
# that is cut short has the most.
Shape = (
    SparsePrefill
    | Fp8Prefill
    | RaggedPrefill
    | DensePrefill
    | SparseDecode
    | WindowDecode
    | PoolDecode
    | CandidateScores
    | DenseDecode
    | RaggedDecode
    | BlockScores
    | TopK
    | PrefillScores
    | DecodeScores
    | BlockSparse
    | PagedBlocks
)


def count_grouped(shape: Shape) -> int:
    """The queries of a prompt whose heads fill one of Hopper's tiles, or else 1."""
    if isinstance(shape, PagedBlocks):
        return min(8, shape.queries)
    if isinstance(shape, SparsePrefill | Fp8Prefill | RaggedPrefill) and shape.selection:
        return max(min(64 // shape.heads, 16, shape.queries), 1)
    return 1
