// RUN: mla-opt --mla-batch-loads --split-input-file --verify-diagnostics %s \
// RUN:   | FileCheck %s --implicit-check-not=mla_tile.batch

// A loop with no attribute stays as it is.
// RUN: sed 's/{mla_tile.batch = 3}//' %s | mla-opt --mla-batch-loads --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s --check-prefix=PLAIN
// PLAIN:      scf.for {{.*}} step %arg3
// PLAIN-NEXT:   mla_tile.gather
// PLAIN-NEXT:   mla_tile.map

!tile = tensor<4x64xf32>

// Three loads come first. A trip past the end loads the first's rows, and its sum is dropped.
// CHECK-LABEL: @three
// CHECK:       %[[STEP:.*]] = arith.muli %arg3, %c3
// CHECK-NEXT:  scf.for %[[TRIP:.*]] = %{{.*}} to %arg4 step %[[STEP]] iter_args(%[[SUM:.*]] = %
// CHECK:         %[[A:.*]] = mla_tile.gather
// CHECK:         %[[HAS_B:.*]] = arith.cmpi slt, %[[NEXT:.*]], %arg4
// CHECK-NEXT:    %[[ROW:.*]] = arith.select %[[HAS_B]], %[[NEXT]], %[[TRIP]]
// CHECK-NEXT:    %[[B:.*]] = mla_tile.gather %arg0[%[[ROW]],
// CHECK:         %[[HAS_C:.*]] = arith.cmpi slt
// CHECK:         %[[C:.*]] = mla_tile.gather
// CHECK-NEXT:    mla_tile.sync
// CHECK-NEXT:    %[[ONE:.*]] = mla_tile.map tiles(%[[SUM]], %[[A]] :
// CHECK:         scf.if %[[HAS_B]]
// CHECK-NEXT:      %[[TWO:.*]] = mla_tile.map tiles(%[[ONE]], %[[B]] :
// CHECK:           %[[THREE:.*]] = mla_tile.map tiles(%[[TWO]], %[[C]] :
// CHECK:           mla_tile.map tiles(%[[THREE]], %[[TWO]] :
// CHECK:             arith.select %[[HAS_C]],
// CHECK:         } else {
// CHECK-NEXT:      scf.yield %[[ONE]]
mla_tile.kernel @three(%parts: memref<?x?x64xf32>, %rows: tensor<4xi32>, %zeros: !tile, %step: index, %end: index) {
  %c0 = arith.constant 0 : index
  %total = scf.for %trip = %c0 to %end step %step iter_args(%sum = %zeros) -> !tile {
    %part = mla_tile.gather %parts[%trip, %c0, %c0] rows %rows along 1 : memref<?x?x64xf32>, tensor<4xi32> -> !tile
    %next = mla_tile.map tiles(%sum, %part : !tile, !tile) -> !tile {
    ^bb0(%i: i32, %j: i32, %x: f32, %y: f32):
      %z = arith.addf %x, %y : f32
      mla_tile.yield %z : f32
    }
    scf.yield %next : !tile
  } {mla_tile.batch = 3}
}

// -----

mla_tile.kernel @too_few(%n: index) {
  // expected-error @below {{'mla_tile.batch' must be from 2 to 64, on a loop that only computes tiles}}
  scf.for %trip = %n to %n step %n {} {mla_tile.batch = 1}
}

// -----

mla_tile.kernel @stores(%out: memref<?xi32>, %x: i32, %n: index) {
  // expected-error @below {{on a loop that only computes tiles}}
  scf.for %trip = %n to %n step %n {
    memref.store %x, %out[%trip] : memref<?xi32>
  } {mla_tile.batch = 2}
}

// -----

mla_tile.kernel @scalar_state(%n: index) {
  // expected-error @below {{on a loop that only computes tiles}}
  %last = scf.for %trip = %n to %n step %n iter_args(%earlier = %n) -> index {
    scf.yield %trip : index
  } {mla_tile.batch = 2}
}
