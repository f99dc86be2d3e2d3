#ifndef MLAC_DIALECT_MLA_ATTENTIONOPS_TD
#define MLAC_DIALECT_MLA_ATTENTIONOPS_TD

include "dialect/MLA/Dialect.td"

def MLA_AttentionOp : MLA_Op<"attention", [
    AttrSizedOperandSegments, RecursiveMemoryEffects, RecursivelySpeculatable,
    DeclareOpInterfaceMethods<OpAsmOpInterface, ["getAsmResultNames"]>]> {
  let summary = "Attends each query to the rows of a view";
  let description = [{
    For one query and head, over the view's valid and visible rows `k_j`:

    ```text
    s_j        = score(scale * q . k_j)
    lse        = ln sum_j exp(s_j)
    max_logits = max_j s_j
    out        = sigmoid(lse - sink) * sum_j exp(s_j - lse) * k_j[0 : d_v]
    ```

    | Value | Shape |
    |---|---|
    | `query` | `[requests?, queries, heads, width]` |
    | `sink` | `[heads]` |
    | `offset` | a scalar, or `[requests]` |
    | `out` | `[requests?, queries, heads, d_v]` |
    | `lse`, `max_logits` | `[requests?, queries, heads]` |

    Sums are in f32. `d_v` is a multiple of 64, at most `width`. Head `h` reads
    KV head `h / (heads / kv_heads)`. Without a `sink`, its factor is 1.

    A row with nothing to attend to gives `out = 0`, `max_logits = -inf` and
    `lse = empty_lse`. The default, -inf, lets partial results merge. With
    `base2`, `lse` is a base-2 logarithm.

    **Positions.** Query `t` is at position `t + offset`. The default offset,
    `keys * key_stride - queries`, puts the last query at the end of the cache.
    With `causal`, the key at position `j` is *visible* only if
    `(j + 1) * key_stride - 1 <= position`.

    **The score region** maps the scaled score to a new one, and masks a key by
    yielding -inf. It receives the score, the request, the head, the query's
    position and the key's position. It holds scalar `arith` and `math` ops,
    and may read the function's scalars and, through `tensor.extract` and
    `tensor.dim`, its tensors. A read outside a tensor gives 0.

    `schedule` overrides the compiler's choice of schedule, by a preset's name
    or a `#mla_tile.schedule`. It never changes what is computed.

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
    RankedTensorOf<[BF16, F16]>:$query,
    MLA_KVType:$view,
    F32:$scale,
    Optional<1DTensorOf<[F32]>>:$sink,
    Optional<AnyTypeOf<[I32, 1DTensorOf<[I32]>]>>:$offset,
    UnitAttr:$causal,
    DefaultValuedOptionalAttr<ConfinedAttr<I32Attr, [IntPositive]>, "1">:$key_stride,
    UnitAttr:$base2,
    OptionalAttr<F32Attr>:$empty_lse,
    OptionalAttr<AnyAttr>:$schedule);
  let results = (outs RankedTensorOf<[BF16, F16]>:$out,
                      RankedTensorOf<[F32]>:$lse,
                      Optional<RankedTensorOf<[F32]>>:$max_logits);
  let regions = (region MaxSizedRegion<1>:$score);
  let assemblyFormat = [{
    $query `,` $view `scale` `(` $scale `)`
    oilist(`sink` `(` $sink `:` type($sink) `)`
         | `offset` `(` $offset `:` type($offset) `)`
         | `causal` $causal
         | `key_stride` `(` $key_stride `)`
         | `base2` $base2
         | `empty_lse` `(` $empty_lse `)`
         | `schedule` `(` $schedule `)`)
    attr-dict `:` type($query) `,` qualified(type($view))
    `->` type($out) `,` type($lse) (`,` type($max_logits)^)?
    (`score` $score^)?
  }];
  let hasVerifier = 1;
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    /// The score region's arguments.
    enum ScoreArgument { Score, Request, Head, QueryPosition, KeyPosition };

    int64_t getValueWidth() { return getOut().getType().getShape().back(); }
    Axis getHeadAxis() { return Axis::fromEnd(getQuery(), "query", 2); }

    /// The axes, of this op's operands and results and of its view's, that must
    /// be of one size.
    ::llvm::SmallVector<AxisMatch> getAxisMatches();
  }];
}

def MLA_YieldOp : MLA_Op<"yield", [
    HasParent<"AttentionOp">, Pure, Terminator]> {
  let summary = "Gives a score region's result";
  let description = [{
    ```text
    score(...) = value
    ```

    ```mlir
    func.func @halved(%q: tensor<?x?x64xf16>, %view: !mla.kv<64xf16>, %scale: f32) {
      %out, %lse = mla.attention %q, %view scale(%scale)
          : tensor<?x?x64xf16>, !mla.kv<64xf16> -> tensor<?x?x64xf16>, tensor<?x?xf32>
          score {
      ^bb0(%s: f32, %request: index, %head: index, %query: index, %key: index):
        %half = arith.constant 0.5 : f32
        %halved = arith.mulf %s, %half : f32
        mla.yield %halved : f32
      }
      return
    }
    ```
  }];
  let arguments = (ins F32:$value);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}

#endif // MLAC_DIALECT_MLA_ATTENTIONOPS_TD
