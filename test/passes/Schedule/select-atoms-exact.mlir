// RUN: mla-opt %s --mla-select-schedule=target=sm_90a --mla-select-atoms \
// RUN:   | FileCheck %s -DQUICK=wgmma.fp8 -DEXACT=mma.sync.widening
// RUN: mla-opt %s --mla-select-schedule=target=sm_89 --mla-select-atoms \
// RUN:   | FileCheck %s -DQUICK=mma.sync.fp8 -DEXACT=mma.sync.widening

#schedule = #mla_tile.schedule<heads = 64, tokens = 64, swap = [score]>
!codes = !mla_tile.shared<64x64xf8E4M3FN>

// An exact product avoids short sums, and is swapped like the one that it repeats.
// CHECK: mla_tile.mma "[[QUICK]]" swapped %arg0, %arg1
// CHECK: mla_tile.mma "[[EXACT]]" swapped %arg0, %arg1
// CHECK: mla_tile.mma "[[EXACT]]" %arg0, %arg0
mla_tile.kernel @products(%q: !codes, %k: !codes) attributes {schedule = #schedule} {
  mla_tile.role "all" warps 4 {
    mla_tile.stage "score" {
      %quick = mla_tile.contract %q, %k transposed : !codes, !codes -> tensor<64x64xf32>
    }
    %again = mla_tile.contract exact %q, %k transposed : !codes, !codes -> tensor<64x64xf32>
    %other = mla_tile.contract exact %q, %q transposed : !codes, !codes -> tensor<64x64xf32>
  }
}
