"""Quantising, scoring and choosing. `dtype` is that of the first argument."""

import torch

from mlac import formats
from mlac.errors import ArgumentError
from mlac.formats import ELEMENTS, FLOATS, Format
from mlac.variants._writer import INTEGERS, Variant, Writer, check_width

PAGE_SIZE = 128
"""Of the keys of block scores, and of a block."""

_TABLE = "tensor<?x?xi32>"
_FP4 = {"mxfp4": (formats.mxfp4, 32), "nvfp4": (formats.nvfp4, 16)}


def ranged_scores(
    dtype: torch.dtype, keys: Format, clean: bool = True, relative: bool = False
) -> Variant:
    """The program of fp8_mqa_logits."""
    writer = _start("ranged_scores", dtype, "?x?", keys)
    writer.add(k=keys.get_type("?x1"), k_scale="tensor<?x1x1xf32>", weights="tensor<?x?xf32>")
    writer.add(cu_seq_len_k_start=INTEGERS, cu_seq_len_k_end=INTEGERS)
    view = writer.write_view("k", keys, _get_element(dtype), scales="k_scale")
    words = writer.write_clauses(starts="cu_seq_len_k_start", ends="cu_seq_len_k_end")
    words += writer.write_flags(clean=clean, relative=relative)
    if relative:
        writer.add(max_seqlen_k="i32")
        words.append("columns(%max_seqlen_k)")
    return _end(writer, view, "?", words)


def paged_scores(
    dtype: torch.dtype, keys: Format, clean: bool = False, by_query: bool = False
) -> Variant:
    """The program of fp8_paged_mqa_logits. With `by_query`, each query has its own length."""
    writer = _start("paged_scores", dtype, "?x?x?", keys)
    writer.add(kv_cache=keys.get_type("?x?x1"), weights="tensor<?x?x?xf32>")
    writer.add(context_lens=_TABLE if by_query else INTEGERS)
    writer.add(block_table=_TABLE, max_context_len="i32")
    limits = {} if by_query else {"lengths": "context_lens"}
    view = writer.write_view(
        "kv_cache", keys, _get_element(dtype), None, ["paged"], table="block_table", **limits
    )
    words = writer.write_clauses(ends="context_lens") if by_query else []
    words += writer.write_flags(causal=not by_query, clean=clean)
    return _end(writer, view, "?x?", [*words, "columns(%max_context_len)"])


def batched_scores(dtype: torch.dtype, keys: Format) -> Variant:
    """The program of fp8_index."""
    writer = _start("batched_scores", dtype, "?x?x?", keys)
    writer.add(q_s="tensor<?x?x?xf32>", k=keys.get_type("?x?x1"), k_s="tensor<?x?x1x1xf32>")
    view = writer.write_view("k", keys, _get_element(dtype), scales="k_s")
    return _end(writer, view, "?x?", [], weights="q_s")


def _get_element(dtype: torch.dtype) -> str:
    return "f16" if dtype == torch.float16 else "bf16"


def _start(family: str, dtype: torch.dtype, axes: str, keys: Format) -> Writer:
    if dtype not in ELEMENTS:
        raise ArgumentError(f"'q' must have type e4m3, bf16 or f16, found {dtype}")
    check_width("the width of 'q'", keys.width)
    writer = Writer(family, ELEMENTS[dtype].lower(), keys.name)
    writer.add(q=f"tensor<{axes}x{keys.width}x{ELEMENTS[dtype]}>")
    return writer


def _end(
    writer: Writer, view: str, queries: str, words: list[str], weights: str = "weights"
) -> Variant:
    words = [f"%q, %{view}", *writer.write_clauses(weights=weights), *words]
    writer.write_op({"scores": f"tensor<{queries}x1x?xf32>"}, "index_scores", words, ["q", view])
    return writer.finish("scores")


def block_scores(
    fp4_format: str,
    width: int = 128,
    interleaved: bool = True,
    causal: bool = False,
    offset: bool = False,
) -> Variant:
    """The program of fp4_indexer_block_scores."""
    groups = count_scales(fp4_format, width)
    get_format = _FP4[fp4_format][0]
    queries, keys = get_format(width), get_format(width, interleaved)
    writer = Writer("block_scores", keys.name)
    writer.add(q_fp4=queries.get_type("?x?"), k_fp4=keys.get_type(f"?x{PAGE_SIZE}x?"))
    q_scale, plain = "q_scale", f"tensor<?x?x{groups}xi8>"
    if interleaved:
        writer.add(q_scale=_get_interleaved(groups), k_scale=_get_interleaved(groups), tokens="i32")
        q_scale = "plain_q_scale"
        writer.write_op(
            {q_scale: plain}, "reorder_scales", ["%q_scale tokens(%tokens)"], ["q_scale"]
        )
    else:
        writer.add(q_scale=plain, k_scale=f"tensor<?x{PAGE_SIZE}x?x{groups}xi8>")
    writer.add(cu_seqlens_q=INTEGERS, cu_seqlens_k=INTEGERS, cu_page_offsets=INTEGERS)
    writer.add(kv_indices=INTEGERS, blocks="i32")
    writer.add_option(offset, "offset", qo_offset=INTEGERS)
    view = writer.write_view(
        "k_fp4",
        keys,
        "bf16",
        None,
        ["paged", "cumulative"],
        scales="k_scale",
        table="kv_indices",
        offsets="cu_page_offsets",
        lengths="cu_seqlens_k",
    )
    words = [
        f"%q_fp4, %{view} block({PAGE_SIZE}) columns(%blocks) clean",
        f"query_format({queries.attribute})",
        *writer.write_clauses(
            query_scales=q_scale, query_offsets="cu_seqlens_q", offset="qo_offset"
        ),
        *writer.write_flags(causal=causal),
    ]
    writer.write_op({"scores": "tensor<?x?x?xf32>"}, "index_scores", words, ["q_fp4", view])
    return writer.finish("scores")


def interleave_scales(groups: int) -> Variant:
    """The program of fp4_indexer_reorder_scales, for rows of `groups` scales."""
    writer = Writer("interleave_scales", f"{groups:d}")
    writer.add(q_scale=f"tensor<?x?x{groups}xi8>", k_scale=f"tensor<?x{PAGE_SIZE}x?x{groups}xi8>")
    for name in ("q_scale", "k_scale"):
        result = {f"{name}_interleaved": _get_interleaved(groups)}
        writer.write_op(result, "reorder_scales", [f"%{name}"], [name])
    return writer.finish("q_scale_interleaved", "k_scale_interleaved")


def count_scales(fp4_format: str, width: int) -> int:
    """Of one row."""
    if fp4_format not in _FP4:
        raise ArgumentError(f"'fp4_format' must be 'mxfp4' or 'nvfp4', found {fp4_format!r}")
    check_width("the width of 'q_fp4'", width)
    return width // _FP4[fp4_format][1]


def count_interleaved_bytes(groups: int) -> int:
    """Of one page and head, whose rows' scales are padded to a multiple of 4."""
    return PAGE_SIZE * (groups + -groups % 4)


def _get_interleaved(groups: int) -> str:
    return f"tensor<?x1x?x{count_interleaved_bytes(groups)}xi8>"


def topk(dtype: torch.dtype, starts: bool = False) -> Variant:
    """The program of fast_topk_v2."""
    if dtype not in FLOATS:
        raise ArgumentError(f"'score' must have type f32, bf16 or f16, found {dtype}")
    writer = Writer("topk", FLOATS[dtype])
    writer.add(score=f"tensor<?x?x{FLOATS[dtype]}>", lengths=INTEGERS, topk="i32")
    writer.add_option(starts, "starts", row_starts=INTEGERS)
    words = ["%score k(%topk)", *writer.write_clauses(lengths="lengths", starts="row_starts")]
    writer.write_op({"indices": _TABLE}, "topk", words, ["score"])
    return writer.finish("indices")


def quantize(dtype: torch.dtype, stored: Format, scales: int) -> Variant:
    """The program of act_quant, for rows with `scales` f32 scales apart."""
    if dtype not in FLOATS:
        raise ArgumentError(f"'x' must have type bf16, f16 or f32, found {dtype}")
    writer = Writer("quantize", FLOATS[dtype], stored.name)
    writer.add(x=f"tensor<?x?x{stored.width}x{FLOATS[dtype]}>")
    results = {"codes": stored.get_type("?x?"), "scales": f"tensor<?x?x{scales}xf32>"}
    writer.write_op(results, "quantize", [f"%x format({stored.attribute})"], ["x"])
    return writer.finish(*results)
