// RUN: mla-opt %s --mla-distribute | FileCheck %s --implicit-check-not=tensor

#matrix = #mla_tile.threads<lanes = [(0, 2), (0, 4), (1, 0), (2, 0), (4, 0)], warps = [(8, 0), (16, 0)]>
#rows = #mla_tile.threads<lanes = [(0, 0), (0, 0), (1, 0), (2, 0), (4, 0)], warps = [(8, 0), (16, 0)]>
!matrix = tensor<32x8xf32, #matrix>
!vector = tensor<32xf32, #rows>
!rows = tensor<32xi32, #rows>

// CHECK-LABEL: func.func @row_sums
// CHECK-SAME:    mla_tile.shared_bytes = 1024 : i64, mla_tile.threads = 384
// The roles are branches on the warp's number.
// CHECK:       %[[IS_IDLE:.*]] = arith.cmpi slt, %{{.*}}, %c8_i32
// CHECK-NEXT:  scf.if %[[IS_IDLE]]
// CHECK-NEXT:    nvvm.setmaxregister decrease 24
// CHECK-NEXT:  } else {
// CHECK:         nvvm.setmaxregister increase 232
// A thread holds two elements of a row, and three other lanes hold the rest.
// CHECK-COUNT-2: arith.sitofp
// CHECK-NEXT:    arith.addf
// CHECK:         nvvm.shfl.sync bfly %{{.*}}, %{{.*}}, %c1_i32
// CHECK:         nvvm.shfl.sync bfly %{{.*}}, %{{.*}}, %c2_i32
// CHECK-NEXT:    %[[SUM:.*]] = arith.addf
// CHECK-NOT:     nvvm.shfl.sync
// Of the four lanes with the sum, the first stores it.
// CHECK:         arith.cmpi eq
// CHECK:         scf.if
// CHECK:           vector.from_elements %[[SUM]]
// CHECK-NEXT:      llvm.store
module attributes {mla_tile.target = "sm_90a"} {
  mla_tile.kernel @row_sums(%out: memref<?xf32>, %origin: index) attributes {shared_bytes = 1024} {
    mla_tile.role "idle" warps 8 registers 24 {}
    mla_tile.role "busy" warps 4 registers 232 {
      %ramp = mla_tile.map -> !matrix {
      ^bb0(%i: i32, %j: i32):
        %element = arith.sitofp %j : i32 to f32
        mla_tile.yield %element : f32
      }
      %sums = mla_tile.reduce add %ramp : !matrix -> !vector
      %rows = mla_tile.map -> !rows {
      ^bb0(%i: i32):
        mla_tile.yield %i : i32
      }
      mla_tile.scatter %sums to %out[%origin] rows %rows along 0 : !vector, memref<?xf32>, !rows
    }
  }
}
