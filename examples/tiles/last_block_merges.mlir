// Written at the Tiles level: out = sum over p of 2 * x[p], in one launch. Block p
// writes its part to the workspace, and the last block to finish adds them all, in
// order. `finished` must start at 0, and is 0 again afterwards.

!x = memref<?x16x64xf32, strided<[?, ?, 1]>>
!parts = memref<?x16x64xf32>
!out = memref<16x64xf32, strided<[?, 1]>>
!tile = tensor<16x64xf32>

func.func @merge(%x: !x {mla_tile.alignment = 16}, %finished: memref<1xi32> {mla_tile.written})
    -> (!out {mla.name = "out"}) {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %c64 = arith.constant 64 : index
  %count = memref.dim %x, %c0 : !x
  %some = arith.cmpi sgt, %count, %c0 : index
  mla_tile.require %some, "'x' has no parts"()
  %parts = mla_tile.workspace [%count, %c16, %c64] : !parts
  %out = mla_tile.output [%c16, %c64] : !out
  mla_tile.launch @kernels::@merge_parts blocks(%count) (%x, %finished, %parts, %out)
      : !x, memref<1xi32>, !parts, !out
  return %out : !out
}

module @kernels {
  mla_tile.kernel @merge_parts(%x: !x, %finished: memref<1xi32>, %parts: !parts, %out: !out) {
    %c0 = arith.constant 0 : index
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %block = mla_tile.block_id
    %blocks = mla_tile.block_count
    %part = arith.index_cast %block : i32 to index
    %rows = mla_tile.map -> tensor<16xi32> {
    ^bb0(%i: i32):
      mla_tile.yield %i : i32
    }
    %own = mla_tile.gather %x[%part, %c0, %c0] rows %rows along 1 : !x, tensor<16xi32> -> !tile
    %doubled = mla_tile.map tiles(%own : !tile) -> !tile {
    ^bb0(%i: i32, %j: i32, %value: f32):
      %twice = arith.addf %value, %value : f32
      mla_tile.yield %twice : f32
    }
    mla_tile.scatter %doubled to %parts[%part, %c0, %c0] rows %rows along 1 : !tile, !parts, tensor<16xi32>

    // One thread counts for the block, once all its threads have stored.
    %ticket = mla_tile.table 1
    %thread = mla_tile.thread_id
    %is_first = arith.cmpi eq, %thread, %zero : i32
    mla_tile.sync global // stored
    scf.if %is_first {
      mla_tile.fence release
      %earlier = mla_tile.atomic_rmw add monotonic %one, %finished[%c0] : memref<1xi32>
      mla_tile.fence acquire
      mla_tile.set %ticket[%zero] = %earlier
    }
    mla_tile.sync global // counted
    %others = mla_tile.get %ticket[%zero]
    %done = arith.addi %others, %one : i32
    %is_last = arith.cmpi eq, %done, %blocks : i32

    scf.if %is_last {
      %nothing = mla_tile.map -> !tile {
      ^bb0(%i: i32, %j: i32):
        %none = arith.constant 0.0 : f32
        mla_tile.yield %none : f32
      }
      %total = scf.for %other = %zero to %blocks step %one iter_args(%sum = %nothing) -> !tile : i32 {
        %at = arith.index_cast %other : i32 to index
        %term = mla_tile.gather %parts[%at, %c0, %c0] rows %rows along 1 {coherent} : !parts, tensor<16xi32> -> !tile
        %next = mla_tile.map tiles(%sum, %term : !tile, !tile) -> !tile {
        ^bb0(%i: i32, %j: i32, %a: f32, %b: f32):
          %both = arith.addf %a, %b : f32
          mla_tile.yield %both : f32
        }
        scf.yield %next : !tile
      }
      mla_tile.scatter %total to %out[%c0, %c0] rows %rows along 0 : !tile, !out, tensor<16xi32>
      scf.if %is_first {
        memref.store %zero, %finished[%c0] : memref<1xi32>
      }
    }
  }
}
