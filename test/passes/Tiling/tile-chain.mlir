// RUN: mla-opt --mla-lower='target=sm_90a to=tiles' --split-input-file --verify-diagnostics %s | FileCheck %s

// Scores that only top-k reads are workspace, filled a chunk at a time.
// CHECK-LABEL: func.func @chunked
// CHECK:         %[[SCORES:.*]] = mla_tile.workspace{{.*}}xf32>
// CHECK:         scf.for %[[CHUNK:[a-z0-9]+]] =
// CHECK:           mla_tile.launch {{.*}}%[[SCORES]],{{.*}}%[[CHUNK]]
// CHECK:           mla_tile.launch {{.*}}%[[SCORES]],{{.*}}%[[CHUNK]]
// CHECK:         return
// CHECK:       mla_tile.stage "reduce"
// CHECK:       mla_tile.tally
func.func @chunked(%q: tensor<?x4x128xbf16>, %cache: tensor<?x1x128xbf16>) -> tensor<?x4x16xi32> {
  %keys = mla.gather_kv %cache : tensor<?x1x128xbf16> -> !mla.kv<128xbf16>
  %scores = mla.index_scores %q, %keys block(128) : tensor<?x4x128xbf16>, !mla.kv<128xbf16> -> tensor<?x4x?xf32>
  %indices = mla.topk %scores : tensor<?x4x?xf32> -> tensor<?x4x16xi32>
  return %indices : tensor<?x4x16xi32>
}

// -----

// CHECK-LABEL: func.func @returned
// CHECK-NOT:     scf.for
// CHECK:         return
func.func @returned(%q: tensor<?x4x128xbf16>, %cache: tensor<?x1x128xbf16>)
    -> (tensor<?x4x?xf32>, tensor<?x4x16xi32>) {
  %keys = mla.gather_kv %cache : tensor<?x1x128xbf16> -> !mla.kv<128xbf16>
  %scores = mla.index_scores %q, %keys block(128) : tensor<?x4x128xbf16>, !mla.kv<128xbf16> -> tensor<?x4x?xf32>
  %indices = mla.topk %scores : tensor<?x4x?xf32> -> tensor<?x4x16xi32>
  return %scores, %indices : tensor<?x4x?xf32>, tensor<?x4x16xi32>
}

// -----

func.func @computed_k(%scores: tensor<?x?xf32>, %half: i32) -> tensor<?x?xi32> {
  %k = arith.addi %half, %half : i32
  // expected-error @below {{expects each size to be an argument of the function, or a constant}}
  %indices = mla.topk %scores k(%k) : tensor<?x?xf32> -> tensor<?x?xi32>
  return %indices : tensor<?x?xi32>
}

// -----

// CHECK-LABEL: func.func @late_table
func.func @late_table(%q: tensor<?x4x128xbf16>, %cache: tensor<?x1x128xbf16>, %ranks: tensor<?x?xf32>,
                      %size: i32) -> tensor<?x4x16xi32> {
  %keys = mla.gather_kv %cache : tensor<?x1x128xbf16> -> !mla.kv<128xbf16>
  // expected-warning @below {{these scores are computed whole, whatever their budget}}
  %scores = mla.index_scores %q, %keys block(128) : tensor<?x4x128xbf16>, !mla.kv<128xbf16> -> tensor<?x4x?xf32>
  %table = mla.topk %ranks : tensor<?x?xf32> -> tensor<?x8xi32>
  %indices = mla.topk %scores table(%table : tensor<?x8xi32>) page_size(%size)
      : tensor<?x4x?xf32> -> tensor<?x4x16xi32>
  return %indices : tensor<?x4x16xi32>
}

// -----

// One attention's result is workspace, which the next reads as its queries.
// CHECK-LABEL: func.func @twice
// CHECK:         %[[ONCE:.*]] = mla_tile.workspace{{.*}} : memref<?x16x128xbf16>
// CHECK:         mla_tile.launch {{.*}}@mlac_twice_0 {{.*}} (%arg0, %arg1, %arg2, %[[ONCE]],
// CHECK:         %[[OUT:.*]] = mla_tile.output
// CHECK:         mla_tile.launch {{.*}} (%arg1, %arg2, %[[OUT]], %[[ONCE]],
// CHECK:         return %[[OUT]]
!rows = tensor<?x16x128xbf16>
func.func @twice(%q: !rows, %kv: tensor<?x1x128xbf16>, %scale: f32) -> !rows {
  %view = mla.gather_kv %kv : tensor<?x1x128xbf16> -> !mla.kv<128xbf16>
  %once, %a = mla.attention %q, %view scale(%scale) : !rows, !mla.kv<128xbf16> -> !rows, tensor<?x16xf32>
  %out, %b = mla.attention %once, %view scale(%scale) : !rows, !mla.kv<128xbf16> -> !rows, tensor<?x16xf32>
  return %out : !rows
}
