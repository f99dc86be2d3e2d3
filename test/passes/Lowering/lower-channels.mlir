// DEFINE: %{lower} = --mla-lower-channels --canonicalize
// RUN: mla-opt %s --mla-select-schedule=target=sm_90a %{lower} | FileCheck %s --check-prefix=SM90
// RUN: mla-opt %s --mla-select-schedule=target=sm_80 %{lower} | FileCheck %s --check-prefix=SM80
// RUN: mla-opt %s --mla-select-schedule=target=gfx942 %{lower} | FileCheck %s --check-prefix=AMD

!slot = !mla_tile.shared<64x64xf16>
!ring = !mla_tile.ring<2 x !slot>

// Message 5 uses slot 1, whose barriers are at 16400 and 16408, in round 2. Two
// warps commit it, and the twelve of both readers release it.
// SM90:      %[[COMMITTED:.*]] = llvm.getelementptr %{{.*}}[16400]
// SM90-NEXT: nvvm.mbarrier.init %[[COMMITTED]], %c64_i32
// SM90-NEXT: %[[RELEASED:.*]] = llvm.getelementptr %{{.*}}[16408]
// SM90-NEXT: nvvm.mbarrier.init %[[RELEASED]], %c384_i32
// SM90:      nvvm.barrier
mla_tile.kernel @handover(%tile: tensor<64x64xf16>) {
  %ring = mla_tile.ring "keys" at 0 : !ring
  %keys = mla_tile.channel "keys"(%ring) at 16384 : !ring
  %n = arith.constant 5 : i32
  %slot = mla_tile.slot %ring[%n] : !ring

  // The writer waits for round 1 to be released. Only wgmma needs a fence to see
  // what threads wrote. AMD's barriers are counters, here of 2 rounds of 768 lanes.
  // SM90-LABEL: role "writer"
  // SM90-NEXT:  [16408]
  // SM90-NEXT:  nvvm.mbarrier.try_wait.parity %{{.*}}, %c1_i32,
  // SM90-NEXT:  mla_tile.write
  // SM90-NEXT:  [16400]
  // SM90-NEXT:  nvvm.fence.proxy
  // SM90-NEXT:  nvvm.mbarrier.arrive
  // SM80-LABEL: role "writer"
  // SM80:       nvvm.mbarrier.test.wait %{{.*}}, %c1_i32
  // SM80-NOT:   fence
  // SM80:       nvvm.mbarrier.arrive
  // AMD-LABEL:  role "writer"
  // AMD:        arith.subi %{{.*}}, %c1536_i32
  // AMD:        llvm.fence syncscope("workgroup") acquire
  // AMD-NEXT:   mla_tile.write
  // AMD:        llvm.fence syncscope("workgroup") release
  // AMD:        llvm.atomicrmw add %{{.*}}, %c64_i32
  mla_tile.role "writer" warps 2 {
    mla_tile.acquire %keys[%n]
    mla_tile.write %tile to %slot : tensor<64x64xf16>, !slot
    mla_tile.commit %keys[%n]
  }

  // A reader waits for round 2 to be committed: 3 rounds of 128 lanes on AMD.
  // SM90-LABEL: role "reader"
  // SM90-NEXT:  [16400]
  // SM90-NEXT:  nvvm.mbarrier.try_wait.parity %{{.*}}, %c0_i32,
  // SM90-NEXT:  mla_tile.mma
  // SM90-NEXT:  [16408]
  // SM90-NEXT:  nvvm.mbarrier.arrive
  // SM80-LABEL: role "reader"
  // SM80:       nvvm.mbarrier.test.wait %{{.*}}, %c0_i32
  // AMD-LABEL:  role "reader"
  // AMD:        arith.subi %{{.*}}, %c384_i32
  // AMD:        mla_tile.mma
  mla_tile.role "reader" warps 4 {
    mla_tile.wait %keys[%n]
    %future = mla_tile.mma "wgmma" %slot, %slot : !slot, !slot -> <tensor<64x64xf32>>
    mla_tile.release %keys[%n]
  }
  mla_tile.role "other" warps 8 {
    mla_tile.wait %keys[%n]
    mla_tile.release %keys[%n]
  }
}
