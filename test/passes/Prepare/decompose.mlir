// RUN: mla-opt --mla-decompose %s | FileCheck %s --implicit-check-not='mla.{{attention|index_scores|combine}}'

!rows = tensor<?x8x64xf16>
!lse = tensor<?x8xf32>
!kv = tensor<?x1x64xf16>
!view = !mla.kv<64xf16>

// The state is the output, the maximum and the sum. The sink joins the sum once, at the end.
// CHECK-LABEL: @attention
// CHECK-SAME:    -> (tensor<?x8x64xf16> {mla.name = "out"}, tensor<?x8xf32> {mla.name = "lse"})
// CHECK:       mla.online_reduce %arg0, %{{.*}} causal : {{.*}} prologue {
// CHECK-NEXT:    mla.row %arg0
// CHECK:       } step {
// CHECK-NEXT:  ^bb0(%[[KEYS:.*]]: !mla.kv<64xf16>, %[[Q:.*]]: tensor<64xf16>, %[[OUT:.*]]: tensor<64xf32>,
// CHECK-SAME:      %[[MAX:.*]]: f32, %[[SUM:.*]]: f32):
// CHECK-NEXT:    mla.dot %[[Q]], %[[KEYS]]
// CHECK:         mla.online_softmax %{{.*}}, %[[MAX]], %[[SUM]]
// CHECK-NEXT:    %[[NEXT:.*]] = mla.accumulate %[[OUT]] scale(%alpha : f32), %weights, %[[KEYS]]
// CHECK-NEXT:    mla.yield %[[NEXT]], %max, %sum
// CHECK:       } merge {
// CHECK:         arith.maxnumf
// CHECK:       } epilogue {
// CHECK-NEXT:  ^bb0(%{{.*}}: tensor<64xf32>, %{{.*}}: f32, %[[SUM:.*]]: f32):
// CHECK:         mla.row %arg3 along [1] : tensor<8xf32>
// CHECK:         %[[SINK:.*]] = math.exp2
// CHECK-NEXT:    %[[TOTAL:.*]] = arith.addf %[[SUM]], %[[SINK]]
// CHECK:         arith.divf %{{.*}}, %[[TOTAL]]
// CHECK:         math.log2 %[[SUM]]
func.func @attention(%q: !rows, %kv: !kv, %scale: f32, %sink: tensor<8xf32>) -> (!rows, !lse) {
  %view = mla.gather_kv %kv : !kv -> !view
  %out, %lse = mla.attention %q, %view scale(%scale) sink(%sink : tensor<8xf32>) causal
      : !rows, !view -> !rows, !lse
  return %out, %lse : !rows, !lse
}

// The region becomes a map before the softmax, with only the coordinates that it uses.
// CHECK-LABEL: @score_region
// CHECK:       mla.dot
// CHECK-NOT:   mla.coordinate
// CHECK:         %[[KEY:.*]] = mla.coordinate key
// CHECK-NEXT:    %[[BIAS:.*]] = tensor.extract %arg3[%[[KEY]]]
// CHECK-NEXT:    arith.addf %{{.*}}, %[[BIAS]]
// CHECK:       mla.online_softmax
func.func @score_region(%q: !rows, %kv: !kv, %scale: f32, %biases: tensor<?xf32>) -> !rows {
  %view = mla.gather_kv %kv : !kv -> !view
  %out, %lse = mla.attention %q, %view scale(%scale) : !rows, !view -> !rows, !lse score {
  ^bb0(%s: f32, %request: index, %head: index, %query: index, %key: index):
    %bias = tensor.extract %biases[%key] : tensor<?xf32>
    %biased = arith.addf %s, %bias : f32
    mla.yield %biased : f32
  }
  return %out : !rows
}

// Attention in parts and its combine are one op, whose epilogue has the sink.
// CHECK-LABEL: @parts
// CHECK:       %[[PARTS:.*]] = mla.split_k
// CHECK-NEXT:  %[[BOTH:.*]]:2 = mla.online_reduce %arg0, %[[PARTS]] : {{.*}} -> tensor<?x8x64xf16>, tensor<?x8xf32>
// CHECK:       } epilogue {
// CHECK:         mla.row %arg3 along [1]
// CHECK:       return %[[BOTH]]#0
func.func @parts(%q: !rows, %kv: !kv, %scale: f32, %sink: tensor<8xf32>) -> !rows {
  %view = mla.gather_kv %kv : !kv -> !view
  %parts = mla.split_k %view : !view
  %outs, %lses = mla.attention %q, %parts scale(%scale)
      : !rows, !view -> tensor<?x?x8x64xf32>, tensor<?x?x8xf32>
  %out, %lse = mla.combine %outs, %lses sink(%sink : tensor<8xf32>)
      : tensor<?x?x8x64xf32>, tensor<?x?x8xf32> -> !rows, !lse
  return %out : !rows
}

// A combine of the caller's parts loops over them in each row.
// CHECK-LABEL: @combine
// CHECK:       mla_tile.require {{.*}} "'lses' has {0} parts, but 'outs' has {1}"
// CHECK:       mla.map_rows
// CHECK:         scf.for %[[PART:[^ ]*]] =
// CHECK:           mla.row %arg1[%[[PART]]]
// CHECK:           mla.row %arg0[%[[PART]]]
// CHECK:           scf.yield
// CHECK:         arith.divf
func.func @combine(%outs: tensor<?x?x8x64xf32>, %lses: tensor<?x?x8xf32>) -> !rows {
  %out, %lse = mla.combine %outs, %lses : tensor<?x?x8x64xf32>, tensor<?x?x8xf32> -> !rows, !lse
  return %out : !rows
}

// ReLU is (x + |x|) / 2, and the weights take the half.
// CHECK-LABEL: @token_scores
// CHECK:       mla.dot {{.*}} as_stored
// CHECK-NEXT:  %[[WEIGHT:.*]] = mla.row %arg2
// CHECK-NEXT:  %[[TWICE:.*]] = mla.map %products
// CHECK:         math.absf
// CHECK-NEXT:    arith.addf
// CHECK:       %[[HALF:.*]] = arith.constant 5.000000e-01
// CHECK-NEXT:  %[[FACTOR:.*]] = arith.mulf %[[WEIGHT]], %[[HALF]]
// CHECK-NEXT:  mla.sum_heads %[[TWICE]] by %[[FACTOR]]
// CHECK:       mla.emit %{{[0-9]+}} : tensor<?xf32>
// CHECK-NEXT:  }
// CHECK-NEXT:  return
func.func @token_scores(%q: !rows, %kv: !kv, %weights: !lse) -> tensor<?x1x?xf32> {
  %view = mla.gather_kv %kv : !kv -> !view
  %scores = mla.index_scores %q, %view weights(%weights : !lse) : !rows, !view -> tensor<?x1x?xf32>
  return %scores : tensor<?x1x?xf32>
}

// CHECK-LABEL: @block_scores
// CHECK:       mla.dot {{.*}} as_stored
// CHECK-NOT:   {{math.absf|mla.sum_heads}}
// CHECK:       mla.emit %{{.*}} block(16)
func.func @block_scores(%q: !rows, %kv: !kv) -> tensor<?x8x?xf32> {
  %view = mla.gather_kv %kv : !kv -> !view
  %scores = mla.index_scores %q, %view block(16) : !rows, !view -> tensor<?x8x?xf32>
  return %scores : tensor<?x8x?xf32>
}

// A region takes the place of ReLU.
// CHECK-LABEL: @own_rule
// CHECK:       %[[WEIGHT:.*]] = mla.row %arg2
// CHECK-NOT:   math.absf
// CHECK:       math.tanh
// CHECK-NOT:   math.absf
// CHECK:       mla.sum_heads %{{.*}} by %[[WEIGHT]]
// CHECK:       mla.emit
func.func @own_rule(%q: !rows, %kv: !kv, %weights: !lse) -> tensor<?x1x?xf32> {
  %view = mla.gather_kv %kv : !kv -> !view
  %scores = mla.index_scores %q, %view weights(%weights : !lse) : !rows, !view -> tensor<?x1x?xf32> score {
  ^bb0(%s: f32, %request: index, %head: index, %query: index, %key: index):
    %squashed = math.tanh %s : f32
    mla.yield %squashed : f32
  }
  return %scores : tensor<?x1x?xf32>
}

// CHECK-LABEL: @other_ops
// CHECK-NEXT:  mla.topk %arg0
// CHECK-NEXT:  return
func.func @other_ops(%scores: tensor<?x?xf32>) -> tensor<?x16xi32> {
  %indices = mla.topk %scores : tensor<?x?xf32> -> tensor<?x16xi32>
  return %indices : tensor<?x16xi32>
}
