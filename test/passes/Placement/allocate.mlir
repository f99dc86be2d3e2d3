// RUN: mla-opt --mla-allocate --split-input-file --verify-diagnostics %s | FileCheck %s

// Matrices come first, largest first, then vectors. A channel takes two 8-byte
// barriers for each slot.
// CHECK-LABEL: @side_by_side
// CHECK-SAME:  shared_bytes = 25120
// CHECK-NEXT:  ring "rows" at 24576
// CHECK-NEXT:  ring "query" at 16384
// CHECK-NEXT:  ring "keys" at 0
// CHECK-NEXT:  channel "keys"({{.*}}) at 25088
module attributes {mla_tile.target = "gfx942"} {
  mla_tile.kernel @side_by_side() {
    %rows = mla_tile.ring "rows" : <2 x <64xi32>>
    %query = mla_tile.ring "query" : <1 x <64x64xf16>>
    %keys = mla_tile.ring "keys" : <2 x <64x64xf16>>
    %channel = mla_tile.channel "keys"(%keys, %rows)
        : !mla_tile.ring<2 x <64x64xf16>>, !mla_tile.ring<2 x <64xi32>>
  }
}

// -----

!large = !mla_tile.ring<1 x <64x192xf32>>
!small = !mla_tile.ring<1 x <64x64xf32>>

// 48 KiB, 16 KiB and a channel do not fit 64 KiB. The small ring is written only
// once the large one has been released, so it moves in.
// CHECK-LABEL: @overlapped
// CHECK-SAME:  shared_bytes = 49168
// CHECK-NEXT:  ring "large" at 0
// CHECK-NEXT:  ring "small" at 0
module attributes {mla_tile.target = "gfx942"} {
  mla_tile.kernel @overlapped(%a: tensor<64x192xf32>, %b: tensor<64x64xf32>) {
    %large = mla_tile.ring "large" : !large
    %small = mla_tile.ring "small" : !small
    %channel = mla_tile.channel "large"(%large) : !large
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %first = mla_tile.slot %large[%c0] : !large
    %second = mla_tile.slot %small[%c0] : !small
    mla_tile.role "writer" warps 4 {
      mla_tile.write %a to %first : tensor<64x192xf32>, <64x192xf32>
      mla_tile.commit %channel[%c0]
      mla_tile.acquire %channel[%c1]
      mla_tile.write %b to %second : tensor<64x64xf32>, <64x64xf32>
    }
    mla_tile.role "reader" warps 4 {
      mla_tile.wait %channel[%c0]
      %tile = mla_tile.read %first : <64x192xf32> -> tensor<64x192xf32>
      mla_tile.release %channel[%c0]
    }
  }
}

// -----

!large = !mla_tile.ring<1 x <64x192xf32>>
!small = !mla_tile.ring<1 x <64x128xf32>>

// Nothing orders these two writes, so the rings cannot overlap.
module attributes {mla_tile.target = "gfx942"} {
  // expected-error @below {{the schedule needs 81920 bytes of shared memory, but 'gfx942' has 65536}}
  // expected-note @below {{the largest rings are 'large' (49152) 'small' (32768)}}
  mla_tile.kernel @unordered(%a: tensor<64x192xf32>, %b: tensor<64x128xf32>) {
    %large = mla_tile.ring "large" : !large
    %small = mla_tile.ring "small" : !small
    mla_tile.role "writer" warps 4 {
      %c0 = arith.constant 0 : i32
      %first = mla_tile.slot %large[%c0] : !large
      %second = mla_tile.slot %small[%c0] : !small
      mla_tile.write %a to %first : tensor<64x192xf32>, <64x192xf32>
      mla_tile.write %b to %second : tensor<64x128xf32>, <64x128xf32>
    }
  }
}
