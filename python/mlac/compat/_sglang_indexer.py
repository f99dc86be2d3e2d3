"""The steps of SGLang's indexer for DeepSeek's sparse attention."""

import math

import torch
from torch import Tensor

from mlac import _formats
from mlac._entry import Array, Int, Out, Rows, entry
from mlac._indexing import spell_topk
from mlac._kernel import Kernel
from mlac._storage import spell_quantize
from mlac._view import Keys
from mlac._workspace import Workspace
from mlac.compat._deep_gemm import score_pages, spell_scaled_keys
from mlac.compat._shapes import check_shape, get_shape
from mlac.errors import ArgumentError

_BLOCK_SIZES = (16, 32, *range(64, 577, 64))


def act_quant(
    x: Tensor,
    block_size: int = 128,
    scale_fmt: str | None = None,
    *,
    fnuz: bool | None = None,
    out: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """Quantises each `block_size` elements of the last axis of `x` with a scale of their own.

    Args:
        x: bf16, f16 or f32. Its last axis is a multiple of `block_size` and of 64.
        block_size: 16, 32, or a multiple of 64 up to 576.
        scale_fmt: If not None, scales are rounded up to a power of two.
        fnuz: Whether to write e4m3fnuz. By default the type of `out`, which is contiguous, decides;
            or else the chip, as in SGLang.

    Returns:
        e4m3 of the shape of `x`, and the f32 scales.
    """
    if not isinstance(x, Tensor) or x.dim() == 0:
        raise ArgumentError("'x' must be a tensor of rank 1 or more")
    if block_size not in _BLOCK_SIZES:
        raise ArgumentError(
            f"'block_size' must be 16, 32 or a multiple of 64 up to 576, found {block_size}"
        )
    *leading, size = shape = x.shape
    if size % (width := max(block_size, 64)):
        raise ArgumentError(f"the last axis of 'x' must be a multiple of {width}, found {size}")
    rows, in_rows = (math.prod(leading), size // width, width), None
    if out is not None:
        check_shape("out", out, *shape)
        if not out.is_contiguous():
            raise ArgumentError("'out' must be contiguous")
        in_rows = out.view(rows)
    codes, scales = _act_quant(
        x.reshape(rows), block_size, scale_fmt is not None, fnuz, in_rows, None, None
    )
    return codes.view(shape) if out is None else out, scales.view(*leading, size // block_size)


@entry
def _act_quant(
    x: Rows, block_size: int, power_of_two: bool, fnuz: bool | None, out: Out, scales: Out
) -> Kernel:
    if out and out.dtype in _formats.FP8:
        _formats.check_flag(fnuz, out)
        fnuz = out.dtype == torch.float8_e4m3fnuz
    elif fnuz is None:
        fnuz = _formats.is_on_gfx942(x)
    variant = ("_pow2" if power_of_two else "") + ("_fnuz" if fnuz else "")
    return spell_quantize(x, f"fp8_by_{block_size}{variant}", out, scales)


def fp8_index(
    q: Tensor,
    q_s: Tensor,
    k: Tensor,
    k_s: Tensor,
    *,
    fnuz: bool = False,
    out: Tensor | None = None,
    workspace: Workspace = None,
) -> Tensor:
    """Scores all of a request's keys for each of its queries.

    Args:
        q: [requests, queries, heads, width].
        q_s: [requests, queries, heads], f32. The heads' weights.
        k: [requests, keys, width], e4m3.
        k_s: [requests, keys], f32.

    Returns:
        [requests, queries, keys], f32.
    """
    return _fp8_index(q, q_s, k, k_s, get_shape("k", k, 3)[1], fnuz, out, workspace)[0]


@entry
def _fp8_index(
    q: Rows, q_s: Array, k: Rows, k_s: Array, columns: Int, fnuz: bool, out: Out
) -> Kernel:
    q.get_rank(4)
    keys = Keys(
        k.insert_axis(3, 2), scales=k_s.arrange(2, 0, 1, None, None), by_request=True, fnuz=fnuz
    )
    return spell_scaled_keys(q, keys, q_s, columns, out)


def tilelang_fp8_paged_mqa_logits(
    q_fp8: Tensor,
    kvcache_fp8: Tensor,
    weight: Tensor,
    seq_lens: Tensor,
    page_table: Tensor,
    deep_gemm_metadata: object,
    max_seq_len: int,
    clean_logits: bool = True,
    *,
    fnuz: bool | None = None,
    out: Tensor | None = None,
    workspace: Workspace = None,
) -> Tensor:
    """fp8_paged_mqa_logits, under other names. As in SGLang, bytes on gfx942 are e4m3fnuz."""
    return score_pages(
        q_fp8,
        kvcache_fp8,
        weight,
        seq_lens,
        page_table,
        max_seq_len,
        clean_logits,
        fnuz,
        out,
        workspace,
    )


def fast_topk_v2(
    score: Tensor,
    lengths: Tensor,
    topk: int,
    row_starts: Tensor | None = None,
    *,
    out: Tensor | None = None,
    workspace: Workspace = None,
) -> Tensor:
    """Finds the largest scores of each row's window, exactly.

    As in SGLang, and unlike in mlac.topk, -inf is a score like any other.

    Args:
        score: [rows, columns], f32, bf16 or f16.
        lengths, row_starts: [rows], int32. Each row's window, by default from column 0.
        topk: Up to 4096.

    Returns:
        [rows, topk], int32: positions in the window, ascending, and then -1.
    """
    return _fast_topk(score, lengths, topk, row_starts, out, workspace)[0]


@entry
def _fast_topk(score: Array, lengths: Array, topk: Int, row_starts: Array, out: Out) -> Kernel:
    score.get_rank(2)
    lengths.get_rank(1)
    kernel = spell_topk(score, topk, lengths, row_starts, out)
    kernel.set(keep_hidden=True)
    return kernel
