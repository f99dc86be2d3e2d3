// RUN: mla-opt %s --cse --canonicalize | FileCheck %s

// Reads of an input merge across a fence. Coherent and atomic reads do not, and an
// update stays even if its result is unused.

// CHECK-LABEL: @reads
// CHECK-NEXT:  %[[PURE:.*]] = mla_tile.gather
// CHECK-NEXT:  %[[BEFORE:.*]] = mla_tile.gather {{.*}} {coherent}
// CHECK-NEXT:  mla_tile.fence acquire
// CHECK-NEXT:  %[[AFTER:.*]] = mla_tile.gather {{.*}} {coherent}
// CHECK-NEXT:  mla_tile.atomic_load acquire
// CHECK-NEXT:  mla_tile.atomic_load acquire
// CHECK-NEXT:  mla_tile.atomic_rmw add monotonic
// CHECK-NEXT:  mla_tile.scatter_add
// CHECK-NEXT:  return %[[PURE]], %[[PURE]], %[[BEFORE]], %[[AFTER]]
!t = memref<?xi32>
!v = tensor<4xi32>
func.func @reads(%t: !t, %rows: !v, %i: index) -> (!v, !v, !v, !v) {
  %a = mla_tile.gather %t[%i] rows %rows along 0 : !t, !v -> !v
  %before = mla_tile.gather %t[%i] rows %rows along 0 {coherent} : !t, !v -> !v
  mla_tile.fence acquire
  %b = mla_tile.gather %t[%i] rows %rows along 0 : !t, !v -> !v
  %after = mla_tile.gather %t[%i] rows %rows along 0 {coherent} : !t, !v -> !v
  %first = mla_tile.atomic_load acquire %t[%i] : !t
  %second = mla_tile.atomic_load acquire %t[%i] : !t
  %old = mla_tile.atomic_rmw add monotonic %second, %t[%i] : !t
  mla_tile.scatter_add %rows to %t[%i] rows %rows along 0 : !v, !t, !v
  return %a, %b, %before, %after : !v, !v, !v, !v
}
