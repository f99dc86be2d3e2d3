"""The steps of SGLang's indexer for DeepSeek's sparse attention."""

import functools
import math
from typing import Any

import torch
from torch import Tensor

from mlac import formats, variants
from mlac._workspace import Workspace
from mlac.compat._deep_gemm import choose_scaled_format, fp8_paged_mqa_logits
from mlac.compat._dispatch import check_int, check_shape, get_launcher, get_shape, is_fnuz
from mlac.errors import ArgumentError
from mlac.formats import Format

_BLOCK_SIZES = (16, 32, *range(64, 577, 64))


def act_quant(
    x: Tensor,
    block_size: int = 128,
    scale_fmt: str | None = None,
    *,
    fnuz: bool = False,
    out: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """Quantises each `block_size` elements of the last axis of `x` with a scale of their own.

    Args:
        x: bf16, f16 or f32. Its last axis is a multiple of `block_size` and of 64.
        block_size: 16, 32, or a multiple of 64 up to 576.
        scale_fmt: If not None, scales are rounded up to a power of two.
        fnuz: Whether to write e4m3fnuz. The type of `out`, which is contiguous, overrules it.

    Returns:
        e4m3 of the shape of `x`, and the f32 scales.
    """
    if not isinstance(x, Tensor) or x.dim() == 0:
        raise ArgumentError("'x' must be a tensor of rank 1 or more")
    if out is None:
        dtype = torch.float8_e4m3fnuz if fnuz else torch.float8_e4m3fn
        out = torch.empty(x.shape, dtype=dtype, device=x.device)
    check_shape("out", out, *x.shape)
    if not out.is_contiguous():
        raise ArgumentError("'out' must be contiguous")
    fnuz = is_fnuz("out", out.dtype, bool(fnuz))
    stored = _get_format(check_int("block_size", block_size), fnuz, scale_fmt is not None)
    *leading, size = x.shape
    if size % stored.width:
        raise ArgumentError(
            f"the last axis of 'x' must be a multiple of {stored.width}, found {size}"
        )
    rows = (math.prod(leading), size // stored.width, stored.width)
    launcher = get_launcher(variants.quantize, x, x.dtype, stored, stored.width // block_size)
    scales = launcher((x.reshape(rows),), (out.view(rows),), None)[1]
    return out, scales.view(*leading, size // block_size)


@functools.cache
def _get_format(block_size: int, fnuz: bool, power_of_two: bool) -> Format:
    if block_size not in _BLOCK_SIZES:
        raise ArgumentError(
            f"'block_size' must be 16, 32 or a multiple of 64 up to 576, found {block_size}"
        )
    return formats.blockwise_fp8(max(block_size, 64), block_size, fnuz, power_of_two)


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
    keys = choose_scaled_format(k, 3, get_shape("q", q, 4)[3], fnuz)
    get_shape("k_s", k_s, 2)
    launcher = get_launcher(variants.batched_scores, q, q.dtype, keys)
    arguments = (q, q_s, k.unsqueeze(2), k_s[:, :, None, None])
    if out is None:
        return launcher(arguments, (), workspace)[0].squeeze(2)
    check_shape("out", out, *q.shape[:2], k.shape[1])
    launcher(arguments, (out.unsqueeze(2),), workspace)
    return out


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
    fnuz: bool = False,
    out: Tensor | None = None,
    workspace: Workspace = None,
) -> Tensor:
    """fp8_paged_mqa_logits, under other names."""
    return fp8_paged_mqa_logits(
        q_fp8,
        kvcache_fp8,
        weight,
        seq_lens,
        page_table,
        deep_gemm_metadata,
        max_seq_len,
        clean_logits,
        fnuz=fnuz,
        out=out,
        workspace=workspace,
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

    Args:
        score: [rows, columns], f32, bf16 or f16.
        lengths, row_starts: [rows], int32. Each row's window, by default from column 0.
        topk: Up to 4096.

    Returns:
        [rows, topk], int32: positions in the window, ascending, and then -1.
    """
    get_shape("score", score, 2)
    arguments: list[Any] = [score, lengths, topk]
    if row_starts is not None:
        arguments.append(row_starts)
    launcher = get_launcher(variants.topk, score, score.dtype, row_starts is not None)
    return launcher(arguments, (out,), workspace)[0]
