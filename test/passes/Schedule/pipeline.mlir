// RUN: mla-opt --mla-pipeline --split-input-file %s | FileCheck %s --implicit-check-not=mla_tile.stage

!rows = tensor<64xi32>

// A lead of 2 gives a prologue of two loads, and two tiles in flight around the
// loop. Loads are pure, so they run past the end without a branch.
// CHECK-LABEL: @leading_load
// CHECK:      %[[FIRST:.*]] = mla_tile.map
// CHECK:      %[[SECOND:.*]] = mla_tile.map
// CHECK:      scf.for %[[TRIP:.*]] = %{{.*}} iter_args(%[[NOW:.*]] = %[[FIRST]], %[[NEXT:.*]] = %[[SECOND]])
// CHECK-NEXT:   mla_tile.write %[[NOW]]
// CHECK-NOT:    scf.if
// CHECK:        %[[AHEAD:.*]] = arith.addi %[[TRIP]], %c2
// CHECK-NEXT:   %[[THIRD:.*]] = mla_tile.map
// CHECK:          arith.index_cast %[[AHEAD]]
// CHECK:        scf.yield %[[NEXT]], %[[THIRD]]
mla_tile.kernel @leading_load(%in: memref<?xi32>, %slot: !mla_tile.shared<64xi32>, %length: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %trips = mla_tile.count_tiles %length by 64
  scf.for %trip = %c0 to %trips step %c1 : i32 {
    %rows = mla_tile.stage "index" order 1 lead 2 -> !rows {
      %tile = mla_tile.map -> !rows {
      ^bb0(%i: i32):
        %at = arith.index_cast %trip : i32 to index
        %row = mla_tile.load %in[%at] : memref<?xi32>
        mla_tile.yield %row : i32
      }
      mla_tile.yield %tile : !rows
    }
    mla_tile.stage "use" order 0 {
      mla_tile.write %rows to %slot : !rows, <64xi32>
    }
  }
}

// -----

// A step with effects must not run past the end. Trip 0 always exists.
// CHECK-LABEL: @leading_write
// CHECK:      %[[TRIPS:.*]] = mla_tile.count_tiles
// CHECK-NOT:  scf.if
// CHECK:      mla_tile.write
// CHECK:      scf.for %[[TRIP:.*]] = %{{.*}} to %[[TRIPS]]
// CHECK:        %[[AHEAD:.*]] = arith.addi %[[TRIP]], %c1
// CHECK-NEXT:   %[[EXISTS:.*]] = arith.cmpi slt, %[[AHEAD]], %[[TRIPS]]
// CHECK-NEXT:   scf.if %[[EXISTS]]
// CHECK-NEXT:     mla_tile.write
mla_tile.kernel @leading_write(%rows: tensor<64xi32>, %slot: !mla_tile.shared<64xi32>, %length: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %trips = mla_tile.count_tiles %length by 64
  scf.for %trip = %c0 to %trips step %c1 : i32 {
    mla_tile.stage "send" order 0 lead 1 {
      mla_tile.write %rows to %slot : tensor<64xi32>, <64xi32>
    }
  }
}

// -----

!slot = !mla_tile.shared<64x64xf16>
!acc = tensor<64x64xf32>

// The next trip's scores start while this trip's sum is still running, so the sum's
// await leaves one product pending. The last trip is peeled, and scores nothing.
// CHECK-LABEL: @overlapped_products
// CHECK:      %[[TRIPS:.*]] = mla_tile.count_tiles
// CHECK:      %[[FUTURE:.*]] = mla_tile.mma "wgmma" %arg0, %arg0 transposed
// CHECK-NEXT: %[[FIRST:.*]] = mla_tile.await %[[FUTURE]] :
// CHECK:      %[[END:.*]] = arith.subi %[[TRIPS]], %c1
// CHECK-NEXT: %[[LAST:.*]] = scf.for {{.*}} to %[[END]] {{.*}} iter_args(%[[SCORES:.*]] = %[[FIRST]])
// CHECK-NEXT:   %[[SUM:.*]] = mla_tile.mma "wgmma" %arg0, %arg0 into(%[[SCORES]] :
// CHECK-NEXT:   %[[FUTURE:.*]] = mla_tile.mma "wgmma" %arg0, %arg0 transposed
// CHECK-NEXT:   mla_tile.await %[[SUM]] pending 1 :
// CHECK-NEXT:   %[[NEXT:.*]] = mla_tile.await %[[FUTURE]] :
// CHECK-NEXT:   scf.yield %[[NEXT]]
// CHECK:      %[[SUM:.*]] = mla_tile.mma "wgmma" %arg0, %arg0 into(%[[LAST]] :
// CHECK-NEXT: mla_tile.await %[[SUM]] :
mla_tile.kernel @overlapped_products(%keys: !slot, %length: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %trips = mla_tile.count_tiles %length by 64
  scf.for %trip = %c0 to %trips step %c1 : i32 {
    %scores = mla_tile.stage "score" order 1 lead 1 awaited 3 lead 1 -> !acc {
      %future = mla_tile.mma "wgmma" %keys, %keys transposed : !slot, !slot -> <!acc>
      %sum = mla_tile.await %future : <!acc>
      mla_tile.yield %sum : !acc
    }
    mla_tile.stage "accumulate" order 0 awaited 2 {
      %future = mla_tile.mma "wgmma" %keys, %keys into(%scores : !acc) : !slot, !slot -> <!acc>
      %sum = mla_tile.await %future : <!acc>
    }
  }
}

// A product whose accumulator is awaited only later takes its future.
// CHECK-LABEL: @chained_products
// CHECK:      %[[LEFT:.*]] = mla_tile.mma
// CHECK-NEXT: %[[RIGHT:.*]] = mla_tile.mma {{.*}} into(%[[LEFT]] : !mla_tile.future<
// CHECK-NEXT: mla_tile.await %[[LEFT]] pending 1 :
// CHECK-NEXT: mla_tile.await %[[RIGHT]] :
mla_tile.kernel @chained_products(%keys: !slot, %length: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %trips = mla_tile.count_tiles %length by 64
  scf.for %trip = %c0 to %trips step %c1 : i32 {
    %left = mla_tile.stage "score.left" order 0 awaited 2 -> !acc {
      %future = mla_tile.mma "wgmma" %keys, %keys : !slot, !slot -> <!acc>
      %sum = mla_tile.await %future : <!acc>
      mla_tile.yield %sum : !acc
    }
    mla_tile.stage "score.right" order 1 awaited 3 {
      %future = mla_tile.mma "wgmma" %keys, %keys into(%left : !acc) : !slot, !slot -> <!acc>
      %sum = mla_tile.await %future : <!acc>
    }
  }
}
