// A product of 64x64x32 on four warps becomes each target's own instructions.

// DEFINE: %{lower} = --mla-select-atoms --mla-assign-layouts --mla-distribute
// RUN: mla-opt %s --mla-select-schedule=target=sm_90a %{lower} | FileCheck %s --check-prefix=SM90
// RUN: mla-opt %s --mla-select-schedule=target=sm_80 %{lower} | FileCheck %s --check-prefix=SM80
// RUN: mla-opt %s --mla-select-schedule=target=gfx942 %{lower} | FileCheck %s --check-prefix=GFX942
// RUN: mla-opt %s --mla-select-schedule=target=gfx950 %{lower} | FileCheck %s --check-prefix=GFX950

// The warps work together on two steps of 16, straight from shared memory.
// SM90-NOT:       nvvm.ldmatrix
// SM90:           wgmma.fence
// SM90-COUNT-2:   nvvm.wgmma.mma_async {{.*}}m = 64, n = 64, k = 16
// SM90:           nvvm.wgmma.commit.group
// SM90:           wgmma.wait_group.sync.aligned 0

// Elsewhere each warp computes 32x32 from registers.
// SM80:           nvvm.ldmatrix
// SM80-COUNT-16:  nvvm.mma.sync {{.*}}m = 16, n = 8, k = 16
// SM80-NOT:       nvvm.mma.sync
// GFX942-COUNT-8: rocdl.mfma.f32.16x16x16bf16
// GFX942-NOT:     rocdl.mfma
// GFX950-COUNT-4: rocdl.mfma.f32.16x16x32.bf16
// GFX950-NOT:     rocdl.mfma

!factor = !mla_tile.shared<64x32xbf16>
!sum = !mla_tile.shared<64x64xf32>

mla_tile.kernel @product(%n: i32) {
  %factors = mla_tile.ring "factors" at 0 : <1 x !factor>
  %sums = mla_tile.ring "sums" at 4096 : <1 x !sum>
  mla_tile.role "all" warps 4 {
    %factor = mla_tile.slot %factors[%n] : <1 x !factor>
    %slot = mla_tile.slot %sums[%n] : <1 x !sum>
    %sum = mla_tile.contract %factor, %factor transposed : !factor, !factor -> tensor<64x64xf32>
    mla_tile.write %sum to %slot : tensor<64x64xf32>, !sum
  }
}
