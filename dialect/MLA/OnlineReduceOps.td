// The general op that reads a view, and the ops that only its `step` holds.

#ifndef MLAC_DIALECT_MLA_ONLINEREDUCEOPS_TD
#define MLAC_DIALECT_MLA_ONLINEREDUCEOPS_TD

include "dialect/MLA/RowOps.td"

def MLA_OnlineReduceOp : MLA_Op<"online_reduce", [
    AttrSizedOperandSegments, RecursiveMemoryEffects, RecursivelySpeculatable,
    MLA_ReaderOp]> {
  let summary = "Reduces over the keys that each row sees";
  let description = [{
    A row is one head of one query. For each row:

    ```text
    resident..., state... = prologue()
    for keys in the tiles of the view's rows:
      state... = step(keys, resident..., state...)
    results... = epilogue(state...)
    ```

    Each region is a row program, as in `mla.map_rows`, that has no loops. `query`
    gives the rows their shape, `[requests?, queries, heads]`. The clauses are
    those of `mla.attention`. The view's `tensor_scale` is applied to each of its rows,
    which is then rounded to the view's type.

    `step` multiplies a resident feature vector by the keys, with one `mla.dot`.
    That gives a *key vector*, `tensor<?xf32>`, which `mla.map` transforms, and
    `mla.reduce`, `mla.online_softmax` and one `mla.accumulate` reduce. Those see
    only the row's valid and visible keys. The compiler chooses the tiles, and some
    have no keys, so the results must not depend on that.

    `merge` joins the states of two runs of keys, the earlier one first. It lets
    the compiler split a row's keys among blocks, each of which starts from the
    prologue's state. Without it, a row is never split.

    The state is f32: scalars, and feature vectors as wide as the accumulator.
    Blocks share out the columns of those. So in `step`, `merge` and `epilogue`, a
    feature depends only on others of its own 64, and no scalar depends on one.
    If the view's width or the accumulator's is no multiple of 64, a feature depends
    on no other, and `mla.dot` takes a row as `mla.row` reads it.

    An op whose step ends in `mla.emit` has no state, `merge` or `epilogue`. Its
    results are those that `mla.emit` describes.

    ```mlir
    func.func @linear(%q: tensor<?x?x64xbf16>, %view: !mla.kv<64xbf16>) {
      %out = mla.online_reduce %q, %view causal
          : tensor<?x?x64xbf16>, !mla.kv<64xbf16> -> tensor<?x?x64xf32>
      prologue {
        %row = mla.row %q : tensor<?x?x64xbf16> -> tensor<64xbf16>
        %zero = arith.constant dense<0.0> : tensor<64xf32>
        mla.yield %row, %zero : tensor<64xbf16>, tensor<64xf32>
      } step {
      ^bb0(%keys: !mla.kv<64xbf16>, %row: tensor<64xbf16>, %sum: tensor<64xf32>):
        %weights = mla.dot %row, %keys : tensor<64xbf16>, !mla.kv<64xbf16> -> tensor<?xf32>
        %next = mla.accumulate %sum, %weights, %keys : tensor<64xf32>, tensor<?xf32>, !mla.kv<64xbf16>
        mla.yield %next : tensor<64xf32>
      } epilogue {
      ^bb0(%sum: tensor<64xf32>):
        mla.yield %sum : tensor<64xf32>
      }
      return
    }
    ```
  }];
  let arguments = (ins
    RankedTensorOf<[MLA_Number]>:$query,
    MLA_KVType:$view,
    Optional<AnyTypeOf<[I32, MLA_IntegerVector]>>:$offset,
    Optional<MLA_IntegerVector>:$query_offsets,
    UnitAttr:$causal,
    DefaultValuedOptionalAttr<ConfinedAttr<I32Attr, [IntPositive]>, "1">:$key_stride,
    OptionalAttr<ConfinedAttr<I32Attr, [IntPositive]>>:$window,
    UnitAttr:$batch_invariant,
    OptionalAttr<ConfinedAttr<I32Attr, [IntPositive]>>:$typical_heads,
    OptionalAttr<AnyAttr>:$schedule,
    OptionalAttr<MLA_Lossy>:$lossy);
  let results = (outs Variadic<RankedTensorOf<[MLA_Number]>>:$results);
  let regions = (region SizedRegion<1>:$prologue, SizedRegion<1>:$step,
                        MaxSizedRegion<1>:$merge, MaxSizedRegion<1>:$epilogue);
  let assemblyFormat = [{
    $query `,` $view
    oilist(`offset` `(` $offset `:` type($offset) `)`
         | `query_offsets` `(` $query_offsets `:` type($query_offsets) `)`
         | `causal` $causal
         | `key_stride` `(` $key_stride `)`
         | `window` `(` $window `)`
         | `batch_invariant` $batch_invariant
         | `lossy` `(` $lossy `)`
         | `typical_heads` `(` $typical_heads `)`
         | `schedule` `(` $schedule `)`)
    attr-dict `:` type($query) `,` qualified(type($view)) (`->` type($results)^)?
    `prologue` $prologue `step` $step (`merge` $merge^)? (`epilogue` $epilogue^)?
  }];
  let hasVerifier = 1;
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    /// Whether the view comes from `mla.split_k`.
    bool isSplit();
    int64_t getRowRank() { return getQuery().getType().getRank() - 1; }

    /// The step's arguments after its keys: those that stay, and those it updates.
    ::mlir::ValueRange getResident();
    ::mlir::ValueRange getState();
    /// What the prologue yields for one of those.
    ::mlir::Value getInitial(::mlir::Value stepArgument);

    /// The step's first op of a kind, or null.
    template <typename OpT> OpT findInStep() {
      auto ops = getStep().template getOps<OpT>();
      return ops.empty() ? nullptr : *ops.begin();
    }

    Computation getComputation();
    ::llvm::SmallVector<AxisMatch> getAxisMatches();
  }];
}

class MLA_StepOp<string mnemonic, list<Trait> traits = []>
    : MLA_Op<mnemonic, traits # [HasParent<"OnlineReduceOp">]>;

defvar MLA_ScoresExample = [{
    ```mlir
    func.func @scores(%q: tensor<?x32x128xbf16>, %view: !mla.kv<128xbf16>, %weights: tensor<?x32xf32>) {
      %scores = mla.online_reduce %q, %view
          : tensor<?x32x128xbf16>, !mla.kv<128xbf16> -> tensor<?x1x?xf32>
      prologue {
        %row = mla.row %q : tensor<?x32x128xbf16> -> tensor<128xbf16>
        %weight = mla.row %weights : tensor<?x32xf32> -> f32
        mla.yield %row, %weight : tensor<128xbf16>, f32
      } step {
      ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>, %weight: f32):
        %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
        %sums = mla.sum_heads %products by %weight : tensor<?xf32>
        mla.emit %sums clean : tensor<?xf32>
      }
      return
    }
    ```
}];

def MLA_DotOp : MLA_StepOp<"dot", [Pure]> {
  let summary = "Multiplies a row by each key of a tile";
  let description = !strconcat([{
    ```text
    products[j] = row . keys[j]
    ```

    Sums are in f32. With a second result, a format's f32 scale for a whole key is
    returned, and not applied. With `as_stored`, a row and keys that are both
    stored as FP8 or FP4 may be multiplied so, with the chip's sums. Both are for
    steps that end in `mla.emit`.
  }], MLA_ScoresExample);
  let arguments = (ins MLA_FeaturesOf<[BF16, F16]>:$row, MLA_KVType:$keys, UnitAttr:$as_stored);
  let results = (outs MLA_KeyVector:$products, Optional<MLA_KeyVector>:$scales);
  let assemblyFormat = [{
    $row `,` $keys (`as_stored` $as_stored^)? attr-dict `:` type($row) `,` qualified(type($keys))
    `->` type($products) (`,` type($scales)^)?
  }];
  let hasVerifier = 1;
}

def MLA_SumHeadsOp : MLA_StepOp<"sum_heads", [Pure, AllTypesMatch<["terms", "sums"]>]> {
  let summary = "Sums a key vector over the heads of a query";
  let description = !strconcat([{
    ```text
    sums[j] = sum_h weight_h * terms_h[j], over the heads h of this row's query and KV head
    ```

    A sum is not finite if a term is not. The sums belong to no single row, so an
    `mla.map` of them takes only other sums, the keys' scales and the function's
    scalars.
  }], MLA_ScoresExample);
  let arguments = (ins MLA_KeyVector:$terms, F32:$weight);
  let results = (outs MLA_KeyVector:$sums);
  let assemblyFormat = "$terms `by` $weight attr-dict `:` type($terms)";
  let hasVerifier = 1;
}

def MLA_EmitOp : MLA_StepOp<"emit", [AttrSizedOperandSegments, Pure, Terminator]> {
  let summary = "Ends a step by writing a score for each key";
  let description = !strconcat([{
    ```text
    scores[g, j] = value[j]; or with block(B), max_i value[i] over the visible i from j * B to below (j + 1) * B
    ```

    `g` is the KV head if the value is of sums over heads, and otherwise the head.
    The `mla.online_reduce` then gives `scores` and, optionally, `lengths`. These
    and the clauses are as for `mla.index_scores`, and so are the limits on the view.
  }], MLA_ScoresExample);
  let arguments = (ins
    MLA_KeyVector:$value,
    Optional<MLA_Integers>:$starts,
    Optional<MLA_Integers>:$ends,
    Optional<I32>:$columns,
    OptionalAttr<ConfinedAttr<I32Attr, [IntPositive]>>:$block,
    UnitAttr:$relative,
    UnitAttr:$clean,
    DefaultValuedOptionalAttr<ConfinedAttr<I64Attr, [IntPositive]>, "1 << 29">:$budget);
  let assemblyFormat = [{
    $value
    oilist(`block` `(` $block `)`
         | `starts` `(` $starts `:` type($starts) `)`
         | `ends` `(` $ends `:` type($ends) `)`
         | `columns` `(` $columns `)`
         | `relative` $relative
         | `clean` $clean
         | `budget` `(` $budget `)`)
    attr-dict `:` type($value)
  }];
  let hasVerifier = 1;
}

#endif // MLAC_DIALECT_MLA_ONLINEREDUCEOPS_TD
