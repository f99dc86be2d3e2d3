"""What a draw must know of each target, from docs/targets.md and docs/indexing.md."""

from dataclasses import dataclass

E4M3 = "f8E4M3FN"
E4M3_FNUZ = "f8E4M3FNUZ"


@dataclass(frozen=True)
class Target:
    name: str
    share_of_draws: int
    features: tuple[str, ...]
    shared_kib: int
    multiplied_fp8: str | None
    max_block_score_heads: int


TARGETS = (
    Target("cpu", 1, ("host",), 0, None, 128),
    Target("sm_80", 2, ("warp_mma",), 163, None, 128),
    Target("sm_86", 1, ("warp_mma",), 99, None, 128),
    Target("sm_89", 1, ("warp_mma",), 99, E4M3, 128),
    Target("sm_90a", 8, ("async_mma",), 227, E4M3, 256),
    Target("sm_100a", 4, ("warp_mma", "tensor_memory"), 227, E4M3, 128),
    Target("sm_120a", 1, ("warp_mma",), 99, E4M3, 128),
    Target("gfx942", 3, ("wave_mma",), 64, E4M3_FNUZ, 64),
    Target("gfx950", 4, ("wave_mma",), 160, E4M3, 64),
)
