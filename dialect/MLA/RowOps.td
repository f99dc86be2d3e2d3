// Row programs: arithmetic that is written for one row, and runs on all of them.

#ifndef MLAC_DIALECT_MLA_ROWOPS_TD
#define MLAC_DIALECT_MLA_ROWOPS_TD

include "dialect/MLA/Format.td"
include "dialect/MLA/Reader.td"
include "mlir/Interfaces/InferTypeOpInterface.td"

def MLA_Number : AnyTypeOf<[AnySignlessInteger, AnyFloat]>;
// A row's features, or with a dynamic size, an element for each key of a tile.
def MLA_Vector : 1DTensorOf<[MLA_Number]>;
class MLA_FeaturesOf<list<Type> elements>
    : RankedTensorOf<elements, [HasStaticShapePred, HasAnyRankOfPred<[1]>], "feature vector">;
def MLA_Features : MLA_FeaturesOf<[MLA_Number]>;
def MLA_KeyVector : RankedTensorOf<[F32], [HasAnyRankOfPred<[1]>, Neg<HasStaticShapePred>],
                                   "key vector">;

def MLA_MapRowsOp : MLA_Op<"map_rows", [
    RecursiveMemoryEffects, RecursivelySpeculatable, NoRegionArguments, SingleBlock]> {
  let summary = "Runs a row program on each row";
  let description = [{
    ```text
    results[i...] = region(), for each index i... below sizes
    ```

    A *row program* is written for one row. Its values are scalars and *feature
    vectors*, such as `tensor<128xf32>`. It holds scalar `arith` and `math` ops,
    the row ops of this dialect, and `scf.for` loops whose bounds are the same
    for all rows. It reads the function's tensors through `mla.row`,
    `tensor.extract` and `tensor.dim`.

    A scalar that it yields goes to a result with an axis for each of `sizes`, and
    a feature vector to one with a further axis. A size is a constant or a
    `tensor.dim`. Arithmetic on whole tensors that is not fused becomes this op.

    ```mlir
    func.func @gate(%x: tensor<?x128xf32>, %gates: tensor<?xf32>) {
      %first = arith.constant 0 : index
      %rows = tensor.dim %x, %first : tensor<?x128xf32>
      %gated = mla.map_rows [%rows] -> tensor<?x128xf32> {
        %row = mla.row %x : tensor<?x128xf32> -> tensor<128xf32>
        %gate = mla.row %gates : tensor<?xf32> -> f32
        %product = mla.map %row : tensor<128xf32> -> tensor<128xf32> {
        ^bb0(%element: f32):
          %scaled = arith.mulf %element, %gate : f32
          mla.yield %scaled : f32
        }
        mla.yield %product : tensor<128xf32>
      }
      return
    }
    ```
  }];
  let arguments = (ins Variadic<Index>:$sizes);
  let results = (outs Variadic<RankedTensorOf<[MLA_Number]>>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "`[` $sizes `]` `->` type($results) attr-dict-with-keyword $region";
  let hasRegionVerifier = 1;
}

def MLA_RowOp : MLA_Op<"row", [AttrSizedOperandSegments, Pure]> {
  let summary = "Reads this row's part of a tensor";
  let description = [{
    ```text
    value = decode(tensor[i[along[0]], i[along[1]], ..., :]), where i is the row's index
    ```

    `along` says which axis of the rows each axis of `tensor` is. So `along [1]`
    reads a tensor that has only heads. Those sizes must match. An entry of -1 takes
    the next of `indices` instead; these are the same for all rows, and give 0
    outside the tensor. By default, `indices` come first and then all the rows'
    axes. A scalar `value` has no `:`.

    FP8, or bytes with a `format`, may be decoded to bf16 or f16. With a second
    result, a format's f32 scale for the whole row is returned, and not applied.

    ```mlir
    func.func @read(%x: tensor<?x8x64xbf16>, %bias: tensor<8xf32>, %tokens: index, %heads: index) {
      %both:2 = mla.map_rows [%tokens, %heads] -> tensor<?x8x64xbf16>, tensor<?x8xf32> {
        %row = mla.row %x : tensor<?x8x64xbf16> -> tensor<64xbf16>
        %own = mla.row %bias along [1] : tensor<8xf32> -> f32
        mla.yield %row, %own : tensor<64xbf16>, f32
      }
      return
    }
    ```
  }];
  let arguments = (ins RankedTensorOf<[MLA_Number]>:$tensor, Variadic<Index>:$indices,
                       Optional<RankedTensorOf<[I8, F32]>>:$scales,
                       OptionalAttr<DenseI64ArrayAttr>:$along,
                       OptionalAttr<MLA_FormatAttr>:$format);
  let results = (outs AnyTypeOf<[MLA_Number, MLA_Features]>:$value, Optional<F32>:$scale);
  let builders = [OpBuilder<(ins "::mlir::Value":$tensor, "::llvm::ArrayRef<int64_t>":$along,
                                 CArg<"::mlir::ValueRange", "{}">:$indices)>];
  let assemblyFormat = [{
    $tensor (`[` $indices^ `]`)? (`along` $along^)?
    oilist(`format` `(` qualified($format) `)`
         | `scales` `(` $scales `:` type($scales) `)`)
    attr-dict `:` type($tensor) `->` type($value) (`,` type($scale)^)?
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// `along`, or its default.
    ::llvm::SmallVector<int64_t> getAxes();
    /// The entry of that for an axis that one of `indices` picks.
    static constexpr int64_t kIndexed = -1;
    bool hasFeatures() { return ::llvm::isa<::mlir::TensorType>(getValue().getType()); }
    /// Whether `value` has another type than `tensor` holds.
    bool decodes();
    /// Of an op that `decodes`.
    Cache getStorage() {
      return {getTensor(), getScales(), getFormatAttr(), false, "tensor", "scales"};
    }
  }];
}

def MLA_Coordinate : I32EnumAttr<"Coordinate", "coordinate", [
    I32EnumAttrCase<"Request", 0, "request">, I32EnumAttrCase<"Query", 1, "query">,
    I32EnumAttrCase<"Head", 2, "head">, I32EnumAttrCase<"Position", 3, "position">,
    I32EnumAttrCase<"Key", 4, "key">, I32EnumAttrCase<"Feature", 5, "feature">]> {
  let cppNamespace = "::mlac::mla";
}

def MLA_CoordinateOp : MLA_Op<"coordinate", [Pure]> {
  let summary = "Says which row or element is being computed";
  let description = [{
    ```text
    request, head = the row's, in an mla.online_reduce
    query         = its index along the queries' axis
    position      = that query's position among the keys
    key           = the key's position, in an mla.map of key vectors
    feature       = the element's index, in an mla.map of feature vectors
    ```

    ```mlir
    func.func @iota(%rows: index) {
      %all = mla.map_rows [%rows] -> tensor<?x64xi32> {
        %row = mla.map -> tensor<64xi32> {
          %index = mla.coordinate feature
          %number = arith.index_cast %index : index to i32
          mla.yield %number : i32
        }
        mla.yield %row : tensor<64xi32>
      }
      return
    }
    ```
  }];
  let arguments = (ins MLA_Coordinate:$kind);
  let results = (outs Index:$value);
  let assemblyFormat = "$kind attr-dict";
  let hasVerifier = 1;
}

def MLA_MapOp : MLA_Op<"map", [RecursiveMemoryEffects, RecursivelySpeculatable, SingleBlock]> {
  let summary = "Computes each element of a row's vector from scalars";
  let description = [{
    ```text
    result[j] = region(inputs[j]...)
    ```

    The vectors are all of features or all of keys. A feature vector that is n
    times shorter than the result gives its element `j / n`, where n is a power of
    two. The region holds scalar ops, and may use the row's scalars.

    ```mlir
    func.func @widen(%x: tensor<?x64xbf16>, %rows: index) {
      %all = mla.map_rows [%rows] -> tensor<?x64xf32> {
        %row = mla.row %x : tensor<?x64xbf16> -> tensor<64xbf16>
        %wide = mla.map %row : tensor<64xbf16> -> tensor<64xf32> {
        ^bb0(%element: bf16):
          %float = arith.extf %element : bf16 to f32
          mla.yield %float : f32
        }
        mla.yield %wide : tensor<64xf32>
      }
      return
    }
    ```
  }];
  let arguments = (ins Variadic<MLA_Vector>:$inputs);
  let results = (outs MLA_Vector:$result);
  let regions = (region SizedRegion<1>:$region);
  let builders = [OpBuilder<(ins "int64_t":$size, "::mlir::ValueRange":$inputs,
      "::llvm::function_ref<::mlir::Value(::mlir::ValueRange)>":$body)>];
  let assemblyFormat = [{
    ($inputs^ `:` type($inputs))? `->` type($result) attr-dict-with-keyword $region
  }];
  let hasRegionVerifier = 1;
}

def MLA_Reduction : I32EnumAttr<"Reduction", "way to reduce a row", [
    I32EnumAttrCase<"Add", 0, "add">, I32EnumAttrCase<"Max", 1, "max">,
    I32EnumAttrCase<"Maximum", 2, "maximum">]> {
  let cppNamespace = "::mlac::mla";
}

def MLA_ReduceOp : MLA_Op<"reduce", [Pure, DeclareOpInterfaceMethods<MLA_KeyReductionOp>]> {
  let summary = "Reduces a row's vector, or each group of its features";
  let description = [{
    ```text
    result = kind_j vector[j], or
    result[g] = kind_j vector[g * n + j], for j below n
    ```

    The types give n, which is a power of two. Of a key vector, only the visible
    keys count. `max` passes over NaN, and `maximum` keeps it.

    ```mlir
    func.func @sums(%x: tensor<?x64xf32>, %rows: index) {
      %both:2 = mla.map_rows [%rows] -> tensor<?xf32>, tensor<?x2xf32> {
        %row = mla.row %x : tensor<?x64xf32> -> tensor<64xf32>
        %sum = mla.reduce add %row : tensor<64xf32> -> f32
        %maxima = mla.reduce max %row : tensor<64xf32> -> tensor<2xf32>
        mla.yield %sum, %maxima : f32, tensor<2xf32>
      }
      return
    }
    ```
  }];
  let arguments = (ins MLA_Reduction:$kind, 1DTensorOf<[F32]>:$vector);
  let results = (outs AnyTypeOf<[F32, MLA_FeaturesOf<[F32]>]>:$result);
  let assemblyFormat = "$kind $vector attr-dict `:` type($vector) `->` type($result)";
  let hasVerifier = 1;
}

def MLA_SwapFeaturesOp : MLA_Op<"swap_features", [Pure, AllTypesMatch<["vector", "result"]>]> {
  let summary = "Swaps a row's features in pairs";
  let description = [{
    ```text
    result[j] = vector[j xor distance]
    ```

    `distance` is a power of two.

    ```mlir
    func.func @pairs(%x: tensor<?x64xf32>, %rows: index) {
      %all = mla.map_rows [%rows] -> tensor<?x64xf32> {
        %row = mla.row %x : tensor<?x64xf32> -> tensor<64xf32>
        %partners = mla.swap_features %row by 1 : tensor<64xf32>
        mla.yield %partners : tensor<64xf32>
      }
      return
    }
    ```
  }];
  let arguments = (ins MLA_FeaturesOf<[F32]>:$vector, ConfinedAttr<I64Attr, [IntPowerOf2]>:$distance);
  let results = (outs MLA_FeaturesOf<[F32]>:$result);
  let assemblyFormat = "$vector `by` $distance attr-dict `:` type($vector)";
  let hasVerifier = 1;
}

def MLA_NarrowOp : MLA_Op<"narrow", [Pure, SameOperandsAndResultShape]> {
  let summary = "Rounds a row's features to FP8";
  let description = [{
    ```text
    result[j] = the nearest value to vector[j], ties to even; NaN for NaN
    ```

    Unlike `arith.truncf` it saturates, infinities included.

    ```mlir
    func.func @cast(%x: tensor<?x64xf32>, %rows: index) {
      %all = mla.map_rows [%rows] -> tensor<?x64xf8E4M3FN> {
        %row = mla.row %x : tensor<?x64xf32> -> tensor<64xf32>
        %codes = mla.narrow %row : tensor<64xf32> -> tensor<64xf8E4M3FN>
        mla.yield %codes : tensor<64xf8E4M3FN>
      }
      return
    }
    ```
  }];
  let arguments = (ins MLA_FeaturesOf<[F32]>:$vector);
  let results = (outs MLA_FeaturesOf<[F8E4M3FN, F8E4M3FNUZ]>:$result);
  let assemblyFormat = "$vector attr-dict `:` type($vector) `->` type($result)";
  let hasVerifier = 1;
}

def MLA_RopeOp : MLA_Op<"rope", [Pure, AllTypesMatch<["rows", "result"]>]> {
  let summary = "Rotates some columns of each row by its position";
  let description = [{
    For a row at position `p`, and each of its `R / 2` pairs `(a_i, b_i)`:

    ```text
    cos, sin = table[p, i], table[p, R / 2 + i]
    a_i, b_i = a_i * cos - b_i * sin, a_i * sin + b_i * cos
    ```

    | Value | Shape |
    |---|---|
    | `rows` | `[leading..., width]`, with an even width of at most 2048 |
    | `table` | `[positions, R]` |
    | `positions` | the first one or more of the leading axes |

    The R columns from `start` on, which is even, are rotated; by default the last R. A pair is
    two adjacent columns or, with `halves`, columns `i` and `R / 2 + i` of those.
    Then R is a power of two that divides `start` and the width. `inverse` negates
    the sines. The arithmetic is in f32, and is rounded once. A position outside
    the table makes the rotated columns NaN.

    ```mlir
    func.func @rotate(%q: tensor<?x64x512xbf16>, %table: tensor<?x64xf32>, %positions: tensor<?xi64>) {
      %rotated = mla.rope %q, %table[%positions]
          : tensor<?x64x512xbf16>, tensor<?x64xf32>, tensor<?xi64>
      return
    }
    ```
  }];
  let arguments = (ins RankedTensorOf<[BF16, F16, F32]>:$rows, 2DTensorOf<[BF16, F16, F32]>:$table,
                       RankedTensorOf<[I32, I64]>:$positions,
                       OptionalAttr<ConfinedAttr<I64Attr, [IntNonNegative]>>:$start,
                       UnitAttr:$halves, UnitAttr:$inverse);
  let results = (outs RankedTensorOf<[BF16, F16, F32]>:$result);
  let assemblyFormat = [{
    $rows `,` $table `[` $positions `]`
    oilist(`start` `(` $start `)` | `halves` $halves | `inverse` $inverse)
    attr-dict `:` type($rows) `,` type($table) `,` type($positions)
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    int64_t getWidth() { return getType().getShape().back(); }
    int64_t getRotatedWidth() { return getTable().getType().getDimSize(1); }
    int64_t getFirstRotated() { return getStart().value_or(getWidth() - getRotatedWidth()); }
  }];
}

def MLA_YieldOp : MLA_Op<"yield", [
    ParentOneOf<["AttentionOp", "IndexScoresOp", "MapOp", "MapRowsOp", "OnlineReduceOp"]>,
    Pure, Terminator]> {
  let summary = "Gives a region's results";
  let description = [{
    ```text
    region(...) = values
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
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

#endif // MLAC_DIALECT_MLA_ROWOPS_TD
