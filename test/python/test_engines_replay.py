"""Each engine's calls for DeepSeek V3.2. On a GPU, decode steps are replays of CUDA graphs."""

import pytest

import mlac
from engine_replays import ENGINES, replay
from engine_stand_ins import _stand_ins  # noqa: F401
from engine_traffic import HEADS
from places import needs_gpu


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
@pytest.mark.parametrize("cache", ["fp8", "bf16"])
@pytest.mark.parametrize("engine", ENGINES)
def test_replay_matches_float64_without_padded_heads(engine, cache, device, monkeypatch):
    name = "flash_mla_with_kvcache" if cache == "fp8" else "flash_mla_sparse_fwd"
    attend, heads = getattr(mlac.compat, name), set()

    def count_heads(q, *arguments, **keywords):
        heads.add(q.shape[-2])
        return attend(q, *arguments, **keywords)

    mlac.compat.install()
    monkeypatch.setattr(mlac.compat, name, count_heads)
    replay(engine, device, cache == "fp8")
    assert heads == {HEADS}
