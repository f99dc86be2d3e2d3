// Views: which rows of which caches a query attends to.

#ifndef MLAC_DIALECT_MLA_VIEWOPS_TD
#define MLAC_DIALECT_MLA_VIEWOPS_TD

include "dialect/MLA/Format.td"
include "mlir/Interfaces/InferTypeOpInterface.td"

def MLA_GatherKVOp : MLA_Op<"gather_kv", [AttrSizedOperandSegments, Pure]> {
  let summary = "Selects cache rows for each query";
  let description = [{
    For request `b`, query `t`, KV head `g` and each `j` below the length:

    ```text
    position         = indices[b, t, g, j], or j;
                       with block(B), indices[b, t, g, j / B] * B + j % B
    slot             = position, offsets[b] + position,
                       or table[b, position / P] * P + position % P
    view[b, t, g][j] = tensor_scale * decode(cache[b, slot, g, :])
    ```

    | Operand | Shape |
    |---|---|
    | `cache` | `[requests?, keys, kv_heads, width]`; if `paged`, `[pages, P, kv_heads, width]` |
    | `scales` | as `cache`, for a format that keeps scales apart |
    | `values` | as `cache`, but `d_v` wide |
    | `value_scales` | as `scales`, for the `value_format` |
    | `indices` | `[requests?, queries, kv_heads, slots]` |
    | `table` | `[requests, pages]`; with `offsets`, `[pages]` |
    | `offsets` | `[requests + 1]` |
    | `lengths` | `[requests]`; with `indices`, also `[requests?, queries]` |

    A cache without a request axis is shared by all requests. A paged one numbers
    its slots page by page, and any other has pages of one row. With a `format`,
    `cache` holds bytes. `values` gives each slot a value of its own, which
    `tensor_scale` multiplies too. They have the type of `cache`, so bytes need a
    `value_format`.

    `offsets` gives each request its own stretch of the cache or, given one, of
    the `table`. A request's *capacity* is the positions that its stretch, its
    table or else the cache has room for. The length is `slots`, or without
    `indices` the capacity, but at most `lengths`; with `block`, it is B times
    that. `cumulative` lengths are `[requests + 1]`, and count by their differences.

    An entry is *valid* if its position is from 0 to below the capacity and its
    page is in the cache. The row of an invalid one is never read. A repeated
    index counts twice.

    ```mlir
    func.func @select(%cache: tensor<?x1x576xbf16>, %indices: tensor<?x1x?xi32>,
                      %pages: tensor<?x?x1x576xf8E4M3FN>, %factor: f32,
                      %table: tensor<?x?xi32>, %lengths: tensor<?xi32>) {
      %sparse = mla.gather_kv %cache[%indices] lengths(%lengths : tensor<?xi32>)
          : tensor<?x1x576xbf16>, tensor<?x1x?xi32> -> !mla.kv<576xbf16>
      %dense = mla.gather_kv %pages paged tensor_scale(%factor : f32)
          table(%table : tensor<?x?xi32>) lengths(%lengths : tensor<?xi32>)
          : tensor<?x?x1x576xf8E4M3FN> -> !mla.kv<576xbf16>
      return
    }
    ```
  }];
  let arguments = (ins
    RankedTensorOf<[BF16, F16, F8E4M3FN, F8E4M3FNUZ, I8]>:$cache,
    Optional<MLA_Integers>:$indices,
    Optional<MLA_Integers>:$lengths,
    Optional<MLA_Integers>:$table,
    Optional<MLA_IntegerVector>:$offsets,
    Optional<RankedTensorOf<[I8, F32]>>:$scales,
    Optional<MLA_TensorScale>:$tensor_scale,
    Optional<RankedTensorOf<[BF16, F16, F8E4M3FN, F8E4M3FNUZ, I8]>>:$values,
    Optional<RankedTensorOf<[I8, F32]>>:$value_scales,
    UnitAttr:$paged,
    UnitAttr:$cumulative,
    OptionalAttr<ConfinedAttr<I32Attr, [IntPositive, IntMaxValue<65536>]>>:$block,
    OptionalAttr<MLA_FormatAttr>:$format,
    OptionalAttr<MLA_FormatAttr>:$value_format);
  let results = (outs MLA_KVType:$view);
  // For a view whose values, if it has any, need no format.
  let builders = [OpBuilder<(ins "::mlir::Type":$view, "::mlir::Value":$cache,
      "::mlir::Value":$indices, "::mlir::Value":$lengths, "::mlir::Value":$table,
      "::mlir::Value":$offsets, "::mlir::Value":$scales, "::mlir::Value":$tensorScale,
      "::mlir::Value":$values, "bool":$paged, "bool":$cumulative, "::mlir::IntegerAttr":$block,
      "FormatAttr":$format), [{
    build($_builder, $_state, view, cache, indices, lengths, table, offsets, scales, tensorScale,
          values, /*value_scales=*/nullptr, paged, cumulative, block, format, /*value_format=*/nullptr);
  }]>];
  let assemblyFormat = [{
    $cache (`[` $indices^ `]`)?
    oilist(`paged` $paged
         | `block` `(` $block `)`
         | `values` `(` $values `:` type($values) `)`
         | `format` `(` qualified($format) `)`
         | `scales` `(` $scales `:` type($scales) `)`
         | `value_format` `(` qualified($value_format) `)`
         | `value_scales` `(` $value_scales `:` type($value_scales) `)`
         | `tensor_scale` `(` $tensor_scale `:` type($tensor_scale) `)`
         | `table` `(` $table `:` type($table) `)`
         | `offsets` `(` $offsets `:` type($offsets) `)`
         | `lengths` `(` $lengths `:` type($lengths) `)`
         | `cumulative` $cumulative)
    attr-dict `:` type($cache) (`,` type($indices)^)? `->` qualified(type($view))
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    Cache getStorage() { return {getCache(), getScales(), getFormatAttr(), getPaged()}; }
    Cache getValueStorage() {
      return {getValues(), getValueScales(), getValueFormatAttr(), getPaged(), "values", "value_scales"};
    }
    /// 0 without `values`.
    int64_t getValueWidth();
    /// The entries that one index stands for.
    int64_t getBlockSize() { return getBlock().value_or(1); }
    /// Whether the rows can be used as they are stored.
    bool isPlain() { return getCache().getType().getElementType() == getType().getElementType(); }
    /// Whether `indices` has a request axis.
    bool hasRequestAxis() { return getIndices() && getIndices().getType().getRank() == 4; }
    bool hasLengthPerQuery() {
      return getLengths() && getIndices() &&
             getLengths().getType().getRank() == 1 + hasRequestAxis();
    }

    Axis getKVHeadAxis() { return getStorage().getKVHeadAxis(); }
    /// Of `indices`.
    Axis getQueryAxis() { return Axis::fromEnd(getIndices(), "indices", 3); }
    Axis getSlotAxis() { return Axis::fromEnd(getIndices(), "indices", 1); }
    /// All the operand axes that count requests.
    ::llvm::SmallVector<Axis> getRequestAxes();

    /// The operand axes that must be of one size.
    ::llvm::SmallVector<AxisMatch> getAxisMatches();
  }];
}

def MLA_ConcatKVOp : MLA_Op<"concat_kv", [Pure, SameOperandsAndResultType]> {
  let summary = "Puts several views under one softmax";
  let description = [{
    ```text
    view[b, t, g] = parts[0][b, t, g], then parts[1][b, t, g], ...
    ```

    Each part has its own cache, format, page size and lengths, and a key keeps
    the position that it has in its part. Either all parts have `indices`, or none.

    ```mlir
    func.func @both(%window: !mla.kv<512xbf16>, %compressed: !mla.kv<512xbf16>) {
      %view = mla.concat_kv %window, %compressed : !mla.kv<512xbf16>
      return
    }
    ```
  }];
  let arguments = (ins Variadic<MLA_KVType>:$parts);
  let results = (outs MLA_KVType:$view);
  let assemblyFormat = "$parts attr-dict `:` qualified(type($view))";
  let hasVerifier = 1;
}

def MLA_SplitKOp : MLA_Op<"split_k", [Pure, SameOperandsAndResultType]> {
  let summary = "Lets a view's rows be attended in parts";
  let description = [{
    ```text
    whole[b, t, g] = parts[0][b, t, g], then parts[1][b, t, g], ...
    ```

    Attention to the result gives each part's results, along a new first axis,
    for `mla.combine` to merge. An `mla.online_reduce` merges the parts itself.
    How many parts there are and where they begin is decided on the device, in
    each call, so as to balance its processors.

    ```mlir
    func.func @decode(%q: tensor<?x?x576xbf16>, %view: !mla.kv<576xbf16>, %scale: f32) {
      %parts = mla.split_k %view : !mla.kv<576xbf16>
      %outs, %lses = mla.attention %q, %parts scale(%scale)
          : tensor<?x?x576xbf16>, !mla.kv<576xbf16> -> tensor<?x?x?x512xf32>, tensor<?x?x?xf32>
      %out, %lse = mla.combine %outs, %lses
          : tensor<?x?x?x512xf32>, tensor<?x?x?xf32> -> tensor<?x?x512xbf16>, tensor<?x?xf32>
      return
    }
    ```
  }];
  let arguments = (ins MLA_KVType:$whole);
  let results = (outs MLA_KVType:$parts);
  let assemblyFormat = "$whole attr-dict `:` qualified(type($whole))";
  let hasVerifier = 1;
}

#endif // MLAC_DIALECT_MLA_VIEWOPS_TD
