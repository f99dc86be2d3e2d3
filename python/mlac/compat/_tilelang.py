"""The entry points of SGLang's TileLang kernels for DeepSeek's sparse attention."""

from torch import Tensor

from mlac._attention import spell_attention
from mlac._entry import Array, Float, Out, Rows, entry
from mlac._kernel import Kernel
from mlac._view import Keys
from mlac._workspace import Workspace
from mlac.compat._flash_mla import flash_mla_with_kvcache
from mlac.compat._shapes import get_shape


def tilelang_sparse_fwd(
    q: Tensor,
    kv: Tensor,
    indices: Tensor,
    sm_scale: float,
    d_v: int = 512,
    *,
    fnuz: bool = False,
    out: Tensor | None = None,
    workspace: Workspace = None,
) -> Tensor:
    """As flash_mla_sparse_fwd, but `q` and `kv` may be e4m3.

    Returns:
        The output alone, as [1, queries, heads, d_v]. `out` may lack the first axis.
    """
    if isinstance(out, Tensor) and out.dim() == 3:
        out = out.unsqueeze(0)
    return _tilelang_sparse(q, kv, indices, sm_scale, d_v, fnuz, out, workspace)[0]


@entry
def _tilelang_sparse(
    q: Rows, kv: Rows, indices: Array, sm_scale: Float, d_v: int, fnuz: bool, out: Out
) -> Kernel:
    for operand in (q, kv, indices):
        operand.get_rank(3)
    return spell_attention(q, Keys(kv, indices, fnuz=fnuz), sm_scale, d_v, out.arrange(4, 1, 2, 3))


def dpsk_v4_fp8_attention_fwd(
    q: Tensor,
    k_cache: Tensor,
    block_table: Tensor | None,
    cache_seqlens: Tensor | None,
    head_dim_v: int,
    tile_scheduler_metadata: object,
    num_splits: object = None,
    softmax_scale: float | None = None,
    causal: bool = False,
    is_fp8_kvcache: bool = False,
    indices: Tensor | None = None,
    attn_sink: Tensor | None = None,
    extra_k_cache: Tensor | None = None,
    extra_indices_in_kvcache: Tensor | None = None,
    topk_length: Tensor | None = None,
    extra_topk_length: Tensor | None = None,
    *,
    fnuz: bool = False,
    extra_fnuz: bool | None = None,
    out: Tensor | None = None,
    workspace: Workspace = None,
) -> tuple[Tensor, Tensor]:
    """As flash_mla_with_kvcache, but it needs `indices` and ignores `causal`.

    Returns:
        out [requests, queries, heads, head_dim_v] and lse [requests, queries, heads].
    """
    get_shape("indices", indices, 3)
    out, lse = flash_mla_with_kvcache(
        q,
        k_cache,
        None,
        None,
        head_dim_v,
        None,
        softmax_scale=softmax_scale,
        indices=indices,
        attn_sink=attn_sink,
        extra_k_cache=extra_k_cache,
        extra_indices_in_kvcache=extra_indices_in_kvcache,
        topk_length=topk_length,
        extra_topk_length=extra_topk_length,
        fnuz=fnuz,
        extra_fnuz=extra_fnuz,
        out=out,
        workspace=workspace,
    )
    return out, lse.mT
