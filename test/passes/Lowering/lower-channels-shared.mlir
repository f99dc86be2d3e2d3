// DEFINE: %{target} = sm_90a
// DEFINE: %{lower} = mla-opt --mla-select-schedule=target=%{target} --mla-lower-channels --canonicalize
// RUN: %{lower} %s | FileCheck %s

// RUN: sed 's/, cluster = 2, share = .keys.//' %s | not %{lower} 2>&1 | FileCheck %s --check-prefix=ALONE
// ALONE: error: 'mla_tile.channel' op is shared, so needs a cluster and cannot carry copies
// REDEFINE: %{target} = sm_80
// RUN: not %{lower} %s 2>&1 | FileCheck %s --check-prefix=SM80
// SM80: error: 'mla_tile.kernel' op has a cluster, which 'sm_80' cannot form

!slot = !mla_tile.shared<64x64xf16>
!ring = !mla_tile.ring<1 x !slot>

// The block's own 64 threads commit. The four reading warps of both blocks release.
// CHECK:      nvvm.mbarrier.init %{{.*}}, %c64_i32
// CHECK:      nvvm.mbarrier.init %{{.*}}, %c8_i32
// No block starts before the other's barriers are ready.
// CHECK:      nvvm.cluster.arrive
// CHECK-NEXT: nvvm.cluster.wait
mla_tile.kernel @handover(%tile: tensor<64x64xf16>) attributes {
    schedule = #mla_tile.schedule<heads = 64, tokens = 64, cluster = 2, share = [keys]>} {
  %ring = mla_tile.ring "keys" at 0 : !ring
  %keys = mla_tile.channel "keys"(%ring) shared at 8192 : !ring
  %n = arith.constant 0 : i32
  %slot = mla_tile.slot %ring[%n] : !ring

  // One thread tells the barrier to expect the other block's half of the slot.
  // CHECK-LABEL: role "writer"
  // CHECK:       %[[COMMITTED:.*]] = llvm.getelementptr %{{.*}}[8192]
  // CHECK-NEXT:  mla_tile.write {{.*}} barrier(%[[COMMITTED]] :
  // CHECK-NOT:   fence
  // CHECK:       %[[BYTES:.*]] = arith.select %{{.*}}, %c4096_i32, %c0_i32
  // CHECK:       nvvm.mbarrier.arrive.expect_tx %{{.*}}, %[[BYTES]] :
  mla_tile.role "writer" warps 2 {
    mla_tile.acquire %keys[%n]
    mla_tile.write %tile to %slot : tensor<64x64xf16>, !slot
    mla_tile.commit %keys[%n]
  }

  // The fence is the reader's. A lane for each block releases there.
  // CHECK-LABEL: role "reader"
  // CHECK:       nvvm.mbarrier.try_wait.parity
  // CHECK-NEXT:  nvvm.fence.proxy
  // CHECK-NEXT:  mla_tile.mma
  // CHECK:       arith.cmpi {{.}}lt, %[[LANE:.*]], %c2_i32
  // CHECK:       llvm.inline_asm "mapa{{.*}}, %[[LANE]] :
  // CHECK:       mbarrier.arrive.shared::cluster
  mla_tile.role "reader" warps 4 {
    mla_tile.wait %keys[%n]
    %future = mla_tile.mma "wgmma" %slot, %slot : !slot, !slot -> <tensor<64x64xf32>>
    mla_tile.release %keys[%n]
  }

  // Nor does one end while the other may still signal it.
  // CHECK:      nvvm.cluster.arrive
  // CHECK-NEXT: nvvm.cluster.wait
  // CHECK-NEXT: mla_tile.yield
}
