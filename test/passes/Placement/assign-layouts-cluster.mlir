// DEFINE: %{assign} = mla-opt --mla-assign-layouts --mlir-print-local-scope
// RUN: %{assign} %s | FileCheck %s --check-prefix=SHARED
// RUN: sed 's/) shared :/) :/' %s | %{assign} | FileCheck %s --check-prefix=OWN

#fp8 = #mla.format<planes = [64], segments = [<width = 64, type = f8E4M3FN, offset = 0>]>
!tile = tensor<64x64xf16>
!ring = !mla_tile.ring<1 x <64x64xf16>>

// Rows for a shared channel are spread over the warps of both blocks, so the rank
// is a third bit of the warp, and each thread has one chunk of a row.
// SHARED:      mla_tile.fetch {{.*}} -> <tensor<64x64xf16, [[LAYOUT:#mla_tile.threads<[^>]*>]]>
// SHARED-NEXT: mla_tile.decode {{.*}} [[LAYOUT]]
// SHARED-NEXT: mla_tile.write
// SHARED-SAME:   threads<lanes = [(0, 8), (0, 16), (0, 32), (1, 0), (2, 0)], warps = [(4, 0), (8, 0), (16, 0)]>
// OWN:         mla_tile.write
// OWN-SAME:      threads<lanes = [(0, 16), (0, 32), (1, 0), (2, 0), (4, 0)], warps = [(8, 0), (16, 0)]>
module attributes {mla_tile.target = "sm_90a"} {
  mla_tile.kernel @halves(%in: memref<?x64xi8>, %origin: index, %n: i32) attributes {
      schedule = #mla_tile.schedule<heads = 64, tokens = 64, cluster = 2, share = [gather]>} {
    %ring = mla_tile.ring "gather" : !ring
    %keys = mla_tile.channel "gather"(%ring) shared : !ring
    mla_tile.role "producer" warps 4 {
      %slot = mla_tile.slot %ring[%n] : !ring
      %rows = mla_tile.map -> tensor<64xi32> {
      ^bb0(%i: i32):
        mla_tile.yield %i : i32
      }
      %packed = mla_tile.fetch %in[%origin, %origin] rows %rows along 0
          : memref<?x64xi8>, tensor<64xi32> -> <!tile, #fp8 from 0>
      %tile = mla_tile.decode %packed : <!tile, #fp8 from 0>
      mla_tile.write %tile to %slot : !tile, <64x64xf16>
    }
  }
}
