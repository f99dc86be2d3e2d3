"""Decode over a cache that holds each request's rows in one stretch."""

import functools
from typing import Any

import torch
from torch import Tensor

from mlac import formats, variants
from mlac._workspace import Workspace
from mlac.compat._dispatch import (
    append_scale,
    check_int,
    get_attention_launcher,
    get_format,
    get_shape,
)
from mlac.errors import ArgumentError
from mlac.formats import Format


def mla_decode_ragged(
    q: Tensor,
    kv: Tensor,
    qo_indptr: Tensor,
    kv_indptr: Tensor,
    sm_scale: float,
    kv_scale: Tensor | float | None = None,
    *,
    d_v: int = 512,
    fnuz: bool = False,
    out: Tensor | None = None,
    workspace: Workspace = None,
) -> Tensor:
    """Attends each request's queries, causally, to its stretch of `kv`.

    Args:
        q: [queries, heads, d_qk], bf16, f16 or e4m3.
        kv: [keys, 1, row]. Its type and `row` give its format; d_qk / 2 bytes are FP4.
        qo_indptr, kv_indptr: [requests + 1], int32. Where each request's rows of `q` and
            of `kv` begin, and the last one's end.
        sm_scale: Multiplies the scores.
        kv_scale: One f32 that multiplies all of `kv`. For FP4, [keys, scales]: typed
            e4m3fn for NVFP4, and else the bytes of MXFP4.
        d_v: A row's first `d_v` elements are its value.

    Returns:
        [queries, heads, d_v]. A query with nothing to attend to gets 0.
    """
    width = get_shape("q", q, 3)[2]
    arguments: list[Any] = [q, kv, qo_indptr, kv_indptr, sm_scale]
    if 2 * get_shape("kv", kv, 3)[2] == width and kv.itemsize == 1:
        scales: Any = kv_scale
        get_shape("kv_scale", scales, 2)
        arguments.append(scales.unsqueeze(1))
        cache, kind = _choose_fp4_format(scales.dtype, width), None
    else:
        cache = get_format("kv", kv, 3, width, fnuz)
        kind = append_scale(arguments, "kv_scale", kv_scale)
    launcher = get_attention_launcher(variants.ragged_decode, q, cache, check_int("d_v", d_v), kind)
    return launcher(arguments, (out,), workspace)[0]


@functools.cache
def _choose_fp4_format(scales: torch.dtype, width: int) -> Format:
    if scales == torch.float8_e4m3fnuz:
        raise ArgumentError(f"'kv_scale' must hold e4m3fn or the bytes of e8m0, found {scales}")
    return formats.nvfp4(width) if scales == torch.float8_e4m3fn else formats.mxfp4(width)
