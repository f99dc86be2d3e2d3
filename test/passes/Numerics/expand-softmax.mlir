// RUN: mla-opt --mla-expand-softmax %s | FileCheck %s

!row = tensor<16xf32>
!scores = tensor<16x32xf32>
!acc = tensor<16x64xf32>

// CHECK-LABEL: @softmax
// CHECK:      %[[TILE_MAX:.*]] = mla_tile.reduce max %arg0
// CHECK:      %[[MAX:.*]] = mla_tile.map tiles(%arg1, %[[TILE_MAX]] :
// CHECK:        arith.maxnumf
// The shift is finite, so a row that is all masked gives 0 and not NaN.
// CHECK:      %[[ALPHA:.*]] = mla_tile.map tiles(%arg1, %[[MAX]] :
// CHECK-NEXT: ^bb0(%{{.*}}: i32, %[[OLD:.*]]: f32, %[[NEW:.*]]: f32):
// CHECK-NEXT:   %[[LOWEST:.*]] = arith.constant -3.40282347E+38
// CHECK-NEXT:   %[[SHIFT:.*]] = arith.maxnumf %[[NEW]], %[[LOWEST]]
// CHECK-NEXT:   arith.subf %[[OLD]], %[[SHIFT]]
// CHECK-NEXT:   math.exp2
// CHECK:      %[[WEIGHTS:.*]] = mla_tile.map tiles(%arg0 : {{.*}}) rows(%[[MAX]] :
// CHECK:        math.exp2
// CHECK:      %[[TILE_SUM:.*]] = mla_tile.reduce add %[[WEIGHTS]]
// CHECK:      %[[SUM:.*]] = mla_tile.map tiles(%arg2, %[[ALPHA]], %[[TILE_SUM]] :
// CHECK:        math.fma
// CHECK:      return %[[WEIGHTS]], %[[ALPHA]], %[[MAX]], %[[SUM]]
func.func @softmax(%scores: !scores, %max: !row, %sum: !row) -> (!scores, !row, !row, !row) {
  %weights, %alpha, %new_max, %new_sum = mla.online_softmax %scores, %max, %sum : !scores, !row
  return %weights, %alpha, %new_max, %new_sum : !scores, !row, !row, !row
}

// CHECK-LABEL: @staged
// CHECK:      %[[MAXIMA:.*]]:2 = mla_tile.stage "softmax.odd.max"
// CHECK:      %[[WEIGHTS:.*]] = mla_tile.stage "softmax.odd.weights"
// CHECK:      %[[SUM:.*]] = mla_tile.stage "softmax.odd.sum"
// CHECK:      return %[[WEIGHTS]], %[[MAXIMA]]#0, %[[MAXIMA]]#1, %[[SUM]]
func.func @staged(%scores: !scores, %max: !row, %sum: !row) -> (!scores, !row, !row, !row) {
  %all:4 = mla_tile.stage "softmax.odd" -> !scores, !row, !row, !row {
    %new:4 = mla.online_softmax %scores, %max, %sum : !scores, !row
    mla_tile.yield %new#0, %new#1, %new#2, %new#3 : !scores, !row, !row, !row
  }
  return %all#0, %all#1, %all#2, %all#3 : !scores, !row, !row, !row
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

// The maximum moves only when it is passed by more than the slack, and the scale
// joins the subtraction.
// CHECK-LABEL: @lagging
// CHECK:      mla_tile.reduce max %arg0
// CHECK:      %[[LARGEST:.*]] = mla_tile.map
// CHECK:        arith.mulf %{{.*}}, %arg4
// CHECK:      %[[PEAK:.*]] = mla_tile.map tiles(%arg3, %[[LARGEST]] :
// CHECK:        arith.maxnumf
// CHECK:      %[[MAX:.*]] = mla_tile.map tiles(%arg1, %[[LARGEST]] :
// CHECK:        arith.constant 3.0
// CHECK:        arith.select
// CHECK:      %[[SCALED:.*]] = mla_tile.map tiles(%arg0 : {{.*}}unless_one
// CHECK:      mla_tile.map tiles(%[[SCALED]] : {{.*}}) rows(%{{.*}}, %[[MAX]] :
// CHECK:        math.fma
// CHECK:      return %{{.*}}, %[[MAX]], %[[PEAK]]
func.func @lagging(%scores: !scores, %max: !row, %sum: !row, %peak: !row, %scale: f32) -> (!scores, !row, !row) {
  %new:5 = mla.online_softmax %scores, %max, %sum scale(%scale) peak(%peak : !row -> !row) {slack = 3 : i32}
      : !scores, !row
  return %new#0, %new#2, %new#4 : !scores, !row, !row
}

// For f16, the maximum lies 15 below the tile's largest score, which counts as at
// least 48 below the peak.
// CHECK-LABEL: @falling
// CHECK:      %[[LARGEST:.*]] = mla_tile.reduce max %arg0
// CHECK:      %[[PEAK:.*]] = mla_tile.map tiles(%arg3, %[[LARGEST]] :
// CHECK:      mla_tile.map tiles(%arg1, %[[LARGEST]], %[[PEAK]] :
// CHECK:        arith.constant 4.8{{0+}}e+01
// CHECK-NOT:    math.ceil
// CHECK:        arith.constant 1.5{{0+}}e+01
// CHECK:        arith.ori
func.func @falling(%scores: !scores, %max: !row, %sum: !row, %peak: !row) -> !scores {
  %new:5 = mla.online_softmax %scores, %max, %sum peak(%peak : !row -> !row)
      {rounding = f16, fall = 48 : i32} : !scores, !row
  return %new#0 : !scores
}
