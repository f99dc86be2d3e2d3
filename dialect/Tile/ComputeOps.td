// Arithmetic on tiles.

#ifndef MLAC_DIALECT_TILE_COMPUTEOPS_TD
#define MLAC_DIALECT_TILE_COMPUTEOPS_TD

include "dialect/Tile/Layouts.td"

def Tile_MapOp : Tile_Op<"map", [
    AttrSizedOperandSegments, RecursiveMemoryEffects, RecursivelySpeculatable,
    SingleBlock, DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "Computes each element of a tile from scalars";
  let description = [{
    ```text
    result[i, j] = region(i, j, tiles[i, j]..., rows[i]..., columns[j]...)
    ```

    For a vector there is no `j`, and no `rows` or `columns`. The coordinates
    are `i32`. This one op stands for constants, ranges, broadcasts and all
    elementwise arithmetic. If the region stores, so do all threads that hold a
    copy of the element.

    Two maps with no operands may be alike and yet need different layouts. So until
    it has a layout, such a map counts as allocating its tile, and CSE keeps both.

    Any one of three attributes promises that the region often returns its one
    tile's element as it is, so that a thread may skip all of its own at once:

    | Attribute | Nothing changes where |
    |---|---|
    | `unless_one` | The first of `rows` is 1. |
    | `unless_in_range` | The first of `columns` is not negative, is less than the first of any `rows`, and is no less than the second. |
    | `unless_finite` | The element, an f32, is finite. If the result is unused, a thread may also run the region just once, on the sum of its elements. |

    ```mlir
    func.func @rescale(%acc: tensor<64x256xf32>, %alpha: tensor<64xf32>) {
      %scaled = mla_tile.map tiles(%acc : tensor<64x256xf32>) rows(%alpha : tensor<64xf32>)
          -> tensor<64x256xf32> {
      ^bb0(%i: i32, %j: i32, %value: f32, %factor: f32):
        %product = arith.mulf %value, %factor : f32
        mla_tile.yield %product : f32
      }
      return
    }
    ```
  }];
  let arguments = (ins Variadic<Tile_Tile>:$tiles, Variadic<Tile_Vector>:$rows,
                       Variadic<Tile_Vector>:$columns, UnitAttr:$unless_one,
                       UnitAttr:$unless_in_range, UnitAttr:$unless_finite);
  let results = (outs Tile_Tile:$result);
  let regions = (region SizedRegion<1>:$region);
  let builders = [OpBuilder<(ins "::llvm::ArrayRef<int64_t>":$shape,
      "const MapInputs &":$inputs,
      "::llvm::function_ref<::mlir::Value(MapScalars)>":$body)>];
  let assemblyFormat = [{
    (`tiles` `(` $tiles^ `:` type($tiles) `)`)? (`rows` `(` $rows^ `:` type($rows) `)`)?
    (`columns` `(` $columns^ `:` type($columns) `)`)?
    `->` type($result) attr-dict-with-keyword $region
  }];
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    /// Emits a copy of the region for one element, and returns its result.
    ::mlir::Value inlineElement(::mlir::OpBuilder &builder,
                                ::mlir::ValueRange arguments);
  }];
}

def Tile_ReductionKind : I32EnumAttr<"ReductionKind", "way to reduce a row", [
    I32EnumAttrCase<"Add", 0, "add">, I32EnumAttrCase<"Max", 1, "max">,
    I32EnumAttrCase<"Maximum", 2, "maximum">]> {
  let cppNamespace = "::mlac::tile";
}

def Tile_ReduceOp : Tile_Op<"reduce", [
    Pure, AllElementTypesMatch<["tile", "result"]>]> {
  let summary = "Reduces each row of a tile, or each group of its columns";
  let description = [{
    ```text
    result[i] = kind_j tile[i, j], or
    result[i, g] = kind_j tile[i, g * n + j], for j below n
    ```

    The types give n, which is a power of two. The layout fixes the order, so
    results repeat. `max` passes over NaN, and `maximum` keeps it.

    ```mlir
    func.func @row_max(%scores: tensor<64x64xf32>) {
      %max = mla_tile.reduce max %scores : tensor<64x64xf32> -> tensor<64xf32>
      return
    }
    ```
  }];
  let arguments = (ins Tile_ReductionKind:$kind, Tile_Accumulator:$tile);
  let results = (outs Tile_Tile:$result);
  let assemblyFormat = "$kind $tile attr-dict `:` type($tile) `->` type($result)";
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// The columns that one result is of.
    int64_t getGroup();
    ::mlir::Value combine(Emitter &b, ::mlir::Value lhs, ::mlir::Value rhs);
  }];
}

def Tile_FoldOp : Tile_Op<"fold", [Pure, AllElementTypesMatch<["tile", "weights"]>]> {
  let summary = "Takes a weighted sum of each group of a tile's rows";
  let description = [{
    ```text
    result[i, j] = sum_h weights[i * group + h] * tile[i * group + h, j], for h below group
    ```

    The types give the group, which is a power of two. The layout fixes the
    order of the sum.

    ```mlir
    func.func @heads(%products: tensor<256x128xf32>, %weights: tensor<256xf32>) {
      %sums = mla_tile.fold %products by %weights
          : tensor<256x128xf32>, tensor<256xf32> -> tensor<4x128xf32>
      return
    }
    ```
  }];
  let arguments = (ins Tile_Accumulator:$tile, Tile_Vector:$weights);
  let results = (outs Tile_Accumulator:$result);
  let assemblyFormat =
      "$tile `by` $weights attr-dict `:` type($tile) `,` type($weights) `->` type($result)";
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    int64_t getGroup() { return getTile().getType().getDimSize(0) / getType().getDimSize(0); }
  }];
}

def Tile_RepeatOp : Tile_Op<"repeat", [Pure, AllElementTypesMatch<["tile", "result"]>]> {
  let summary = "Repeats each column of a tile";
  let description = [{
    ```text
    result[i, j] = tile[i, j / n]
    ```

    The types give n, which is a power of two.

    ```mlir
    func.func @spread(%scales: tensor<64x8xf32>) {
      %wide = mla_tile.repeat %scales : tensor<64x8xf32> -> tensor<64x256xf32>
      return
    }
    ```
  }];
  let arguments = (ins Tile_Matrix:$tile);
  let results = (outs Tile_Matrix:$result);
  let assemblyFormat = "$tile attr-dict `:` type($tile) `->` type($result)";
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    int64_t getGroup() { return getType().getDimSize(1) / getTile().getType().getDimSize(1); }
  }];
}

def Tile_SwapColumnsOp : Tile_Op<"swap_columns", [Pure, AllElementTypesMatch<["tile", "result"]>]> {
  let summary = "Swaps a tile's columns in pairs";
  let description = [{
    ```text
    result[i, j] = tile[i, j xor distance]
    ```

    ```mlir
    func.func @partners(%tile: tensor<64x256xf32>) {
      %partners = mla_tile.swap_columns %tile by 1 : tensor<64x256xf32> -> tensor<64x256xf32>
      return
    }
    ```
  }];
  let arguments = (ins Tile_Accumulator:$tile, ConfinedAttr<I64Attr, [IntPowerOf2]>:$distance);
  let results = (outs Tile_Accumulator:$result);
  let assemblyFormat = "$tile `by` $distance attr-dict `:` type($tile) `->` type($result)";
  let hasVerifier = 1;
}

def Tile_SliceOp : Tile_Op<"slice", [Pure, AllElementTypesMatch<["tile", "result"]>]> {
  let summary = "Takes some of a tile's columns";
  let description = [{
    ```text
    result[i, j] = tile[i, start + j]
    ```

    Both have one layout, so no element changes its thread.

    ```mlir
    func.func @right_half(%tile: tensor<64x512xbf16>) {
      %right = mla_tile.slice %tile from 256 : tensor<64x512xbf16> -> tensor<64x256xbf16>
      return
    }
    ```
  }];
  let arguments = (ins Tile_Matrix:$tile, ConfinedAttr<I64Attr, [IntNonNegative]>:$start);
  let results = (outs Tile_Matrix:$result);
  let assemblyFormat = "$tile `from` $start attr-dict `:` type($tile) `->` type($result)";
  let hasVerifier = 1;
}

#endif // MLAC_DIALECT_TILE_COMPUTEOPS_TD
