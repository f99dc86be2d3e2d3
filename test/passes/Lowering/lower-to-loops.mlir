// RUN: mla-opt %s --mla-lower-to-loops --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=mla_tile --implicit-check-not=tensor

// CHECK: module attributes {mla_tile.after = "mla-lower-to-loops"}

// The block's number and the count of blocks become two more arguments.
// CHECK-LABEL: func.func @row_max(
// CHECK-SAME:    %[[IN:[^:]*]]: memref<?x8xf32>, %[[OUT:[^:]*]]: memref<?xf32>, %{{[^:]*}}: index,
// CHECK-SAME:    %[[BLOCK:[^:]*]]: i32, %{{[^:]*}}: i32)
// CHECK-DAG:   %[[TILE:.*]] = memref.alloca() {alignment = 64 : i64} : memref<4x8xf32>
// CHECK:       arith.subi %{{.*}}, %[[BLOCK]]
// A negative row is not read, and gives zeros.
// CHECK:       %[[LISTED:.*]] = arith.cmpi sge
// CHECK-NEXT:  scf.if %[[LISTED]]
// CHECK:         memref.load %[[IN]]
// CHECK:       } else {
// CHECK:         %[[ZERO:.*]] = arith.constant 0.0
// CHECK:         memref.store %[[ZERO]], %[[TILE]]
// CHECK:       arith.maxnumf
// CHECK:       scf.if
// CHECK:         memref.store %{{.*}}, %[[OUT]]
mla_tile.kernel @row_max(%in: memref<?x8xf32>, %out: memref<?xf32>, %origin: index) {
  %block = mla_tile.block_id
  %rows = mla_tile.map -> tensor<4xi32> {
  ^bb0(%i: i32):
    %row = arith.subi %i, %block : i32
    mla_tile.yield %row : i32
  }
  mla_tile.stage "max" {
    %tile = mla_tile.gather %in[%origin, %origin] rows %rows along 0
        : memref<?x8xf32>, tensor<4xi32> -> tensor<4x8xf32>
    %max = mla_tile.reduce max %tile : tensor<4x8xf32> -> tensor<4xf32>
    mla_tile.scatter %max to %out[%origin] rows %rows along 0
        : tensor<4xf32>, memref<?xf32>, tensor<4xi32>
  }
}

// -----

mla_tile.kernel @ring() {
  // expected-error @below {{has no lowering for the host}}
  %ring = mla_tile.ring "keys" : <1 x <64xf32>>
}

// -----

mla_tile.kernel @mixed_carry(%n: index) {
  %tile = mla_tile.map -> tensor<4xi32> {
  ^bb0(%i: i32):
    mla_tile.yield %i : i32
  }
  // expected-error @below {{a loop that carries tiles can carry only tiles that it computes}}
  scf.for %i = %n to %n step %n iter_args(%sum = %n, %old = %tile) -> (index, tensor<4xi32>) {
    scf.yield %n, %tile : index, tensor<4xi32>
  }
}
