// RUN: mla-opt --mla-select-schedule=target=cpu --mla-split-k --mla-tile --mla-tile-merges %s \
// RUN:   | FileCheck %s --implicit-check-not='{{online_softmax|math.exp}}'

!rows = tensor<?x8x64xf16>
!row = tensor<64xf16>
!sum = tensor<64xf32>
!view = !mla.kv<64xf16>

// The tiler adds loads, the mask and the rounding of weights, and no arithmetic of its own.
// CHECK-LABEL: mla_tile.kernel @mlac_linear_0
// CHECK:         %[[ZERO:.*]] = arith.constant 0.0{{.*}} : f32
// CHECK:         mla_tile.for_each_item
// CHECK:           stage "query" -> tensor<8x64xf16>
// CHECK:           %[[SUM:.*]] = scf.for {{.*}} -> (tensor<8x64xf32>)
// CHECK:             stage "gather" -> tensor<32x64xf16>
// CHECK:             mla_tile.contract %query, %gather transposed
// CHECK:             %[[WEIGHTS:.*]] = mla_tile.map tiles(%score :
// CHECK:               math.tanh
// A hidden key has the weight 0.
// CHECK:             mla_tile.map tiles(%[[WEIGHTS]] : {{.*}} columns(%mask.keys : {{.*}} {unless_in_range}
// CHECK:               arith.select %{{.*}}, %{{.*}}, %[[ZERO]] : f32
// CHECK:             stage "round" -> tensor<8x32xf16>
// CHECK:             mla.accumulate %{{[a-z0-9]+}}, %round, %gather
// A whole row gets the epilogue here. A part's state goes to the workspace.
// CHECK:           scf.if %is_whole {
// CHECK:               math.absf
// CHECK:           } else {
// CHECK:             mla_tile.scatter %[[SUM]] to {{.*}} memref<?x64xf32>

// The second kernel runs `merge` over the parts, and then the epilogue.
// CHECK-LABEL: mla_tile.kernel @mlac_linear_1
// CHECK:         %[[MERGED:.*]] = scf.for {{.*}} iter_args(%[[SO_FAR:.*]] = %{{.*}}) -> (tensor<32x64xf32>)
// CHECK:           %[[PART:.*]] = mla_tile.gather
// CHECK-NEXT:      mla_tile.map tiles(%[[SO_FAR]], %[[PART]] :
// CHECK:             arith.addf
// CHECK:         %[[RESULT:.*]] = mla_tile.map tiles(%[[MERGED]] :
// CHECK:           math.absf
// CHECK:         mla_tile.scatter %[[RESULT]]
func.func @linear(%q: !rows, %kv: tensor<?x1x64xf16>) -> tensor<?x8x64xf32> {
  %view = mla.gather_kv %kv : tensor<?x1x64xf16> -> !view
  %out = mla.online_reduce %q, %view schedule(#mla_tile.schedule<heads = 8, tokens = 32>)
      : !rows, !view -> tensor<?x8x64xf32>
  prologue {
    %row = mla.row %q : !rows -> !row
    %zero = arith.constant dense<0.0> : !sum
    mla.yield %row, %zero : !row, !sum
  } step {
  ^bb0(%keys: !view, %row: !row, %sum: !sum):
    %products = mla.dot %row, %keys : !row, !view -> tensor<?xf32>
    %weights = mla.map %products : tensor<?xf32> -> tensor<?xf32> {
    ^bb0(%product: f32):
      %weight = math.tanh %product : f32
      mla.yield %weight : f32
    }
    %next = mla.accumulate %sum, %weights, %keys : !sum, tensor<?xf32>, !view
    mla.yield %next : !sum
  } merge {
  ^bb0(%first: !sum, %second: !sum):
    %both = mla.map %first, %second : !sum, !sum -> !sum {
    ^bb0(%x: f32, %y: f32):
      %z = arith.addf %x, %y : f32
      mla.yield %z : f32
    }
    mla.yield %both : !sum
  } epilogue {
  ^bb0(%sum: !sum):
    %result = mla.map %sum : !sum -> !sum {
    ^bb0(%x: f32):
      %y = math.absf %x : f32
      mla.yield %y : f32
    }
    mla.yield %result : !sum
  }
  return %out : tensor<?x8x64xf32>
}

// A block takes one tile of rows, with no stages.
// CHECK-LABEL: mla_tile.kernel @mlac_row_sums_0
// CHECK-NOT:     mla_tile.stage
// CHECK:         %[[ROWS:.*]] = mla_tile.gather %arg0{{.*}} -> tensor<32x64xf32>
// CHECK-NEXT:    mla_tile.reduce add %[[ROWS]] : tensor<32x64xf32> -> tensor<32xf32>
// CHECK:         mla_tile.scatter %{{.*}} to %arg1
func.func @row_sums(%x: tensor<?x64xf32>) -> tensor<?xf32> {
  %first = arith.constant 0 : index
  %count = tensor.dim %x, %first : tensor<?x64xf32>
  %sums = mla.map_rows [%count] -> tensor<?xf32> {
    %row = mla.row %x : tensor<?x64xf32> -> !sum
    %sum = mla.reduce add %row : !sum -> f32
    mla.yield %sum : f32
  }
  return %sums : tensor<?xf32>
}
