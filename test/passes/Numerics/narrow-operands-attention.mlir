// RUN: mla-opt --mla-select-schedule=target=gfx950 --mla-decompose --mla-tile --mla-narrow-operands %s \
// RUN:   | FileCheck %s --implicit-check-not='{{may_narrow|mla_tile.decode}}'

!rows = tensor<?x16x128xbf16>
!halves = tensor<?x16x128xf16>
!lse = tensor<?x16xf32>

// Queries are rounded to the cache's FP8, and their scales multiply the scores.
// The weights are two terms, the large ones and the small ones.
// CHECK-LABEL: mla_tile.kernel @mlac_fp8_0
// CHECK:         stage "quantize" -> tensor<16x128xf8E4M3FN>, tensor<16xf32>
// CHECK-NEXT:      mla_tile.encode %query
// CHECK:         mla_tile.contract %quantize#0, %gather.keys transposed
// CHECK:         mla_tile.map tiles(%score : {{.*}}) rows(%quantize#1 :
// CHECK:         mla.online_softmax {{.*}} peak({{.*}} {fall = 48 : i32, rounding = f8E4M3FN}
// CHECK-COUNT-2: mla.accumulate {{.*}} %gather.keys : tensor<16x128xf32>, tensor<16x128xf8E4M3FN>
func.func @fp8(%q: !rows, %kv: tensor<?x1x128xf8E4M3FN>, %scale: f32) -> !rows {
  %view = mla.gather_kv %kv : tensor<?x1x128xf8E4M3FN> -> !mla.kv<128xbf16>
  %out, %lse = mla.attention %q, %view scale(%scale) lossy(fp8) : !rows, !mla.kv<128xbf16> -> !rows, !lse
  return %out : !rows
}

// Both products apply FP4's scales. Those of the values must run along the keys.
// CHECK-LABEL: mla_tile.kernel @mlac_fp4_0
// CHECK:         stage "quantize" -> tensor<32x64xi8>, tensor<32x4xf8E8M0FNU>
// CHECK:         mla_tile.contract %quantize#0{{.*}}%gather.scales
// CHECK:         stage "transcode"
// CHECK-NEXT:      mla_tile.transcode %gather.keys{{.*}}%gather.scales
// CHECK-COUNT-2: mla.accumulate {{.*}}%transcode#0{{.*}}%transcode#1
#mxfp4 = #mla.format<planes = [80], segments = [
  <width = 128, type = f4E2M1FN, offset = 0, scale = <type = f8E8M0FNU, group = 32, offset = 64>>]>
func.func @fp4(%q: !rows, %kv: tensor<?x1x80xi8>, %scale: f32) -> !rows {
  %view = mla.gather_kv %kv format(#mxfp4) : tensor<?x1x80xi8> -> !mla.kv<128xbf16>
  %out, %lse = mla.attention %q, %view scale(%scale) lossy(fp4) : !rows, !mla.kv<128xbf16> -> !rows, !lse
  return %out : !rows
}

// Weights in f16 must be kept in range too.
// CHECK-LABEL: mla_tile.kernel @mlac_f16_0
// CHECK:         mla.online_softmax {{.*}} peak({{.*}} {fall = 48 : i32, rounding = f16}
func.func @f16(%q: !halves, %kv: tensor<?x1x128xf16>, %scale: f32) -> !halves {
  %view = mla.gather_kv %kv : tensor<?x1x128xf16> -> !mla.kv<128xf16>
  %out, %lse = mla.attention %q, %view scale(%scale) : !halves, !mla.kv<128xf16> -> !halves, !lse
  return %out : !halves
}

// Those in bf16 have the range of f32.
// CHECK-LABEL: mla_tile.kernel @mlac_bf16_0
// CHECK-NOT:     mla_tile.encode
// CHECK:         mla.online_softmax %mask.scores, %{{[^ ]*}}, %{{[^ ]*}} :
func.func @bf16(%q: !rows, %kv: tensor<?x1x128xbf16>, %scale: f32) -> !rows {
  %view = mla.gather_kv %kv : tensor<?x1x128xbf16> -> !mla.kv<128xbf16>
  %out, %lse = mla.attention %q, %view scale(%scale) : !rows, !mla.kv<128xbf16> -> !rows, !lse
  return %out : !rows
}
