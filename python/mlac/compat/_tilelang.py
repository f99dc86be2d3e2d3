"""The entry points of SGLang's TileLang kernels for DeepSeek's sparse attention."""

from torch import Tensor

from mlac import variants
from mlac._workspace import Workspace
from mlac.compat._dispatch import check_int, get_attention_launcher, get_format, get_shape
from mlac.compat._flash_mla import flash_mla_with_kvcache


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
    cache = get_format("kv", kv, 3, get_shape("q", q, 3)[2], fnuz)
    launcher = get_attention_launcher(variants.sparse_attention, q, cache, check_int("d_v", d_v))
    arguments = (q, kv, indices, sm_scale)
    if isinstance(out, Tensor) and out.dim() == 4:
        launcher(arguments, (out.squeeze(0),), workspace)
        return out
    return launcher(arguments, (out,), workspace)[0].unsqueeze(0)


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
