// RUN: mla-opt %s --mla-decompose --mla-split-k -o %t && FileCheck %s < %t
// RUN: mla-opt %s --mla-decompose --mla-split-k=batch-invariant \
// RUN:   | FileCheck %s --check-prefix=WHOLE --implicit-check-not=mla.split_k

// An op that is already split stays as it is.
// RUN: mla-opt %t --mla-split-k | diff - %t

!out = tensor<?x8x64xf16>
!lse = tensor<?x8xf32>
!kv = tensor<?x1x64xf16>
!view = !mla.kv<64xf16>

// The mask belongs to each part. What must happen once is in the epilogue.
// CHECK-LABEL: @every_option
// CHECK-SAME:    %[[SINK:[^:]*]]: tensor<8xf32>
// CHECK-NEXT:  %[[VIEW:.*]] = mla.gather_kv
// CHECK-NEXT:  %[[PARTS:.*]] = mla.split_k %[[VIEW]]
// CHECK-NEXT:  %[[MERGED:.*]]:3 = mla.online_reduce %{{.*}}, %[[PARTS]] causal :
// CHECK-SAME:    -> tensor<?x8x64xf16>, tensor<?x8xf32>, tensor<?x8xf32>
// CHECK-NOT:     %[[SINK]]
// CHECK:       } epilogue {
// CHECK:         mla.row %[[SINK]]
// CHECK:         arith.constant 0x7F800000
// CHECK:       return %[[MERGED]]#0, %[[MERGED]]#1, %[[MERGED]]#2
// WHOLE-LABEL: @every_option
// WHOLE:       mla.online_reduce {{.*}} batch_invariant
func.func @every_option(%q: !out, %kv: !kv, %scale: f32, %sink: tensor<8xf32>) -> (!out, !lse, !lse) {
  %view = mla.gather_kv %kv : !kv -> !view
  %out, %lse, %max = mla.attention %q, %view scale(%scale) sink(%sink : tensor<8xf32>) causal
      base2 empty_lse(0x7F800000) : !out, !view -> !out, !lse, !lse
  return %out, %lse, %max : !out, !lse, !lse
}

// CHECK-LABEL: @invariant
// CHECK-NEXT:  %[[VIEW:.*]] = mla.gather_kv
// CHECK-NEXT:  mla.online_reduce %{{.*}}, %[[VIEW]] batch_invariant
func.func @invariant(%q: !out, %kv: !kv, %scale: f32) -> !out {
  %view = mla.gather_kv %kv : !kv -> !view
  %out, %lse = mla.attention %q, %view scale(%scale) batch_invariant : !out, !view -> !out, !lse
  return %out : !out
}

// An op with no `merge` is left alone.
// CHECK-LABEL: @no_merge
// CHECK-NEXT:  %[[VIEW:.*]] = mla.gather_kv
// CHECK-NEXT:  mla.online_reduce %{{.*}}, %[[VIEW]] :
// WHOLE-LABEL: @no_merge
// WHOLE-NOT:   batch_invariant
func.func @no_merge(%q: !out, %kv: !kv) -> tensor<?x8x?xf32> {
  %view = mla.gather_kv %kv : !kv -> !view
  %scores = mla.index_scores %q, %view block(16) : !out, !view -> tensor<?x8x?xf32>
  return %scores : tensor<?x8x?xf32>
}
