#ifndef MLAC_DIALECT_MLA_VIEWOPS_TD
#define MLAC_DIALECT_MLA_VIEWOPS_TD

include "dialect/MLA/Dialect.td"

def MLA_GatherKVOp : MLA_Op<"gather_kv", [Pure]> {
  let summary = "Selects cache rows for each query";
  let description = [{
    ```text
    view[b, t, g][j] = cache[b, indices[b, t, g, j], g, :]
    ```

    | Operand | Shape |
    |---|---|
    | `cache` | `[requests?, keys, kv_heads, width]` |
    | `indices` | `[requests?, queries, kv_heads, slots]` |
    | `lengths` | `[requests?, queries]` |

    The request axis is optional. A cache without it is shared by all requests.

    Slot `j` is *valid* if `0 <= indices[..., j] < keys` and, given `lengths`,
    `j < lengths[b, t]`. The row of an invalid slot is never read. A repeated
    index counts twice. A key's *position* is its index.

    ```mlir
    func.func @select(%cache: tensor<?x1x576xbf16>, %indices: tensor<?x1x?xi32>,
                      %lengths: tensor<?xi32>) {
      %view = mla.gather_kv %cache[%indices] lengths(%lengths : tensor<?xi32>)
          : tensor<?x1x576xbf16>, tensor<?x1x?xi32> -> !mla.kv<576xbf16>
      return
    }
    ```
  }];
  let arguments = (ins RankedTensorOf<[BF16, F16]>:$cache,
                       RankedTensorOf<[I32]>:$indices,
                       Optional<RankedTensorOf<[I32]>>:$lengths);
  let results = (outs MLA_KVType:$view);
  let assemblyFormat = [{
    $cache `[` $indices `]` (`lengths` `(` $lengths^ `:` type($lengths) `)`)?
    attr-dict `:` type($cache) `,` type($indices) `->` qualified(type($view))
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    bool hasRequestAxis() { return getIndices().getType().getRank() == 4; }
    bool hasCachePerRequest() { return getCache().getType().getRank() == 4; }

    Axis getRequestAxis() { return {getIndices(), "indices", 0}; }
    Axis getKeyAxis() { return Axis::fromEnd(getCache(), "cache", 3); }
    Axis getQueryAxis() { return Axis::fromEnd(getIndices(), "indices", 3); }
    Axis getKVHeadAxis() { return Axis::fromEnd(getIndices(), "indices", 2); }
    Axis getSlotAxis() { return Axis::fromEnd(getIndices(), "indices", 1); }

    /// The operand axes that must be of one size.
    ::llvm::SmallVector<AxisMatch> getAxisMatches();
  }];
}

#endif // MLAC_DIALECT_MLA_VIEWOPS_TD
