// RUN: mla-opt --mla-expand-softmax %s | FileCheck %s

!row = tensor<16xf32>
!scores = tensor<16x32xf32>
!acc = tensor<16x64xf32>

// CHECK-LABEL: @softmax
// CHECK:      %[[TILE_MAX:.*]] = mla_tile.reduce max %arg0
// CHECK:      %[[MAX:.*]] = mla_tile.map tiles(%arg1, %[[TILE_MAX]] :
// CHECK:        arith.maxnumf
// The shift is finite, so a row that is all masked gives 0 and not NaN.
// CHECK:      %[[SHIFT:.*]] = mla_tile.map tiles(%[[MAX]] :
// CHECK:        arith.constant -3.40282347E+38
// CHECK:      %[[ALPHA:.*]] = mla_tile.map tiles(%arg1, %[[SHIFT]] :
// CHECK-NEXT: ^bb0(%{{.*}}: i32, %[[OLD:.*]]: f32, %[[NEW:.*]]: f32):
// CHECK-NEXT:   arith.subf %[[OLD]], %[[NEW]]
// CHECK-NEXT:   math.exp2
// CHECK:      %[[WEIGHTS:.*]] = mla_tile.map tiles(%arg0 : {{.*}}) rows(%[[SHIFT]] :
// CHECK:        math.exp2
// CHECK:      %[[TILE_SUM:.*]] = mla_tile.reduce add %[[WEIGHTS]]
// CHECK:      %[[SUM:.*]] = mla_tile.map tiles(%arg2, %[[ALPHA]], %[[TILE_SUM]] :
// CHECK:        math.fma
// CHECK:      return %[[WEIGHTS]], %[[ALPHA]], %[[MAX]], %[[SUM]]
func.func @softmax(%scores: !scores, %max: !row, %sum: !row) -> (!scores, !row, !row, !row) {
  %weights, %alpha, %new_max, %new_sum = mla.online_softmax %scores, %max, %sum : !scores, !row
  return %weights, %alpha, %new_max, %new_sum : !scores, !row, !row, !row
}

// CHECK-LABEL: @accumulate
// CHECK-NEXT: %[[SCALED:.*]] = mla_tile.map tiles(%arg0 : {{.*}}) rows(%arg1 :
// CHECK:        arith.mulf
// CHECK:      %[[FIRST:.*]] = mla_tile.contract %arg2, %arg3 into %[[SCALED]]
// CHECK-NEXT: %[[SECOND:.*]] = mla_tile.contract %arg2, %arg3 into %[[FIRST]]
// CHECK-NEXT: return %[[SECOND]]
func.func @accumulate(%acc: !acc, %alpha: !row, %weights: !scores, %values: tensor<32x128xf32>) -> !acc {
  %scaled = mla.accumulate %acc scale(%alpha : !row), %weights, %values
      : !acc, !scores, tensor<32x128xf32>
  %plain = mla.accumulate %scaled, %weights, %values : !acc, !scores, tensor<32x128xf32>
  return %plain : !acc
}
