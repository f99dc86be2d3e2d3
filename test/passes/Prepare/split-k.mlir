// RUN: mla-opt %s --mla-split-k -o %t && FileCheck %s < %t
// RUN: mla-opt %s --mla-split-k=batch-invariant \
// RUN:   | FileCheck %s --check-prefix=WHOLE --implicit-check-not='mla.{{split_k|combine}}'

// An op that is already split stays as it is.
// RUN: mla-opt %t --mla-split-k | diff - %t

!out = tensor<?x8x64xf16>
!lse = tensor<?x8xf32>

// The mask belongs to each part. What must happen once moves to the combine.
// CHECK-LABEL: @every_option
// CHECK-SAME:    %[[VIEW:[^:]*]]: !mla.kv<64xf16> {mla.name = "view"}, %[[SCALE:[^:]*]]: f32 {mla.name = "scale"}, %[[SINK:[^:]*]]:
// CHECK-NEXT:  %[[PARTS:.*]] = mla.split_k %[[VIEW]]
// CHECK-NEXT:  %[[OUTS:.*]], %[[LSES:.*]], %[[MAXIMA:.*]] = mla.attention %{{.*}}, %[[PARTS]] scale(%[[SCALE]]) causal :
// CHECK-SAME:    -> tensor<?x?x8x64xf32>, tensor<?x?x8xf32>, tensor<?x?x8xf32>
// CHECK-NEXT:  %[[MERGED:.*]] = mla.combine %[[OUTS]], %[[LSES]], %[[MAXIMA]] sink(%[[SINK]] : tensor<8xf32>) base2 empty_lse(0x7F800000)
// CHECK-SAME:    -> tensor<?x8x64xf16>, tensor<?x8xf32>, tensor<?x8xf32>
// CHECK-NEXT:  return %[[MERGED]] :
// WHOLE-LABEL: @every_option
// WHOLE-NEXT:  mla.attention {{.*}} sink({{.*}} batch_invariant
func.func @every_option(%q: !out, %view: !mla.kv<64xf16>, %scale: f32, %sink: tensor<8xf32>)
    -> (!out, !lse, !lse) {
  %out, %lse, %max = mla.attention %q, %view scale(%scale) sink(%sink : tensor<8xf32>) causal
      base2 empty_lse(0x7F800000) : !out, !mla.kv<64xf16> -> !out, !lse, !lse
  return %out, %lse, %max : !out, !lse, !lse
}

// CHECK-LABEL: @invariant
// CHECK-NEXT:  mla.attention {{.*}} batch_invariant
// CHECK-NEXT:  return
func.func @invariant(%q: !out, %view: !mla.kv<64xf16>, %scale: f32) -> !out {
  %out, %lse = mla.attention %q, %view scale(%scale) batch_invariant
      : !out, !mla.kv<64xf16> -> !out, !lse
  return %out : !out
}
