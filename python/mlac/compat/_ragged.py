"""Decode over a cache that holds each request's rows in one stretch."""

from torch import Tensor

from mlac import _formats
from mlac._attention import spell_attention
from mlac._entry import Array, ArrayOrFloat, Float, Out, Rows, entry
from mlac._kernel import Kernel
from mlac._view import Keys
from mlac._workspace import Workspace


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
    format: str | None = None,
    lossy: str | None = None,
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
        format: As in a View, such as "nvfp4" for scales that are typed as bytes.
        lossy: As for mlac.attention.

    Returns:
        [queries, heads, d_v]. A query with nothing to attend to gets 0.
    """
    return _ragged_decode(
        q, kv, qo_indptr, kv_indptr, sm_scale, kv_scale, d_v, fnuz, format, lossy, out, workspace
    )[0]


@entry
def _ragged_decode(
    q: Rows,
    kv: Rows,
    qo_indptr: Array,
    kv_indptr: Array,
    sm_scale: Float,
    kv_scale: ArrayOrFloat,
    d_v: int,
    fnuz: bool,
    format: str | None,
    lossy: str | None,
    out: Out,
) -> Kernel:
    for operand, rank in ((q, 3), (kv, 3), (qo_indptr, 1), (kv_indptr, 1)):
        operand.get_rank(rank)
    keys, width = Keys(kv, offsets=kv_indptr, fnuz=fnuz), _formats.check_width(q, q.width)
    if 2 * kv.width == width and kv.tensor.itemsize == 1:
        keys = keys._replace(scales=kv_scale.insert_axis(2, 1))
        format = _formats.assume(kv, width, fnuz, keys.scales) if format is None else format
    else:
        keys = keys._replace(tensor_scale=kv_scale)
    keys = keys._replace(format=_formats.choose(kv, keys.scales, width, fnuz, format))
    kernel = spell_attention(q, keys, sm_scale, d_v, out, lossy=lossy)
    kernel.set(causal=True, one_head=True)
    kernel.offer(query_offsets=qo_indptr)
    return kernel
