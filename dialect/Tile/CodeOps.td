// Making tiles of FP8 and FP4, for products to take.

#ifndef MLAC_DIALECT_TILE_CODEOPS_TD
#define MLAC_DIALECT_TILE_CODEOPS_TD

include "dialect/Tile/Layouts.td"

def Tile_EncodeOp : Tile_Op<"encode", [Pure]> {
  let summary = "Rounds a tile to f16, FP8 or FP4";
  let description = [{
    ```text
    scales[i, g] = the least power of two, from 2^-126, that brings group g of
                   row i within the codes' range
    codes[i, j]  = tile[i, j] / scales[i, j / group], rounded to nearest even
    ```

    Codes of `i8` hold two `f4E2M1FN` each. `scales` is a vector of f32, with whole
    rows as groups, or a matrix of f32 or `f8E8M0FNU`. Without it, nothing divides.
    A group that holds NaN or an infinity gets a scale that is not finite, so all
    that it stands for is not finite. Tiling omits `scales` only for FP8 weights,
    which the softmax keeps within the codes' range.

    ```mlir
    func.func @queries(%q: tensor<32x576xbf16>) {
      %codes, %scales = mla_tile.encode %q
          : tensor<32x576xbf16> -> tensor<32x288xi8>, tensor<32x18xf8E8M0FNU>
      return
    }
    ```
  }];
  let arguments = (ins Tile_TileOf<[BF16, F16, F32], [2], "2D tile">:$tile);
  let results = (outs Tile_TileOf<[F16, F8E4M3FN, F8E4M3FNUZ, I8], [2], "2D tile">:$codes,
                      Optional<AnyTypeOf<[Tile_TileOf<[F32], [1, 2], "tile">,
                                          Tile_TileOf<[F8E8M0FNU], [2], "2D tile">]>>:$scales);
  let assemblyFormat = "$tile attr-dict `:` type($tile) `->` type($codes) (`,` type($scales)^)?";
  let hasVerifier = 1;
}

def Tile_TranscodeOp : Tile_Op<"transcode", [DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "Turns MXFP4 rows into FP8 whose scales run down the columns";
  let description = [{
    ```text
    block_scales[b, g] = max_i scales[i, g] / 64, over the 32 rows i of block b
    values[i, j]       = codes[i, j] * scales[i, j / 32] / block_scales[i / 32, j / 32]
    ```

    A product that sums over rows can take those. They are exact but where a scale
    is below 2^-14 of its block's largest. Columns past the results' are not read.

    ```mlir
    func.func @values(%codes: !mla_tile.shared<64x288xi8>, %scales: !mla_tile.shared<64x18xf8E8M0FNU>) {
      %values, %block_scales = mla_tile.transcode %codes, %scales
          : !mla_tile.shared<64x288xi8>, !mla_tile.shared<64x18xf8E8M0FNU>
          -> tensor<64x512xf8E4M3FN>, tensor<2x16xf8E8M0FNU>
      return
    }
    ```
  }];
  let arguments = (ins Tile_MatrixOperand:$codes, Tile_MatrixOperand:$scales);
  let results = (outs Tile_TileOf<[F8E4M3FN], [2], "2D tile">:$values,
                      Tile_TileOf<[F8E8M0FNU], [2], "2D tile">:$block_scales);
  let assemblyFormat = [{
    $codes `,` $scales attr-dict `:` type($codes) `,` type($scales)
    `->` type($values) `,` type($block_scales)
  }];
  let hasVerifier = 1;
}

#endif // MLAC_DIALECT_TILE_CODEOPS_TD
