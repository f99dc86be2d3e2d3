"""A small, valid call of each public function, for the tests that go through all of them."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils import _pytree as pytree

import mlac
from layouts import FN
from mlac import View, compat

PAGE = 16
PROGRAM = """
!rows = tensor<?x?x64xbf16>
func.func @attend(%q: !rows, %kv: !rows, %scale: f32) -> (!rows, tensor<?x?xf32>) {
  %view = mla.gather_kv %kv : !rows -> !mla.kv<64xbf16>
  %out, %lse = mla.attention %q, %view scale(%scale)
      : !rows, !mla.kv<64xbf16> -> !rows, tensor<?x?xf32>
  return %out, %lse : !rows, tensor<?x?xf32>
}
func.func @append(%rows: !rows, %cache: memref<?x?x64xbf16>, %slots: tensor<?xi32>) {
  mla.store_kv %rows to %cache[%slots] : !rows, memref<?x?x64xbf16>, tensor<?xi32>
  return
}
func.func @best(%scores: tensor<?x?xf32>, %k: i32) -> tensor<?x?xi32> {
  %chosen = mla.topk %scores k(%k) : tensor<?x?xf32> -> tensor<?x?xi32>
  return %chosen : tensor<?x?xi32>
}
"""


def normal(*shape: int, dtype: torch.dtype = torch.bfloat16) -> Tensor:
    return torch.randn(shape).to(dtype)


def positive(*shape: int) -> Tensor:
    return torch.rand(shape) + 0.5


def ints(*values: Any) -> Tensor:
    return torch.tensor(values, dtype=torch.int32)


def below(limit: int, *shape: int, dtype: torch.dtype = torch.int32) -> Tensor:
    return torch.randint(limit, shape, dtype=dtype)


def codes(*shape: int) -> Tensor:
    """Bytes that are small and finite as FP8, as FP4, and as any part of a wider float."""
    return below(16, *shape, dtype=torch.uint8) + 48


def exponents(*shape: int) -> Tensor:
    return below(4, *shape, dtype=torch.uint8) + 122


@functools.cache
def get_program() -> mlac.Program:
    return mlac.compile(PROGRAM, "cpu")


class Call(NamedTuple):
    function: Callable[..., Any]
    arguments: dict[str, Any]
    """By name. A program's function takes those other than `out` and `workspace` in order."""

    def run(self) -> list[Tensor]:
        """Returns the results, or else the cache that is written."""
        keywords, positional = dict(self.arguments), []
        if isinstance(self.function, mlac.Function):
            positional = [keywords.pop(n) for n in self.arguments if n not in ("out", "workspace")]
        results = pytree.tree_leaves(self.function(*positional, **keywords))
        return [result for result in results if result is not None] or [self.arguments["cache"]]

    def takes(self, name: str) -> bool:
        return name in inspect.signature(self.function).parameters

    def get(self, name: str) -> Any:
        """A name such as "view.table" is a field's."""
        owner, _, field = name.partition(".")
        return getattr(self.arguments[owner], field) if field else self.arguments.get(owner)

    def change(self, changes: dict[str, Any]) -> "Call":
        arguments = dict(self.arguments)
        for name, value in changes.items():
            owner, _, field = name.partition(".")
            arguments[owner] = arguments[owner]._replace(**{field: value}) if field else value
        return Call(self.function, arguments)

    def map_tensors(self, function: Callable[[Tensor], Any]) -> "Call":
        return Call(self.function, pytree.tree_map_only(Tensor, function, self.arguments))

    def list_tensors(self) -> list[Tensor]:
        return [leaf for leaf in pytree.tree_leaves(self.arguments) if isinstance(leaf, Tensor)]

    def with_tensors(self, *tensors: Tensor) -> "Call":
        """In the places of `list_tensors`."""
        rest = iter(tensors)
        return self.map_tensors(lambda _: next(rest))


def _make_arguments() -> dict[str, dict[str, Any]]:
    table, lengths = ints([2, 0], [1, 3]), ints(30, 20)
    q, cache, indices = normal(2, 2, 4, 64), normal(4, PAGE, 1, 64), below(32, 2, 2, 8)
    index_q, index_cache = normal(2, 2, 4, 128, dtype=FN), codes(4, PAGE, 1, 132)
    pages = {"table": table, "lengths": lengths}
    scored = {"q": q, "view": View(cache, **pages)}
    sparse = {
        "q": q[0],
        "kv": cache[0],
        "indices": below(PAGE, 2, 1, 8),
        "sm_scale": 0.1,
        "d_v": 64,
    }
    flash = {"q": q, "k_cache": cache, "block_table": table, "cache_seqlens": lengths}
    flash |= {"head_dim_v": 64, "tile_scheduler_metadata": None}
    paged = index_q, index_cache, positive(4, 4), lengths, table, None, 32
    index_kv, ranges = (normal(20, 128, dtype=FN), positive(20)), (ints(0, 3), ints(9, 20))
    fp4_scales = {"q_scale": exponents(3, 2, 4), "k_scale": exponents(2, 1, 128, 4)}

    def name(function: Callable[..., Any], *values: Any) -> dict[str, Any]:
        return dict(zip(inspect.signature(function).parameters, values, strict=False))

    return {
        "attention": scored | {"scale": 0.1},
        "decode": {"q": q, "cache": cache, "scale": 0.1, **pages},
        "merge": {"outs": normal(2, 3, 4, 64), "lses": positive(2, 3, 4)},
        "token_scores": scored | {"weights": positive(2, 2, 4)},
        "select": scored | {"weights": positive(2, 2, 4), "k": 20},
        "block_scores": scored | {"block": PAGE},
        "topk": {"scores": positive(2, 40), "k": 8},
        "store": {"rows": normal(2, 64), "cache": cache, "slots": lengths},
        "gather": {"cache": cache, "slots": lengths},
        "quantize": {"rows": normal(2, 64), "format": "fp8_by_64"},
        "compat.flash_mla_sparse_fwd": sparse,
        "compat.tilelang_sparse_fwd": sparse,
        "compat.flash_mla_with_kvcache": flash,
        "compat.dpsk_v4_fp8_attention_fwd": flash | {"indices": indices},
        "compat.mla_decode_ragged": {"d_v": 64}
        | name(compat.mla_decode_ragged, q[0], cache[0], ints(0, 1, 2), ints(0, 9, 16), 0.1),
        "compat.fp8_mqa_logits": name(
            compat.fp8_mqa_logits, index_q[0], index_kv, positive(2, 4), *ranges
        ),
        "compat.fp8_fp4_mqa_logits": name(
            compat.fp8_fp4_mqa_logits, (index_q[0], None), index_kv, positive(2, 4), *ranges
        ),
        "compat.fp8_fp4_paged_mqa_logits": name(
            compat.fp8_fp4_paged_mqa_logits, (index_q, None), *paged[1:], True
        ),
        "compat.fp8_fp4_sparse_mqa_logits": name(
            compat.fp8_fp4_sparse_mqa_logits,
            (index_q[0], None),
            index_kv,
            positive(2, 4),
            compat.get_sparse_mqa_logits_metadata(*ranges, 20, below(5, 2, 8), FN, 4),
            8,
            4,
        ),
        "compat.fp8_fp4_paged_sparse_mqa_logits": name(
            compat.fp8_fp4_paged_sparse_mqa_logits,
            (index_q[:, :1], None),
            index_cache,
            positive(2, 4),
            compat.get_paged_sparse_mqa_logits_metadata(
                lengths, table, None, PAGE, below(8, 2, 8), FN, 4
            ),
            8,
            4,
        ),
        "compat.fp8_paged_mqa_logits": name(compat.fp8_paged_mqa_logits, *paged, True),
        "compat.tilelang_fp8_paged_mqa_logits": name(compat.tilelang_fp8_paged_mqa_logits, *paged),
        "compat.fp8_index": name(
            compat.fp8_index,
            index_q,
            positive(2, 2, 4),
            normal(2, 9, 128, dtype=FN),
            positive(2, 9),
        ),
        "compat.act_quant": {"x": normal(2, 128)},
        "compat.fast_topk_v2": {"score": positive(2, 40), "lengths": lengths, "topk": 8},
        "compat.fp4_indexer_reorder_scales": fp4_scales,
        "compat.fp4_indexer_block_scores": fp4_scales
        | {"q_fp4": codes(3, 2, 64), "k_fp4": codes(2, 1, 128, 64), "kv_indices": ints(1, 0)}
        | {"cu_seqlens_q": ints(0, 3), "cu_seqlens_k": ints(0, 130), "cu_page_offsets": ints(0, 2)}
        | {"max_seqlen_q": 3, "max_seqlen_k": 130, "fp4_format": "mxfp4", "scale_layout": "public"},
        "program.attend": {"q": q[0], "kv": cache[0], "scale": 0.1},
        "program.append": {"rows": normal(2, 1, 64), "cache": cache[0], "slots": ints(3, 1)},
        "program.best": {"scores": positive(2, 40), "k": 8},
    }


NAMES = list(_make_arguments())


def make_call(name: str, seed: int = 0) -> Call:
    torch.manual_seed(seed)
    owner, _, function = name.rpartition(".")
    module = get_program() if owner == "program" else getattr(mlac, owner, mlac)
    return Call(getattr(module, function), _make_arguments()[name]).map_tensors(torch.clone)
