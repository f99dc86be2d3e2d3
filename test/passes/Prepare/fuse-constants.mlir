// Canonicalizing moves a row program's constant vectors out of it. They get no kernel.

// RUN: mla-opt %examples/sigmoid_attention.mlir --canonicalize --mla-fuse \
// RUN:   | FileCheck %s --implicit-check-not=mla.map_rows
// RUN: mla-opt %examples/dense_decode.mlir --mla-decompose --canonicalize --mla-fuse \
// RUN:   | FileCheck %s --implicit-check-not=mla.map_rows

// CHECK: %[[ZEROS:.*]] = arith.constant dense<0.0
// CHECK: mla.yield %{{.*}}, %[[ZEROS]]
// CHECK: } step {
