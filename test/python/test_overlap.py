"""Views of one buffer work while they share no byte, and are refused by name once they do."""

import pytest
import torch

import mlac
from mlac import View


def bf16(*shape):
    return torch.randn(*shape).bfloat16()


def refused(written, other):
    return pytest.raises(
        mlac.ArgumentError, match=f"{written} is written, so must not overlap '{other}'"
    )


def test_results_share_a_buffer_with_the_queries():
    buffer, view = bf16(3, 4, 136), View(bf16(20, 64))
    q, out, lse = buffer[..., :64], buffer[..., 64:128], buffer.view(torch.float32)[..., 64]
    expected = mlac.attention(q.clone(), view, 0.1)
    mlac.attention(q, view, 0.1, out=out, lse=lse)
    assert torch.equal(out, expected[0])
    assert torch.equal(lse, expected[1])

    with refused("'out'", "q"):
        mlac.attention(q, view, 0.1, out=buffer[..., 56:120])
    with refused("'lse'", "out"):
        mlac.attention(q, view, 0.1, out=out, lse=buffer.view(torch.float32)[..., 63])
    with pytest.raises(mlac.ArgumentError, match="'out' is written, so must not repeat elements"):
        mlac.attention(q, view, 0.1, out=bf16(512).as_strided((3, 4, 64), (128, 64, 1)))


def test_store_copies_between_interleaved_rows():
    cache = bf16(16, 1, 64)
    expected = cache[::2].clone()
    mlac.store(cache[::2], cache[1::2], torch.arange(8))
    assert torch.equal(cache[1::2], expected)

    with refused("'cache'", "rows"):
        mlac.store(cache[:-1], cache, torch.arange(1, 16))
    assert torch.equal(cache[::2], expected)


def test_codes_and_scales_are_columns_of_one_buffer():
    rows, buffer = bf16(5, 64), torch.zeros(5, 48, dtype=torch.uint8)
    mlac.store(rows, buffer[:, :32], torch.arange(5), format="mxfp4", scales=buffer[:, 32:34])
    codes, scales = mlac.quantize(rows, "mxfp4")
    assert torch.equal(buffer[:, :32], codes.view(torch.uint8))
    assert torch.equal(buffer[:, 32:34], scales.view(torch.uint8))

    with refused("'scales'", "cache"):
        mlac.store(rows, buffer[:, :32], torch.arange(5), format="mxfp4", scales=buffer[:, 31:33])
