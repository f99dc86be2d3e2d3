// RUN: mla-opt %s --mla-select-schedule=target=sm_90a --mla-lower-channels | FileCheck %s
// RUN: not mla-opt %s --mla-select-schedule=target=gfx942 --mla-lower-channels 2>&1 \
// RUN:   | FileCheck %s --check-prefix=AMD

!ring = !mla_tile.ring<1 x <64x64xf16>>

// Copies arrive when they land, so even a single role needs a barrier for each slot.
// CHECK:      mla_tile.copy
// CHECK-NOT:  nvvm.mbarrier.arrive
// CHECK:      nvvm.cp.async.mbarrier.arrive {{.*}}noinc = true
// CHECK:      nvvm.mbarrier.try_wait.parity
// AMD:        error: 'mla_tile.channel' op carries copies, which 'gfx942' cannot make
mla_tile.kernel @copies(%in: memref<?x64xf16>, %rows: tensor<64xi32>, %origin: index, %n: i32) {
  %ring = mla_tile.ring "keys" at 0 : !ring
  %keys = mla_tile.channel "keys"(%ring) at 8192 : !ring
  mla_tile.role "all" warps 4 {
    %slot = mla_tile.slot %ring[%n] : !ring
    mla_tile.copy %in[%origin, %origin] rows %rows along 0 to %slot
        : memref<?x64xf16>, tensor<64xi32>, <64x64xf16>
    mla_tile.commit %keys[%n]
    mla_tile.wait %keys[%n]
  }
}
