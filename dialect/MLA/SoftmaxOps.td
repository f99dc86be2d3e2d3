// The two steps of attention over one tile of keys. In a `step` they are written
// for one row. Tiling gives them a tile of rows, and they stay whole while the
// loop is rearranged, since their algebra is what makes that legal.

#ifndef MLAC_DIALECT_MLA_SOFTMAXOPS_TD
#define MLAC_DIALECT_MLA_SOFTMAXOPS_TD

include "dialect/MLA/RowOps.td"

class MLA_TileOf<list<Type> elements, int rank>
    : RankedTensorOf<elements, [HasStaticShapePred, HasAnyRankOfPred<[rank]>],
                     "statically shaped " # rank # "D tensor">;

// What one row has, or a tile of rows.
def MLA_OfRows : AnyTypeOf<[F32, MLA_TileOf<[F32], 1>]>;
class MLA_OfRowsAndKeys<list<Type> elements>
    : AnyTypeOf<[MLA_KeyVector, MLA_TileOf<elements, 2>], "", "::mlir::RankedTensorType">;
def MLA_OfRowsAndFeatures
    : AnyTypeOf<[MLA_FeaturesOf<[F32]>, MLA_TileOf<[F32], 2>], "", "::mlir::RankedTensorType">;

def MLA_Fp8 : AnyTypeOf<[F8E4M3FN, F8E4M3FNUZ], "", "::mlir::FloatType">;
def MLA_NarrowWeight : AnyTypeOf<[F16, F8E4M3FN, F8E4M3FNUZ], "", "::mlir::FloatType">;

def MLA_OnlineSoftmaxOp : MLA_Op<"online_softmax", [
    Pure, AttrSizedOperandSegments, AllTypesMatch<["scores", "weights"]>,
    AllTypesMatch<["max", "sum", "alpha", "new_max", "new_sum"]>,
    DeclareOpInterfaceMethods<MLA_KeyReductionOp, ["getHiddenResult"]>,
    DeclareOpInterfaceMethods<OpAsmOpInterface, ["getAsmResultNames"]>]> {
  let summary = "Folds a tile of scores into a running softmax";
  let description = [{
    For each row, in base 2:

    ```text
    largest    = max_j scores[j] * scale
    new_max    = largest if largest > max + slack, else max
    alpha      = 2^(max - new_max)
    weights[j] = 2^(scores[j] * scale - new_max)
    new_sum    = sum * alpha + sum_j weights[j]
    new_peak   = max(peak, largest)
    ```

    In a `step`, `scores` is a key vector, and `max`, `sum` and `peak` are scalars
    of the state. There the op has no `scale` and no attributes: passes add those.
    So `new_max` is only the weights' reference, and `new_peak` is the largest score.

    `scale` is positive, and 1 by default. With a `slack`, `max` may lag behind
    the largest score; in return, `alpha` is mostly 1.

    `rounding` is a type of little range that the weights will be rounded to.
    `new_max` is then taken from `largest - headroom`, which puts the largest
    weight that the slack allows at the type's last power of two. For FP8, the
    weights and their sum keep only the type's significant bits, and `largest` is
    rounded up to a whole number. Every `alpha` is then a power of two, so the
    order of the tiles does not change the roundings.

    Behind a much larger score, such as an attention sink's, those weights would
    underflow. So with `fall`, `largest` counts as at least `new_peak - fall`, and
    `new_max` also follows it downwards, once it is more than the slack below.
    `alpha` is then above 1. A tile of only -inf changes nothing.

    A softmax starts from `max = -inf` and `sum = 0`. While `new_max` is still
    -inf, `alpha` and `weights` are 0.

    ```mlir
    func.func @step(%scores: tensor<16x64xf32>, %max: tensor<16xf32>, %sum: tensor<16xf32>) {
      %weights, %alpha, %new_max, %new_sum = mla.online_softmax %scores, %max, %sum
          : tensor<16x64xf32>, tensor<16xf32>
      return
    }
    ```
  }];
  let arguments = (ins MLA_OfRowsAndKeys<[F32]>:$scores, MLA_OfRows:$max, MLA_OfRows:$sum,
                       Optional<MLA_OfRows>:$peak, Optional<F32>:$scale,
                       DefaultValuedOptionalAttr<I32Attr, "0">:$slack,
                       OptionalAttr<TypeAttrOf<MLA_NarrowWeight>>:$rounding,
                       DefaultValuedOptionalAttr<I32Attr, "0">:$fall);
  let results = (outs MLA_OfRowsAndKeys<[F32]>:$weights, MLA_OfRows:$alpha, MLA_OfRows:$new_max,
                      MLA_OfRows:$new_sum, Optional<MLA_OfRows>:$new_peak);
  let assemblyFormat = [{
    $scores `,` $max `,` $sum (`scale` `(` $scale^ `)`)?
    (`peak` `(` $peak^ `:` type($peak) `->` type($new_peak) `)`)?
    attr-dict `:` type($scores) `,` type($max)
  }];
  let hasVerifier = 1;
}

def MLA_AccumulateOp : MLA_Op<"accumulate", [
    Pure, AttrSizedOperandSegments, AllTypesMatch<["acc", "result"]>,
    DeclareOpInterfaceMethods<MLA_KeyReductionOp>]> {
  let summary = "Adds a tile of weighted values to a running output";
  let description = [{
    ```text
    result[i, d] = acc[i, d] * alpha[i] + sum_j weights[i, j] * values[j, d]
    ```

    In a `step` there is no `i`: `acc` is a feature vector, `alpha` a scalar, and
    `values` the step's keys, of which it takes the values. `weights` is a key
    vector of f32, and is rounded to the view's type.

    `alpha` defaults to 1, and `lazy` says that it mostly is. `values` may have more
    columns than `acc`; the rest are not used. Each of any `value_scales` multiplies
    a block of the values. Columns are independent, so `d` may be split. Two steps
    commute, up to rounding:

    ```text
    accumulate(accumulate(O, a0, P0, V0), a1, P1, V1)
        = accumulate(accumulate(O, a0 * a1, P1, V1), 1, a1 * P0, V0)
    ```

    ```mlir
    func.func @step(%acc: tensor<16x512xf32>, %alpha: tensor<16xf32>,
                    %weights: tensor<16x64xbf16>, %values: tensor<64x576xbf16>) {
      %next = mla.accumulate %acc scale(%alpha : tensor<16xf32>), %weights, %values
          : tensor<16x512xf32>, tensor<16x64xbf16>, tensor<64x576xbf16>
      return
    }
    ```
  }];
  let arguments = (ins MLA_OfRowsAndFeatures:$acc, Optional<MLA_OfRows>:$alpha,
                       MLA_OfRowsAndKeys<[BF16, F16, F32, MLA_Fp8]>:$weights,
                       AnyTypeOf<[MLA_KVType, MLA_TileOf<[BF16, F16, F32, MLA_Fp8], 2>]>:$values,
                       Optional<MLA_TileOf<[F8E8M0FNU], 2>>:$value_scales, UnitAttr:$lazy);
  let results = (outs MLA_OfRowsAndFeatures:$result);
  let assemblyFormat = [{
    $acc (`scale` `(` $alpha^ `:` type($alpha) `)`)? `,` $weights `,` $values
    (`value_scales` `(` $value_scales^ `:` type($value_scales) `)`)?
    attr-dict `:` type($acc) `,` type($weights) `,` type($values)
  }];
  let hasVerifier = 1;
}

#endif // MLAC_DIALECT_MLA_SOFTMAXOPS_TD
