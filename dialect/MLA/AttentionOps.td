#ifndef MLAC_DIALECT_MLA_ATTENTIONOPS_TD
#define MLAC_DIALECT_MLA_ATTENTIONOPS_TD

include "dialect/MLA/Reader.td"
include "dialect/MLA/ViewOps.td"

def MLA_AttentionOp : MLA_Op<"attention", [
    AttrSizedOperandSegments, RecursiveMemoryEffects, RecursivelySpeculatable,
    MLA_ReaderOp,
    DeclareOpInterfaceMethods<OpAsmOpInterface, ["getAsmResultNames"]>]> {
  let summary = "Attends each query to the rows of a view";
  let description = [{
    For one query and head, over the view's valid and visible rows `k_j`:

    ```text
    s_j        = score(scale * query_scale * q . k_j)
    lse        = ln sum_j exp(s_j)
    max_logits = max_j s_j
    out        = sigmoid(lse - sink) * sum_j exp(s_j - lse) * v_j
    ```

    | Value | Shape |
    |---|---|
    | `query` | `[requests?, queries, heads, width]` |
    | `query_offsets` | `[requests + 1]` |
    | `sink` | `[heads]` |
    | `offset` | a scalar, or `[requests]` |
    | `out` | `[requests?, queries, heads, d_v]`, of the view's type or f32 |
    | `lse`, `max_logits` | `[requests?, queries, heads]` |

    `v_j` is the row of the view's `values`, or else `k_j[0 : d_v]`. `d_v` is a
    multiple of 16. Sums are in f32. Head `h` reads KV head
    `h / (heads / kv_heads)`. Without a `sink`, its factor is 1.

    A stored element times its scale is rounded once, to the view's type. A
    `tensor_scale` that all parts of the view share is applied after that, in f32.
    A product `q . k_j` that is not finite counts as NaN.

    A row with nothing to attend to gives `out = 0`, `max_logits = -inf` and
    `lse = empty_lse`. The default, -inf, lets partial results merge. With
    `base2`, `lse` is a base-2 logarithm.

    **Requests** are the first axis of `query`, or the stretches of its queries
    between `query_offsets`. With neither, there is one. Where the offsets first
    decrease, the rest is padding: that request and all later ones are empty.
    A query in no request's stretch has nothing to attend to.

    **Positions.** A request's query `t` is at position `t + offset`. The default
    offset, `keys * key_stride - queries`, puts its last query at the end of its
    keys: the view's length or, if it has `indices`, its capacity. Of several
    parts, the first one's keys count.
    With `causal`, the key at position `j` is *visible* only if
    `(j + 1) * key_stride - 1 <= position`. A `window` of `w`, which needs `causal`,
    also hides it if `(j + 1) * key_stride - 1 <= position - w`. Keys that no query
    of the request sees are never read.

    **The score region** maps the scaled score to a new one, and masks a key by
    yielding -inf. It receives the score, the request, the head, the query's
    position and the key's position. It holds scalar `arith` and `math` ops,
    and may read the function's scalars and, through `tensor.extract` and
    `tensor.dim`, its tensors. A read outside a tensor gives 0.

    **`lossy`** permits a target to multiply a cache's codes as they are stored.
    The queries and the weights are then rounded to nearest, as below. Where no
    schedule does that, the compiler says so in a remark, and the op is exact.

    | Cache | A query is divided by a power of two | and becomes |
    |---|---|---|
    | FP8, with at most a `tensor_scale` | For each head | The cache's type |
    | MXFP4 | For each 32 elements | `f8E4M3FN`, or with `lossy(fp4)` `f4E2M1FN` |

    The power is the least that brings the elements within the type's range. Each
    `exp(s_j)` keeps four significant bits, in `lse` too. A weight below 2^-10 of
    the largest of its tile of keys may keep fewer, and so may MXFP4 values whose
    scale is below 2^-14 of a neighbouring key's.

    `schedule` overrides the compiler's choice of schedule, by a preset's name
    or a `#mla_tile.schedule`. Beyond `lossy`, it never changes what is computed, and nor does
    `typical_heads`, which leaves out the presets for other numbers of heads to a
    KV head. With `batch_invariant`, a query's bits do not depend on the rest of
    the call. Its keys are split only with `indices` and a request axis, and then at fixed slots.

    Over `mla.split_k`, each result has a first axis of parts, `out` is f32, and
    `sink`, `base2` and `empty_lse` belong to the `mla.combine` that follows.

    ```mlir
    func.func @capped(%q: tensor<?x?x576xbf16>, %cache: tensor<?x1x576xbf16>,
                      %indices: tensor<?x1x?xi32>, %scale: f32, %cap: f32,
                      %sink: tensor<?xf32>) -> (tensor<?x?x512xbf16>, tensor<?x?xf32>) {
      %view = mla.gather_kv %cache[%indices]
          : tensor<?x1x576xbf16>, tensor<?x1x?xi32> -> !mla.kv<576xbf16>
      %out, %lse = mla.attention %q, %view scale(%scale) sink(%sink : tensor<?xf32>) causal
          : tensor<?x?x576xbf16>, !mla.kv<576xbf16> -> tensor<?x?x512xbf16>, tensor<?x?xf32>
          score {
      ^bb0(%s: f32, %request: index, %head: index, %query: index, %key: index):
        %ratio = arith.divf %s, %cap : f32
        %tanh = math.tanh %ratio : f32
        %capped = arith.mulf %tanh, %cap : f32
        mla.yield %capped : f32
      }
      return %out, %lse : tensor<?x?x512xbf16>, tensor<?x?xf32>
    }
    ```
  }];
  let arguments = (ins
    RankedTensorOf<[BF16, F16, F8E4M3FN, F8E4M3FNUZ]>:$query,
    MLA_KVType:$view,
    F32:$scale,
    Optional<1DTensorOf<[F32]>>:$sink,
    Optional<AnyTypeOf<[I32, MLA_IntegerVector]>>:$offset,
    Optional<MLA_IntegerVector>:$query_offsets,
    Optional<MLA_TensorScale>:$query_scale,
    UnitAttr:$causal,
    DefaultValuedOptionalAttr<ConfinedAttr<I32Attr, [IntPositive]>, "1">:$key_stride,
    OptionalAttr<ConfinedAttr<I32Attr, [IntPositive]>>:$window,
    UnitAttr:$base2,
    OptionalAttr<F32Attr>:$empty_lse,
    UnitAttr:$batch_invariant,
    OptionalAttr<ConfinedAttr<I32Attr, [IntPositive]>>:$typical_heads,
    OptionalAttr<AnyAttr>:$schedule,
    OptionalAttr<MLA_Lossy>:$lossy);
  let results = (outs RankedTensorOf<[BF16, F16, F32]>:$out,
                      RankedTensorOf<[F32]>:$lse,
                      Optional<RankedTensorOf<[F32]>>:$max_logits);
  let regions = (region MaxSizedRegion<1>:$score);
  let assemblyFormat = [{
    $query `,` $view `scale` `(` $scale `)`
    oilist(`sink` `(` $sink `:` type($sink) `)`
         | `offset` `(` $offset `:` type($offset) `)`
         | `query_offsets` `(` $query_offsets `:` type($query_offsets) `)`
         | `query_scale` `(` $query_scale `:` type($query_scale) `)`
         | `causal` $causal
         | `key_stride` `(` $key_stride `)`
         | `window` `(` $window `)`
         | `base2` $base2
         | `empty_lse` `(` $empty_lse `)`
         | `batch_invariant` $batch_invariant
         | `lossy` `(` $lossy `)`
         | `typical_heads` `(` $typical_heads `)`
         | `schedule` `(` $schedule `)`)
    attr-dict `:` type($query) `,` qualified(type($view))
    `->` type($out) `,` type($lse) (`,` type($max_logits)^)?
    (`score` $score^)?
  }];
  let hasVerifier = 1;
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    int64_t getValueWidth() { return getOut().getType().getShape().back(); }
    bool isSplit();
    Computation getComputation();
    ::llvm::SmallVector<AxisMatch> getAxisMatches();
  }];
}

def MLA_CombineOp : MLA_Op<"combine", [
    AttrSizedOperandSegments, Pure,
    DeclareOpInterfaceMethods<OpAsmOpInterface, ["getAsmResultNames"]>]> {
  let summary = "Merges attention over parts of the keys";
  let description = [{
    ```text
    lse        = ln sum_p exp(lses[p])
    max_logits = max_p maxima[p]
    out        = sigmoid(lse - sink) * sum_p exp(lses[p] - lse) * outs[p]
    ```

    | Value | Shape |
    |---|---|
    | `outs` | `[parts, requests?, queries, heads, d_v]` |
    | `lses`, `maxima` | `[parts, requests?, queries, heads]` |
    | `sink` | `[heads]` |

    The results lack the first axis. The parts come from attention over
    `mla.split_k`, or from the caller, such as one from each device. A part whose
    `lses` is infinite, of either sign, is empty, and its `outs` is ignored.
    `lses` are natural logarithms; `base2` and `empty_lse` apply to `lse`, as for
    `mla.attention`.

    ```mlir
    func.func @merge(%outs: tensor<?x?x?x512xbf16>, %lses: tensor<?x?x?xf32>,
                     %sink: tensor<?xf32>) {
      %out, %lse = mla.combine %outs, %lses sink(%sink : tensor<?xf32>)
          : tensor<?x?x?x512xbf16>, tensor<?x?x?xf32> -> tensor<?x?x512xbf16>, tensor<?x?xf32>
      return
    }
    ```
  }];
  let arguments = (ins
    RankedTensorOf<[BF16, F16, F32]>:$outs,
    RankedTensorOf<[F32]>:$lses,
    Optional<RankedTensorOf<[F32]>>:$maxima,
    Optional<1DTensorOf<[F32]>>:$sink,
    UnitAttr:$base2,
    OptionalAttr<F32Attr>:$empty_lse);
  let results = (outs RankedTensorOf<[BF16, F16, F32]>:$out,
                      RankedTensorOf<[F32]>:$lse,
                      Optional<RankedTensorOf<[F32]>>:$max_logits);
  let assemblyFormat = [{
    $outs `,` $lses (`,` $maxima^)?
    oilist(`sink` `(` $sink `:` type($sink) `)`
         | `base2` $base2
         | `empty_lse` `(` $empty_lse `)`)
    attr-dict `:` type($outs) `,` type($lses) (`,` type($maxima)^)?
    `->` type($out) `,` type($lse) (`,` type($max_logits)^)?
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    int64_t getValueWidth() { return getOut().getType().getShape().back(); }
    Axis getPartAxis() { return {getOuts(), "outs", 0}; }
    Axis getHeadAxis() { return Axis::fromEnd(getOuts(), "outs", 2); }

    /// The axes of this op's operands and results that must be of one size.
    ::llvm::SmallVector<AxisMatch> getAxisMatches();
  }];
}

#endif // MLAC_DIALECT_MLA_ATTENTIONOPS_TD
