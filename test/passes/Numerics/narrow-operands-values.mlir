// RUN: mla-opt --mla-select-schedule=target=sm_90a --mla-decompose --mla-tile --mla-narrow-operands %s | FileCheck %s

!rows = tensor<?x1x128xf8E4M3FN>
!few = tensor<?x16x128xbf16>
!many = tensor<?x128x128xbf16>

// With `factors = widened`, both products take the rows as they are stored.
// CHECK-LABEL: mla_tile.kernel @mlac_widened_0
// CHECK-NOT:     mla_tile.decode
// CHECK:         mla_tile.contract {{.*}} : tensor<16x128xbf16>, tensor<128x128xf8E4M3FN>
// CHECK-NOT:     mla_tile.decode
// CHECK:         mla.accumulate {{.*}}xf16>, tensor<128x128xf8E4M3FN>
func.func @widened(%q: !few, %k: !rows, %v: !rows, %scale: f32) -> !few {
  %view = mla.gather_kv %k values(%v : !rows) : !rows -> !mla.kv<128xbf16>
  %out, %lse = mla.attention %q, %view scale(%scale) batch_invariant
      : !few, !mla.kv<128xbf16> -> !few, tensor<?x16xf32>
  return %out : !few
}

// Otherwise the values become f16, whose weights must be kept in range.
// CHECK-LABEL: mla_tile.kernel @mlac_decoded_0
// CHECK:         mla_tile.contract {{.*}} : tensor<128x128xbf16>, tensor<128x128xbf16>
// CHECK:         mla.online_softmax {{.*}} rounding = f16
// CHECK:         mla.accumulate {{.*}}xf16>, tensor<128x128xf16>
func.func @decoded(%q: !many, %k: !rows, %v: !rows, %scale: f32) -> !many {
  %view = mla.gather_kv %k values(%v : !rows) : !rows -> !mla.kv<128xbf16>
  %out, %lse = mla.attention %q, %view scale(%scale) : !many, !mla.kv<128xbf16> -> !many, tensor<?x128xf32>
  return %out : !many
}
