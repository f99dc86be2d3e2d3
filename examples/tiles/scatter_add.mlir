// Written at the Tiles level: gradient[rows[b, i]] += x[b, i], and counts[rows[b, i]] += 1.
// Block b has the tile x[b]. Rows may repeat, and one that is out of range is skipped.

!x = memref<?x16x64xf32, strided<[?, ?, 1]>>
!rows = memref<?x16xi32, strided<[?, ?]>>
!gradient = memref<?x64xf32, strided<[?, 1]>>
!counts = memref<?xi32, strided<[?]>>
!tile = tensor<16x64xf32>
!vector = tensor<16xi32>

func.func @add(%x: !x {mla_tile.alignment = 16}, %rows: !rows,
               %gradient: !gradient {mla_tile.written}, %counts: !counts {mla_tile.written}) {
  %c0 = arith.constant 0 : index
  %tiles = memref.dim %x, %c0 : !x
  %listed = memref.dim %rows, %c0 : !rows
  %same_tiles = arith.cmpi eq, %listed, %tiles : index
  mla_tile.require %same_tiles, "'rows' has {0} tiles, but 'x' has {1}"(%listed, %tiles)
  %keys = memref.dim %gradient, %c0 : !gradient
  %counted = memref.dim %counts, %c0 : !counts
  %same_keys = arith.cmpi eq, %counted, %keys : index
  mla_tile.require %same_keys, "'counts' has {0} rows, but 'gradient' has {1}"(%counted, %keys)
  mla_tile.launch @kernels::@add_rows blocks(%tiles) (%x, %rows, %gradient, %counts)
      : !x, !rows, !gradient, !counts
  return
}

module @kernels {
  mla_tile.kernel @add_rows(%x: !x, %rows: !rows, %gradient: !gradient, %counts: !counts) {
    %c0 = arith.constant 0 : index
    %block = mla_tile.block_id
    %b = arith.index_cast %block : i32 to index
    %keys = memref.dim %counts, %c0 : !counts
    %own = mla_tile.map -> !vector {
    ^bb0(%i: i32):
      mla_tile.yield %i : i32
    }
    %to = mla_tile.map -> !vector {
    ^bb0(%i: i32):
      %at = arith.index_cast %i : i32 to index
      %row = mla_tile.load %rows[%b, %at] : !rows
      %wide = arith.index_cast %row : i32 to index
      %fits = arith.cmpi slt, %wide, %keys : index
      %skip = arith.constant -1 : i32
      %valid = arith.select %fits, %row, %skip : i32
      mla_tile.yield %valid : i32
    }
    %ones = mla_tile.map -> !vector {
    ^bb0(%i: i32):
      %one = arith.constant 1 : i32
      mla_tile.yield %one : i32
    }
    %tile = mla_tile.gather %x[%b, %c0, %c0] rows %own along 1 : !x, !vector -> !tile
    mla_tile.scatter_add %tile to %gradient[%c0, %c0] rows %to along 0 : !tile, !gradient, !vector
    mla_tile.scatter_add %ones to %counts[%c0] rows %to along 0 : !vector, !counts, !vector
  }
}
