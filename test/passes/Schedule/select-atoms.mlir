// RUN: mla-opt %s --mla-select-schedule=target=sm_90a --mla-select-atoms | FileCheck %s -DWIDE=wgmma -DNARROW=wgmma
// RUN: mla-opt %s --mla-select-schedule=target=sm_80 --mla-select-atoms | FileCheck %s -DWIDE=mma.sync -DNARROW=mma.sync
// RUN: mla-opt %s --mla-select-schedule=target=gfx942 --mla-select-atoms | FileCheck %s -DWIDE=mfma.k16 -DNARROW=mfma.k16
// RUN: mla-opt %s --mla-select-schedule=target=gfx950 --mla-select-atoms | FileCheck %s -DWIDE=mfma.k32 -DNARROW=mfma.k16

// Patterns may overlap.
#schedule = #mla_tile.schedule<heads = 64, tokens = 64, swap = [narrow, narrow.left]>
!wide = !mla_tile.shared<64x64xbf16>
!narrow = !mla_tile.shared<64x16xbf16>
!acc = tensor<64x64xf32>

// Each product gets the target's first instruction that divides it, and is awaited
// at once until pipelining says otherwise.
// CHECK:      %[[FUTURE:.*]] = mla_tile.mma "[[WIDE]]" %arg0, %arg0 transposed :
// CHECK-NEXT: %[[SUM:.*]] = mla_tile.await %[[FUTURE]] :
// CHECK:      %[[FUTURE:.*]] = mla_tile.mma "[[NARROW]]" swapped %arg1, %arg1 transposed into(%[[SUM]] :
// CHECK-NEXT: mla_tile.await %[[FUTURE]] :
mla_tile.kernel @products(%wide: !wide, %narrow: !narrow) attributes {schedule = #schedule} {
  mla_tile.role "all" warps 4 {
    %first = mla_tile.contract %wide, %wide transposed : !wide, !wide -> !acc
    mla_tile.stage "narrow.left" {
      %second = mla_tile.contract %narrow, %narrow transposed into %first : !narrow, !narrow -> !acc
    }
  }
}

// A stage with nothing to do may still be swapped.
// CHECK-LABEL: @idle_swap
// CHECK-NEXT:    mla_tile.stage "accumulate" {
module attributes {mla_tile.target = "sm_80"} {
  mla_tile.kernel @idle_swap() attributes {
      schedule = #mla_tile.schedule<heads = 8, tokens = 64, swap = [accumulate]>} {
    mla_tile.stage "accumulate" {}
  }
}
