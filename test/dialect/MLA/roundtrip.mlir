// Every clause parses, in any order, and survives printing.

// RUN: mla-opt --verify-roundtrip --cse %s | FileCheck %s

// CHECK:      #[[PLANES:.*]] = #mla.format<planes = [192, 8], segments = [
// CHECK-SAME:   <width = 64, type = f8E4M3FNUZ, offset = 0, scale = <type = f32, group = 32, offset = 192, rule = product, floor = 1.000000e-04 : f64, power_of_two = true>>,
// CHECK-SAME:   <width = 64, type = bf16, offset = 64>]>
#planes = #mla.format<planes = [192, 8], segments = [
  <width = 64, type = f8E4M3FNUZ, offset = 0,
   scale = <type = f32, group = 32, offset = 192, power_of_two = true, floor = 1.0e-4, rule = product>>,
  <width = 64, type = bf16, offset = 64>]>
// CHECK: #[[APART:.*]] = #mla.format<planes = [64], {{.*}} apart = true>>]>
#apart = #mla.format<planes = [64], segments = [
  <width = 128, type = f4E2M1FN, offset = 0,
   scale = <type = f8E4M3FN, group = 16, offset = 0, apart = true>>]>

!kv = !mla.kv<128xbf16>
!list = tensor<?xi32>

// CHECK-LABEL: @decode
// CHECK-NEXT: mla.gather_kv %arg1 paged format(#[[PLANES]]) table({{.*}}) offsets({{.*}}) lengths(
// CHECK-NEXT: mla.gather_kv %arg2 format(#[[APART]]) scales({{.*}}) tensor_scale({{.*}} : tensor<1xf32>) offsets(
// CHECK-NEXT: mla.concat_kv
// CHECK-NEXT: mla.split_k
// CHECK-NEXT: mla.attention {{.*}} query_offsets({{.*}}) query_scale({{.*}} : f32)
// CHECK-NEXT: mla.combine %out, %lse, %max_logits base2 empty_lse(0x7F800000
func.func @decode(%q: tensor<?x?x128xf8E4M3FN>, %pages: tensor<?x?x1x200xi8>,
                  %codes: tensor<?x1x64xi8>, %scales: tensor<?x1x?xi8>, %factor: tensor<1xf32>,
                  %table: !list, %offsets: !list, %lengths: !list, %scale: f32) -> tensor<?x?xf32> {
  %paged = mla.gather_kv %pages lengths(%lengths : !list) offsets(%offsets : !list)
      table(%table : !list) format(#planes) paged : tensor<?x?x1x200xi8> -> !kv
  %ragged = mla.gather_kv %codes format(#apart) scales(%scales : tensor<?x1x?xi8>)
      tensor_scale(%factor : tensor<1xf32>) offsets(%offsets : !list) : tensor<?x1x64xi8> -> !kv
  %both = mla.concat_kv %paged, %ragged : !kv
  %parts = mla.split_k %both : !kv
  %p:3 = mla.attention %q, %parts scale(%scale) query_scale(%scale : f32) query_offsets(%offsets : !list)
      : tensor<?x?x128xf8E4M3FN>, !kv -> tensor<?x?x?x64xf32>, tensor<?x?x?xf32>, tensor<?x?x?xf32>
  %r:3 = mla.combine %p#0, %p#1, %p#2 empty_lse(0x7F800000) base2
      : tensor<?x?x?x64xf32>, tensor<?x?x?xf32>, tensor<?x?x?xf32>
      -> tensor<?x?x64xbf16>, tensor<?x?xf32>, tensor<?x?xf32>
  return %r#1 : tensor<?x?xf32>
}

// Only the store has an effect, so only it outlives its unused results.
// CHECK-LABEL: @effects
// CHECK-NEXT: mla.store_kv %arg0 to %arg1[%arg3] paged format(#[[PLANES]]) tensor_scale(%arg4 : f32)
// CHECK-NEXT: %codes, %scales, %tensor_scale = mla.quantize %arg0 format(#[[APART]])
// CHECK-NEXT: return
func.func @effects(%rows: tensor<?x1x128xf32>, %cache: memref<?x?x1x200xi8>,
                   %other: tensor<?x?x1x200xi8>, %slots: tensor<?xi64>, %factor: f32) -> tensor<1xf32> {
  mla.store_kv %rows to %cache[%slots] tensor_scale(%factor : f32) format(#planes) paged
      : tensor<?x1x128xf32>, memref<?x?x1x200xi8>, tensor<?xi64>
  %unused = mla.load_kv %other[%slots] paged format(#planes)
      : tensor<?x?x1x200xi8>, tensor<?xi64> -> tensor<?x1x128xbf16>
  %r:3 = mla.quantize %rows format(#apart)
      : tensor<?x1x128xf32> -> tensor<?x1x64xi8>, tensor<?x1x8xi8>, tensor<1xf32>
  return %r#2 : tensor<1xf32>
}
