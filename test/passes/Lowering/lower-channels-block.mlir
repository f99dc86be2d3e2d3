// RUN: mla-opt %s --mla-lower-channels | FileCheck %s --implicit-check-not=barrier

!slot = !mla_tile.shared<64xf32>
!ring = !mla_tile.ring<1 x !slot>

// One role with no copies needs only the block's barrier, and one of those serves
// every signal before it.
module attributes {mla_tile.target = "gfx942"} {
  mla_tile.kernel @one_role(%tile: tensor<64xf32>, %n: i32) {
    %max_ring = mla_tile.ring "max" at 0 : !ring
    %sum_ring = mla_tile.ring "sum" at 256 : !ring
    %max = mla_tile.channel "max"(%max_ring) at 512 : !ring
    %sum = mla_tile.channel "sum"(%sum_ring) at 528 : !ring
    %max_slot = mla_tile.slot %max_ring[%n] : !ring
    %sum_slot = mla_tile.slot %sum_ring[%n] : !ring
    mla_tile.role "all" warps 4 {
      // CHECK:         rocdl.s.barrier
      // CHECK-COUNT-2: mla_tile.write
      mla_tile.acquire %max[%n]
      mla_tile.write %tile to %max_slot : tensor<64xf32>, !slot
      mla_tile.commit %max[%n]
      mla_tile.acquire %sum[%n]
      mla_tile.write %tile to %sum_slot : tensor<64xf32>, !slot
      mla_tile.commit %sum[%n]

      // CHECK:         rocdl.s.barrier
      mla_tile.wait %max[%n]
      mla_tile.release %max[%n]
      mla_tile.wait %sum[%n]
      mla_tile.release %sum[%n]

      // What the previous trip signalled is not known.
      // CHECK:         scf.for
      // CHECK:           rocdl.s.barrier
      // CHECK:           mla_tile.write
      scf.for %trip = %n to %n step %n : i32 {
        mla_tile.acquire %max[%trip]
        mla_tile.write %tile to %max_slot : tensor<64xf32>, !slot
        mla_tile.commit %max[%trip]
      }
    }
  }
}
