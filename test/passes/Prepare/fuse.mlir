// RUN: mla-opt --mla-decompose --mla-fuse --split-input-file --verify-diagnostics %s | FileCheck %s

!rows = tensor<?x8x64xf16>
!lse = tensor<?x8xf32>
!kv = tensor<?x1x64xf16>
!view = !mla.kv<64xf16>

// CHECK-LABEL: @prologue
// CHECK-NEXT:  mla.gather_kv
// CHECK-NEXT:  mla.online_reduce %arg0, {{.*}} prologue {
// CHECK-NEXT:    %[[ROW:.*]] = mla.row %arg0
// CHECK-NEXT:    %[[NEGATED:.*]] = mla.map %[[ROW]]
// CHECK:           arith.negf %{{.*}} : f16
// CHECK:         mla.yield %[[NEGATED]],
// CHECK-NEXT:  } step {
func.func @prologue(%q: !rows, %kv: !kv, %scale: f32) -> !rows {
  %negated = arith.negf %q : !rows
  %view = mla.gather_kv %kv : !kv -> !view
  %out, %lse = mla.attention %negated, %view scale(%scale) : !rows, !view -> !rows, !lse
  return %out : !rows
}

// The gated output is one more result.
// CHECK-LABEL: @epilogue
// CHECK:       %[[ALL:.*]]:3 = mla.online_reduce
// CHECK:       } epilogue {
// CHECK:         %[[OUT:.*]] = mla.map {{.*}} -> tensor<64xf16>
// CHECK:         %[[GATE:.*]] = mla.row %arg3
// CHECK-NEXT:    %[[GATED:.*]] = mla.map %[[OUT]], %[[GATE]]
// CHECK:           arith.mulf {{.*}} : f16
// CHECK:         mla.yield %[[OUT]], %{{.*}}, %[[GATED]]
// CHECK-NEXT:  }
// CHECK-NEXT:  return %[[ALL]]#2
func.func @epilogue(%q: !rows, %kv: !kv, %scale: f32, %gate: !rows) -> !rows {
  %view = mla.gather_kv %kv : !kv -> !view
  %out, %lse = mla.attention %q, %view scale(%scale) : !rows, !view -> !rows, !lse
  %gated = arith.mulf %out, %gate : !rows
  return %gated : !rows
}

// CHECK-LABEL: @quantize
// CHECK:       %[[ALL:.*]]:4 = mla.online_reduce
// CHECK:       } epilogue {
// CHECK:         mla.reduce max %{{.*}} : tensor<64xf32> -> tensor<2xf32>
// CHECK:         mla.narrow %{{.*}} : tensor<64xf32> -> tensor<64xf8E4M3FN>
// CHECK:         mla.yield {{.*}}, tensor<64xi8>, tensor<2xi8>
// CHECK-NEXT:  }
// CHECK-NEXT:  return %[[ALL]]#2, %[[ALL]]#3
#by32 = #mla.format<planes = [64], segments = [<width = 64, type = f8E4M3FN, offset = 0,
  scale = <type = f8E8M0FNU, group = 32, offset = 0, apart = true>>]>
func.func @quantize(%q: !rows, %kv: !kv, %scale: f32) -> (tensor<?x8x64xi8>, tensor<?x8x2xi8>) {
  %view = mla.gather_kv %kv : !kv -> !view
  %out, %lse = mla.attention %q, %view scale(%scale) : !rows, !view -> !rows, !lse
  %codes, %scales = mla.quantize %out format(#by32) : !rows -> tensor<?x8x64xi8>, tensor<?x8x2xi8>
  return %codes, %scales : tensor<?x8x64xi8>, tensor<?x8x2xi8>
}

// An epilogue combines columns only within each 64.
// CHECK-LABEL: @wide_groups
// CHECK:       %[[BOTH:.*]]:2 = mla.online_reduce
// CHECK:       mla.quantize %[[BOTH]]#0
!wide = tensor<?x8x128xf16>
#by128 = #mla.format<planes = [128], segments = [<width = 128, type = f8E4M3FN, offset = 0,
  scale = <type = f8E8M0FNU, group = 128, offset = 0, apart = true>>]>
func.func @wide_groups(%q: !wide, %kv: tensor<?x1x128xf16>, %scale: f32) -> (tensor<?x8x128xi8>, tensor<?x8x1xi8>) {
  %view = mla.gather_kv %kv : tensor<?x1x128xf16> -> !mla.kv<128xf16>
  %out, %lse = mla.attention %q, %view scale(%scale) : !wide, !mla.kv<128xf16> -> !wide, !lse
  %codes, %scales = mla.quantize %out format(#by128) : !wide -> tensor<?x8x128xi8>, tensor<?x8x1xi8>
  return %codes, %scales : tensor<?x8x128xi8>, tensor<?x8x1xi8>
}

// A cache must be in memory. Its two ops share one kernel.
// CHECK-LABEL: @own_kernel
// CHECK:       %[[KEYS:.*]] = mla.map_rows
// CHECK-NEXT:    mla.row %arg1
// CHECK:           arith.negf %{{.*}} : f16
// CHECK-NOT:   mla.map_rows
// CHECK:           math.absf %{{.*}} : f16
// CHECK:       mla.gather_kv %[[KEYS]]
func.func @own_kernel(%q: !rows, %kv: !kv, %scale: f32) -> !rows {
  %negated = arith.negf %kv : !kv
  %keys = math.absf %negated : !kv
  %view = mla.gather_kv %keys : !kv -> !view
  %out, %lse = mla.attention %q, %view scale(%scale) : !rows, !view -> !rows, !lse
  return %out : !rows
}

// Queries that are also returned are computed once.
// CHECK-LABEL: @needed_whole
// CHECK:       %[[Q:.*]] = mla.map_rows
// CHECK:           arith.negf
// CHECK:       mla.online_reduce %[[Q]],
// CHECK-NEXT:    mla.row %[[Q]]
// CHECK-NOT:     arith.negf
// CHECK:       return %{{.*}}, %[[Q]]
func.func @needed_whole(%q: !rows, %kv: !kv, %scale: f32) -> (!rows, !rows) {
  %negated = arith.negf %q : !rows
  %view = mla.gather_kv %kv : !kv -> !view
  %out, %lse = mla.attention %negated, %view scale(%scale) : !rows, !view -> !rows, !lse
  return %out, %negated : !rows, !rows
}

// A function with no `mla` op is left alone.
// CHECK-LABEL: @no_program
// CHECK-NEXT:  arith.negf %arg0 : tensor<?x8x64xf16>
func.func @no_program(%x: !rows) -> !rows {
  %negated = arith.negf %x : !rows
  return %negated : !rows
}

// -----

func.func @booleans(%scores: tensor<?x64xf32>) -> (tensor<?x16xi32>, tensor<?x64xi1>) {
  %indices = mla.topk %scores : tensor<?x64xf32> -> tensor<?x16xi32>
  // expected-error @below {{'arith.cmpf' op cannot be fused, and a kernel cannot write 'tensor<?x64xi1>'}}
  %is_nan = arith.cmpf uno, %scores, %scores : tensor<?x64xf32>
  return %indices, %is_nan : tensor<?x16xi32>, tensor<?x64xi1>
}
