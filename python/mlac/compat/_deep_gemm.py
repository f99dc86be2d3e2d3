"""DeepGEMM's token scores: k_scale * the sum over heads of weights * relu(q . k)."""

from torch import Tensor

from mlac import _format_table, _formats
from mlac._entry import Array, Int, Out, Rows, entry
from mlac._indexing import spell_scores, weigh
from mlac._kernel import Kernel
from mlac._operand import Operand
from mlac._view import Keys
from mlac._workspace import Workspace
from mlac.compat._shapes import check_shape, get_shape
from mlac.errors import ArgumentError


def fp8_mqa_logits(
    q: Tensor,
    kv: tuple[Tensor, Tensor],
    weights: Tensor,
    cu_seq_len_k_start: Tensor,
    cu_seq_len_k_end: Tensor,
    clean_logits: bool = True,
    max_seqlen_k: int = 0,
    *,
    fnuz: bool = False,
    out: Tensor | None = None,
    workspace: Workspace = None,
) -> Tensor:
    """Scores each query's own range of the keys.

    Args:
        q: [queries, heads, width].
        kv: The keys, [keys, width] of e4m3, and their scales, [keys] of f32.
        weights: [queries, heads], f32.
        cu_seq_len_k_start, cu_seq_len_k_end: [queries], int32. Each query's range.
        clean_logits: Whether scores outside the range are -inf, and not unspecified.
        max_seqlen_k: If not 0, the number of columns, of which the first is the range's start.

    Returns:
        [queries, keys or max_seqlen_k], f32.
    """
    if not isinstance(kv, tuple | list) or len(kv) != 2:
        raise ArgumentError(f"'kv' must be a pair of keys and scales, found {type(kv).__name__}")
    k, k_scale = kv
    columns = max_seqlen_k or get_shape("k", k, 2)[0]
    return _deep_gemm_ranges(
        q,
        k,
        k_scale,
        weights,
        cu_seq_len_k_start,
        cu_seq_len_k_end,
        columns,
        max_seqlen_k != 0,
        clean_logits,
        fnuz,
        out,
        workspace,
    )[0]


@entry
def _deep_gemm_ranges(
    q: Rows,
    k: Rows,
    k_scale: Array,
    weights: Array,
    cu_seq_len_k_start: Array,
    cu_seq_len_k_end: Array,
    max_seqlen_k: Int,
    relative: bool,
    clean: bool,
    fnuz: bool,
    out: Out,
) -> Kernel:
    q.get_rank(3)
    keys = Keys(k.insert_axis(2, 1), scales=k_scale.arrange(1, 0, None, None), fnuz=fnuz)
    kernel = spell_scaled_keys(q, keys, weights, max_seqlen_k, out)
    for operand in (weights, cu_seq_len_k_start, cu_seq_len_k_end):
        operand.get_rank(1 + (operand is weights))
    kernel.set(relative=relative, clean=clean)
    kernel.offer(starts=cu_seq_len_k_start, ends=cu_seq_len_k_end)
    return kernel


def spell_scaled_keys(
    q: Operand, keys: Keys, weights: Operand, columns: Operand, out: Operand
) -> Kernel:
    """For FP8 keys with an f32 scale each, apart."""
    keys.scales.get_rank(3, 4)
    if keys.cache.width != q.width:
        raise keys.cache.refuse(f"be {q.width} wide, as 'q' is", keys.cache.width)
    if keys.cache.dtype in _formats.HALVES:
        raise keys.cache.refuse("have type e4m3 or bytes", keys.cache.dtype)
    kernel = spell_scores(q, keys, columns)
    weigh(kernel, q, weights, columns, out)
    return kernel


def get_paged_mqa_logits_metadata(
    context_lens: Tensor, block_kv: int, num_sms: int, indices: Tensor | None = None
) -> Tensor:
    """Zeros of DeepGEMM's shape. Each call shares out its own work, so nothing can go stale."""
    return context_lens.new_zeros(num_sms + 1, 2)


def fp8_paged_mqa_logits(
    q: Tensor,
    kv_cache: Tensor,
    weights: Tensor,
    context_lens: Tensor,
    block_table: Tensor,
    schedule_meta: object,
    max_context_len: int,
    clean_logits: bool = False,
    *,
    fnuz: bool = False,
    out: Tensor | None = None,
    workspace: Workspace = None,
) -> Tensor:
    """Scores each request's pages of keys.

    Args:
        q: [requests, queries, heads, width].
        kv_cache: [pages, page_size, 1, row], in the indexer's FP8 or MXFP4 format.
        weights: [requests * queries, heads], f32.
        context_lens: int32. The keys that each query sees, as [requests, queries]; or as
            [requests], those that the last one sees, with one fewer for each before it.
        block_table: [requests, pages], int32.
        schedule_meta: Ignored.
        max_context_len: The number of columns.
        clean_logits: Whether scores of keys not seen are -inf, and not unspecified.

    Returns:
        [requests * queries, max_context_len], f32.
    """
    return score_pages(
        q,
        kv_cache,
        weights,
        context_lens,
        block_table,
        max_context_len,
        clean_logits,
        bool(fnuz),
        out,
        workspace,
    )


def score_pages(
    q: Tensor,
    kv_cache: Tensor,
    weights: Tensor,
    context_lens: Tensor,
    block_table: Tensor,
    max_context_len: int,
    clean_logits: bool,
    fnuz: bool | None,
    out: Tensor | None,
    workspace: Workspace,
) -> Tensor:
    """With `fnuz=None`, bytes hold the FP8 of the chip that they are on."""
    requests, queries, heads, _ = get_shape("q", q, 4)
    check_shape("weights", weights, requests * queries, heads)
    by_request = None
    if out is not None:
        check_shape("out", out, requests * queries, max_context_len)
        by_request = out.view(requests, queries, max_context_len)
    [scores] = _deep_gemm_pages(
        q,
        kv_cache,
        weights.view(requests, queries, heads),
        context_lens,
        block_table,
        max_context_len,
        clean_logits,
        fnuz,
        by_request,
        workspace,
    )
    return scores.flatten(0, 1) if out is None else out


@entry
def _deep_gemm_pages(
    q: Rows,
    kv_cache: Rows,
    weights: Array,
    context_lens: Array,
    block_table: Array,
    max_context_len: Int,
    clean: bool,
    fnuz: bool | None,
    out: Out,
) -> Kernel:
    kv_cache.get_rank(4)
    block_table.get_rank(2)
    width = _formats.check_width(q, q.width)
    fp8 = _format_table.get_row_bytes("indexer_fp8", width)
    mxfp4 = _format_table.get_row_bytes("indexer_mxfp4", width)
    if kv_cache.width not in (fp8, mxfp4):
        raise kv_cache.refuse(
            f"have rows of {fp8} or {mxfp4} bytes, as 'q' is {width} wide", kv_cache.width
        )
    format = _formats.assume(kv_cache, width, _formats.is_on_gfx942(q) if fnuz is None else fnuz)
    keys = Keys(kv_cache, table=block_table, fnuz=bool(fnuz), format=format)
    kernel = spell_scores(q, keys, max_context_len)
    weigh(kernel, q, weights, max_context_len, out)
    by_query = context_lens.get_rank(1, 2) == 2
    kernel.offer(**{"ends" if by_query else "lengths": context_lens})
    kernel.set(clean=clean, causal=not by_query)
    return kernel
