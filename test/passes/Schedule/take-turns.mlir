// RUN: mla-opt --mla-take-turns %s | FileCheck %s

// With more registers the tile fits. One that is only moved needs no turns either.
// RUN: sed 's/registers 40/registers 232/' %s | mla-opt --mla-take-turns | FileCheck %s --check-prefix=WHOLE
// RUN: sed 's/write %negated/write %%tile/; /^ *%negated =/,/^      }/d' %s | mla-opt --mla-take-turns \
// RUN:   | FileCheck %s --check-prefix=WHOLE
// WHOLE-NOT: mla_tile.in_turns
// WHOLE:     mla_tile.write

// RUN: sed '/^module/s/sm_90a/cpu/' %s | not mla-opt --mla-take-turns 2>&1 | FileCheck %s --check-prefix=HOST
// HOST: error: this pass needs a GPU, but the target is 'cpu'

!tile = tensor<64x256xf16>
!ring = !mla_tile.ring<1 x <64x256xf16>>

// A thread's share is 128 elements, and it has 40 registers. The load moves to after the acquire.
// CHECK-LABEL: @large
// CHECK:       mla_tile.role "producer"
// CHECK-NEXT:    mla_tile.acquire
// CHECK-NEXT:    mla_tile.in_turns 8 {
// CHECK:           %[[TILE:.*]] = mla_tile.gather
// CHECK-NEXT:      %[[NEGATED:.*]] = mla_tile.map tiles(%[[TILE]] :
// CHECK:           mla_tile.write %[[NEGATED]]
// CHECK-NEXT:    }
// CHECK-NEXT:    mla_tile.commit
module attributes {mla_tile.target = "sm_90a"} {
  mla_tile.kernel @large(%in: memref<?x256xf16>, %origin: index, %message: i32) {
    %ring = mla_tile.ring "query" : <1 x <64x256xf16>>
    %channel = mla_tile.channel "query"(%ring) : !ring
    mla_tile.role "producer" warps 4 registers 40 {
      %rows = mla_tile.map -> tensor<64xi32> {
      ^bb0(%i: i32):
        mla_tile.yield %i : i32
      }
      %tile = mla_tile.gather %in[%origin, %origin] rows %rows along 0 : memref<?x256xf16>, tensor<64xi32> -> !tile
      %negated = mla_tile.map tiles(%tile : !tile) -> !tile {
      ^bb0(%i: i32, %j: i32, %x: f16):
        %y = arith.negf %x : f16
        mla_tile.yield %y : f16
      }
      mla_tile.acquire %channel[%message]
      %slot = mla_tile.slot %ring[%message] : <1 x <64x256xf16>>
      mla_tile.write %negated to %slot : !tile, <64x256xf16>
      mla_tile.commit %channel[%message]
    }
  }
}
