"""Attention over each kind of view. `dtype` is that of `q`."""

import torch

from mlac import formats
from mlac.errors import ArgumentError
from mlac.formats import Format
from mlac.variants._attention_writer import AttentionWriter, ScaleKind
from mlac.variants._writer import INTEGERS, Variant

_SINK = "tensor<?xf32>"


def sparse_prefill(
    dtype: torch.dtype,
    d_qk: int,
    d_v: int = 512,
    sink: bool = False,
    lengths: bool = False,
    *,
    batch_invariant: bool = False,
) -> Variant:
    """The program of flash_mla_sparse_fwd."""
    if dtype not in (torch.bfloat16, torch.float16):
        raise ArgumentError(f"'q' must have type bf16 or f16, found {dtype}")
    writer = _start_sparse("sparse_prefill", dtype, formats.plain(d_qk, dtype), d_v)
    writer.add_option(sink, "sink", attn_sink=_SINK)
    writer.add_option(lengths, "lengths", topk_length=INTEGERS)
    writer.gather("kv", "indices", lengths="topk_length")
    return writer.attend(
        "sm_scale", ["out", "max_logits", "lse"], sink="attn_sink", batch_invariant=batch_invariant
    )


def sparse_attention(
    dtype: torch.dtype, cache: Format, d_v: int = 512, *, batch_invariant: bool = False
) -> Variant:
    """The program of tilelang_sparse_fwd."""
    writer = _start_sparse("sparse_attention", dtype, cache, d_v)
    writer.gather("kv", "indices")
    return writer.attend("sm_scale", ["out"], batch_invariant=batch_invariant)


def _start_sparse(family: str, dtype: torch.dtype, cache: Format, d_v: int) -> AttentionWriter:
    writer = AttentionWriter(family, dtype, 3, cache, d_v, "d_v")
    writer.add_cache("kv", "?x?", cache)
    writer.add(indices="tensor<?x?x?xi32>", sm_scale="f32")
    return writer


def dense_decode(
    dtype: torch.dtype,
    cache: Format,
    d_v: int = 512,
    causal: bool = False,
    sink: bool = False,
    descale_q: ScaleKind = None,
    descale_k: ScaleKind = None,
    *,
    batch_invariant: bool = False,
) -> Variant:
    """The program of flash_mla_with_kvcache without `indices`."""
    writer = AttentionWriter("dense_decode", dtype, 4, cache, d_v, "head_dim_v")
    writer.add_cache("k_cache", "?x?x1" if cache.several_planes else "?x?x?", cache)
    writer.add(block_table="tensor<?x?xi32>", cache_seqlens=INTEGERS)
    _add_decode_scalars(writer, sink, descale_q, descale_k)
    writer.gather(
        "k_cache",
        paged=True,
        tensor_scale="descale_k",
        table="block_table",
        lengths="cache_seqlens",
    )
    return _end_decode(writer, causal, batch_invariant)


def sparse_decode(
    dtype: torch.dtype,
    cache: Format,
    d_v: int = 512,
    sink: bool = False,
    lengths: bool = False,
    extra_cache: Format | None = None,
    extra_lengths: bool = False,
    descale_q: ScaleKind = None,
    descale_k: ScaleKind = None,
    *,
    batch_invariant: bool = False,
) -> Variant:
    """The program of flash_mla_with_kvcache with `indices`, and of dpsk_v4_fp8_attention_fwd."""
    indices = "tensor<?x?x1x?xi32>"
    writer = AttentionWriter("sparse_decode", dtype, 4, cache, d_v, "head_dim_v")
    writer.add_cache("k_cache", "?x?x1", cache)
    writer.add(indices=indices)
    _add_decode_scalars(writer, sink, descale_q, descale_k)
    writer.add_option(lengths, "lengths", topk_length=INTEGERS)
    writer.gather("k_cache", "indices", paged=True, tensor_scale="descale_k", lengths="topk_length")
    if extra_cache:
        writer.mark(f"extra_{extra_cache.name}")
        writer.add_cache("extra_k_cache", "?x?x1", extra_cache)
        writer.add(extra_indices_in_kvcache=indices)
        writer.add_option(extra_lengths, "lengths", extra_topk_length=INTEGERS)
        writer.gather(
            "extra_k_cache",
            "extra_indices_in_kvcache",
            paged=True,
            tensor_scale="descale_k",
            lengths="extra_topk_length",
        )
    return _end_decode(writer, False, batch_invariant)


def _add_decode_scalars(
    writer: AttentionWriter, sink: bool, descale_q: ScaleKind, descale_k: ScaleKind
) -> None:
    writer.add(softmax_scale="f32")
    writer.add_option(sink, "sink", attn_sink=_SINK)
    writer.add_scale("descale_q", descale_q)
    writer.add_scale("descale_k", descale_k)


def _end_decode(writer: AttentionWriter, causal: bool, batch_invariant: bool) -> Variant:
    return writer.attend(
        "softmax_scale",
        ["out", "lse"],
        sink="attn_sink",
        query_scale="descale_q",
        causal=causal,
        batch_invariant=batch_invariant,
    )


def ragged_decode(
    dtype: torch.dtype,
    cache: Format,
    d_v: int = 512,
    kv_scale: ScaleKind = None,
    *,
    batch_invariant: bool = False,
) -> Variant:
    """The program of mla_decode_ragged. A format's own scales take the place of `kv_scale`."""
    writer = AttentionWriter("ragged_decode", dtype, 3, cache, d_v, "d_v")
    writer.add_cache("kv", "?x1", cache)
    writer.add(qo_indptr=INTEGERS, kv_indptr=INTEGERS, sm_scale="f32")
    if cache.scales_apart:
        writer.add(kv_scale="tensor<?x1x?xi8>")
        writer.gather("kv", scales="kv_scale", offsets="kv_indptr")
    else:
        writer.add_scale("kv_scale", kv_scale)
        writer.gather("kv", tensor_scale="kv_scale", offsets="kv_indptr")
    return writer.attend(
        "sm_scale", ["out"], query_offsets="qo_indptr", causal=True, batch_invariant=batch_invariant
    )
