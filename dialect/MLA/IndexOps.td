// Choosing the keys that each query will attend to.

#ifndef MLAC_DIALECT_MLA_INDEXOPS_TD
#define MLAC_DIALECT_MLA_INDEXOPS_TD

include "dialect/MLA/Reader.td"
include "dialect/MLA/ViewOps.td"

def MLA_IndexScoresOp : MLA_Op<"index_scores", [
    AttrSizedOperandSegments, RecursiveMemoryEffects, RecursivelySpeculatable,
    MLA_ReaderOp,
    DeclareOpInterfaceMethods<OpAsmOpInterface, ["getAsmResultNames"]>]> {
  let summary = "Scores each key, or each block of keys, for each query";
  let description = [{
    For one query, and the view's entry `j`, whose row is `k_j`:

    ```text
    with weights:  s[g, j] = sum_h weights[h] * relu(q_h . k_j), over the heads h of KV head g
    without:       s[h, j] = q_h . k_j
    with block(B): scores[., j] = max_i s[., i], over the visible i from j * B to below (j + 1) * B
    ```

    | Value | Shape |
    |---|---|
    | `query` | `[requests?, queries, heads, width]`; with a `query_format`, of bytes |
    | `query_scales` | as `query`, for a format that keeps scales apart |
    | `weights` | `[requests?, queries, heads]` |
    | `starts`, `ends`, `lengths` | `[requests?, queries]` |
    | `scores` | `[requests?, queries, groups, columns]`; the groups are the KV heads, or without weights the heads |

    `unit_weights` stands for weights that are all 1. Scores for each head take
    no `starts` or `ends`, and only a `block` that is a power of two up to 128.

    A `tensor_scale`, and an f32 scale that covers a whole row of a query or a
    key, multiply the `relu` instead of its argument. A key whose page is not in
    the cache scores -inf. Other elements are rounded as for `mla.attention`. A
    score is not finite if its query or a key of it holds NaN or an infinity.
    Scores of bf16 are rounded once, from f32.

    The view is one `mla.gather_kv` with no `values`. If it has `indices`, they are
    each query's *candidates*: a column is an entry of the view, and is -inf if that
    is invalid or hidden, or its position is outside `starts` to `ends`. Candidates
    need weights, and take no `block` or `relative`.

    **The score region** is that of `mla.attention`. It maps each product, with all
    its scales applied, and takes the place of the `relu`. A key scores -inf if the
    region yields that for any of the heads that are summed.

    A query's *range* is the positions from `starts` to below `ends` that are
    within the view's length, are visible, and have a column; or else all of its
    candidates that have one. Requests, `causal`,
    `offset`, `key_stride` and `typical_heads` are as for `mla.attention`. With
    `relative`, column 0 is the range's start. Columns outside the range are -inf
    with `clean`, or if an `mla.topk` may read them, and otherwise not written.
    `lengths` counts the columns up to the range's end, and is 0 if that is empty.

    There are as many columns as the type or `columns` says, or else as cover
    the view's capacity, or its candidates. Scores that only an `mla.topk` reads are computed for as
    many queries at a time as fit in `budget` bytes, and at least one.

    ```mlir
    func.func @tokens(%q: tensor<?x64x128xf8E4M3FN>, %weights: tensor<?x64xf32>,
                      %keys: !mla.kv<128xbf16>) {
      %scores, %lengths = mla.index_scores %q, %keys weights(%weights : tensor<?x64xf32>) causal
          : tensor<?x64x128xf8E4M3FN>, !mla.kv<128xbf16> -> tensor<?x1x?xf32>, tensor<?xi32>
      return
    }
    func.func @blocks(%q: tensor<?x4x128xbf16>, %keys: !mla.kv<128xbf16>) {
      %scores = mla.index_scores %q, %keys block(128) causal clean
          : tensor<?x4x128xbf16>, !mla.kv<128xbf16> -> tensor<?x4x?xf32>
      return
    }
    ```
  }];
  let arguments = (ins
    RankedTensorOf<[BF16, F16, F8E4M3FN, F8E4M3FNUZ, I8]>:$query,
    MLA_KVType:$view,
    Optional<RankedTensorOf<[F32, BF16, F16]>>:$weights,
    Optional<RankedTensorOf<[I8, F32]>>:$query_scales,
    Optional<MLA_Integers>:$starts,
    Optional<MLA_Integers>:$ends,
    Optional<AnyTypeOf<[I32, MLA_IntegerVector]>>:$offset,
    Optional<MLA_IntegerVector>:$query_offsets,
    Optional<I32>:$columns,
    OptionalAttr<ConfinedAttr<I32Attr, [IntPositive]>>:$block,
    OptionalAttr<MLA_FormatAttr>:$query_format,
    UnitAttr:$causal,
    DefaultValuedOptionalAttr<ConfinedAttr<I32Attr, [IntPositive]>, "1">:$key_stride,
    UnitAttr:$unit_weights,
    UnitAttr:$relative,
    UnitAttr:$clean,
    DefaultValuedOptionalAttr<ConfinedAttr<I64Attr, [IntPositive]>, "1 << 29">:$budget,
    OptionalAttr<ConfinedAttr<I32Attr, [IntPositive]>>:$typical_heads,
    OptionalAttr<AnyAttr>:$schedule);
  let results = (outs RankedTensorOf<[F32, BF16]>:$scores,
                      Optional<RankedTensorOf<[I32]>>:$lengths);
  let regions = (region MaxSizedRegion<1>:$score);
  let assemblyFormat = [{
    $query `,` $view
    oilist(`weights` `(` $weights `:` type($weights) `)`
         | `unit_weights` $unit_weights
         | `block` `(` $block `)`
         | `query_format` `(` qualified($query_format) `)`
         | `query_scales` `(` $query_scales `:` type($query_scales) `)`
         | `starts` `(` $starts `:` type($starts) `)`
         | `ends` `(` $ends `:` type($ends) `)`
         | `offset` `(` $offset `:` type($offset) `)`
         | `query_offsets` `(` $query_offsets `:` type($query_offsets) `)`
         | `columns` `(` $columns `)`
         | `causal` $causal
         | `key_stride` `(` $key_stride `)`
         | `relative` $relative
         | `clean` $clean
         | `budget` `(` $budget `)`
         | `typical_heads` `(` $typical_heads `)`
         | `schedule` `(` $schedule `)`)
    attr-dict `:` type($query) `,` qualified(type($view))
    `->` type($scores) (`,` type($lengths)^)? (`score` $score^)?
  }];
  let hasVerifier = 1;
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    /// The queries, as a cache with a row for each head.
    Cache getStorage() {
      return {getQuery(), getQueryScales(), getQueryFormatAttr(), false, "query", "query_scales"};
    }
    bool sumsHeads() { return getWeights() || getUnitWeights(); }
    Computation getComputation();
    ::llvm::SmallVector<AxisMatch> getAxisMatches();
  }];
}

def MLA_TopKOp : MLA_Op<"topk", [
    AttrSizedOperandSegments, Pure,
    DeclareOpInterfaceMethods<OpAsmOpInterface, ["getAsmResultNames"]>]> {
  let summary = "Finds the largest scores of each row";
  let description = [{
    ```text
    window  = scores[start : start + length], clamped to the row
    visible = the positions i of the window whose score is not -inf
    chosen  = the k visible positions with the largest scores, or all of them, ascending
    indices = each i, or table[i / page_size] * page_size + i % page_size; then -1
    ```

    | Value | Shape |
    |---|---|
    | `scores` | `[rows..., columns]`, with one to three axes of rows |
    | `lengths`, `starts` | the first one or more axes of the rows |
    | `table` | likewise, then `pages` |
    | `indices` | `[rows..., k]` |

    Ties go to the lower position, zeros of either sign tie, and NaN ranks below
    all else. `first(n)` ranks above all else what is visible of the n positions
    from the first visible one on, and `last(n)` does so from the last one back.
    With `keep_hidden`, the whole window is visible, and -inf is a score like any
    other. A position whose page is negative, or is past the table, gives -1.
    `k` is at most 4096, and is an operand unless the type has it.

    `slots` needs an op's scores for each key. It gives each chosen key's slot in
    the cache that was scored, through that view's `indices`, `table` and `offsets`.

    `tail` needs an op's `causal` scores for each key, with a `key_stride`. It adds a
    column to `indices`. After the chosen keys comes the one that the query's
    position leaves incomplete, `(position + 1) / key_stride`, unless that division
    is exact or the key is before the scores' `starts`. It has no score, so no length
    or `ends` hides it.

    ```mlir
    func.func @choose(%scores: tensor<?x4x?xf32>, %lengths: tensor<?xi32>, %k: i32) {
      %blocks = mla.topk %scores lengths(%lengths : tensor<?xi32>) last(1)
          : tensor<?x4x?xf32> -> tensor<?x4x16xi32>
      %any = mla.topk %scores k(%k) : tensor<?x4x?xf32> -> tensor<?x4x?xi32>
      return
    }
    ```
  }];
  let arguments = (ins
    RankedTensorOf<[F32, BF16, F16]>:$scores,
    Optional<I32>:$k,
    Optional<MLA_Integers>:$lengths,
    Optional<MLA_Integers>:$starts,
    Optional<MLA_Integers>:$table,
    Optional<I32>:$page_size,
    DefaultValuedOptionalAttr<ConfinedAttr<I32Attr, [IntNonNegative]>, "0">:$first,
    DefaultValuedOptionalAttr<ConfinedAttr<I32Attr, [IntNonNegative]>, "0">:$last,
    UnitAttr:$keep_hidden,
    UnitAttr:$slots,
    UnitAttr:$tail);
  let results = (outs RankedTensorOf<[I32]>:$indices);
  let assemblyFormat = [{
    $scores
    oilist(`k` `(` $k `)`
         | `lengths` `(` $lengths `:` type($lengths) `)`
         | `starts` `(` $starts `:` type($starts) `)`
         | `table` `(` $table `:` type($table) `)`
         | `page_size` `(` $page_size `)`
         | `first` `(` $first `)`
         | `last` `(` $last `)`
         | `keep_hidden` $keep_hidden
         | `slots` $slots
         | `tail` $tail)
    attr-dict `:` type($scores) `->` type($indices)
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// The number of axes of rows.
    int64_t getRowRank() { return getScores().getType().getRank() - 1; }
    Axis getColumnAxis() { return Axis::fromEnd(getScores(), "scores", 1); }

    /// The axes of this op's operands and result that must be of one size.
    ::llvm::SmallVector<AxisMatch> getAxisMatches();
  }];
}

def MLA_SortIndicesOp : MLA_Op<"sort_indices", [Pure]> {
  let summary = "Puts each row of indices in order, without repeats";
  let description = [{
    ```text
    sorted = the distinct i >= 0 of indices[0 : length], ascending; then -1
    ```

    | Value | Shape |
    |---|---|
    | `indices`, `sorted` | `[rows..., slots]`, with one to three axes of rows |
    | `lengths` | the first one or more axes of the rows |

    An `mla.topk` gives indices in this order. Over candidates that are in it, its
    columns ascend and break ties as the keys' positions do.

    ```mlir
    func.func @order(%indices: tensor<?x1x?xi64>) {
      %sorted = mla.sort_indices %indices : tensor<?x1x?xi64> -> tensor<?x1x?xi32>
      return
    }
    ```
  }];
  let arguments = (ins MLA_Integers:$indices, Optional<MLA_Integers>:$lengths);
  let results = (outs RankedTensorOf<[I32]>:$sorted);
  let assemblyFormat = [{
    $indices (`lengths` `(` $lengths^ `:` type($lengths) `)`)? attr-dict
    `:` type($indices) `->` type($sorted)
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// The axes of this op's operands and result that must be of one size.
    ::llvm::SmallVector<AxisMatch> getAxisMatches();
  }];
}

#endif // MLAC_DIALECT_MLA_INDEXOPS_TD
