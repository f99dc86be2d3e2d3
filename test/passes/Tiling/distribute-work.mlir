// DEFINE: %{distribute} = mla-opt --mla-distribute-work
// RUN: %{distribute} %s -o %t
// RUN: FileCheck %s --implicit-check-not='mla_tile.{{plan_work|for_each_item|work|seek}}' < %t

// With nothing left to expand, nothing changes.
// RUN: %{distribute} %t | FileCheck %s

// Where lengths differ and units may be split, a block searches for its range of keys.
// RUN: sed 's/equal_lengths/may_split must_balance/' %s | %{distribute} | FileCheck %s --check-prefix=BALANCED
// BALANCED: mla_tile.processors
// BALANCED: mla_tile.kernel @items
// BALANCED:   mla_tile.seek
// BALANCED:   scf.for
// BALANCED:     memref.store

// Where later rows see more keys, it also bisects a sequence's units.
// RUN: sed 's/equal_rows equal_lengths/rows_per_key(%%rows) equal_rows may_split must_balance/' %s \
// RUN:   | %{distribute} | FileCheck %s --check-prefix=RISING
// RISING: mla_tile.seek
// RISING: scf.while
// RISING: scf.for

// RUN: sed 's/equal_lengths/may_split merged/' %s | not %{distribute} 2>&1 | FileCheck %s --check-prefix=MERGED
// MERGED: error: 'mla_tile.for_each_item' op expects 'splits' if, and only if, its work is 'merged'

// Blocks take whole items in turn. The host passes a reciprocal, so they do not divide.
// CHECK-LABEL: func.func @even
// CHECK:         %[[RECIPROCAL:.*]] = arith.divui %c4294967295,
// CHECK-NEXT:    mla_tile.launch @kernels::@items {{.*}}, %[[RECIPROCAL]]) :
// CHECK-LABEL: mla_tile.kernel @items
// CHECK:         %[[BLOCK:.*]] = mla_tile.block_id
// CHECK:         %[[COUNT:.*]] = mla_tile.block_count
// CHECK:         scf.for %[[ITEM:.*]] = %[[BLOCK]] to %{{.*}} step %[[COUNT]]
// CHECK-NOT:       arith.div
// CHECK:           arith.mului_extended %[[ITEM]],
// CHECK-NOT:       arith.div
// CHECK:           memref.store
func.func @even(%out: memref<?xi32>, %count: i32, %rows: i32, %length: i32) {
  %work, %blocks, %teams, %unit_rows, %few, %rounds = mla_tile.plan_work
      sequences(%count) rows(%rows) length(%length) equal_rows equal_lengths
      under <heads = 16, tokens = 32>
  %grid = arith.index_cast %blocks : i32 to index
  mla_tile.launch @kernels::@items blocks(%grid) (%out, %work, %count, %rows, %length)
      : memref<?xi32>, !mla_tile.work, i32, i32, i32
  return
}
module @kernels {
  mla_tile.kernel @items(%out: memref<?xi32>, %work: !mla_tile.work, %count: i32, %rows: i32, %length: i32) {
    mla_tile.for_each_item %work sequences(%count) length(%length) measure {
    ^bb0(%sequence: i32):
      mla_tile.yield %length, %rows : i32, i32
    } do {
    ^bb0(%sequence: i32, %first_row: i32, %last_row: i32, %begin: i32, %end: i32, %is_whole: i1, %partial_row: i32):
      %place = arith.index_cast %sequence : i32 to index
      memref.store %end, %out[%place] : memref<?xi32>
    }
  }
}
