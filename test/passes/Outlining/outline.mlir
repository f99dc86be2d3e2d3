// RUN: mla-opt %s --mla-outline -o %t.mlir
// RUN: FileCheck %s < %t.mlir

// Each half can be had alone, and the programs compile.
// RUN: mla-opt %s --mla-outline=keep=callers | FileCheck %s --check-prefix=CALLERS --implicit-check-not=' mla.'
// RUN: mla-opt %s --mla-outline=keep=programs | mla-compile - --target cpu -o %t.mlab
// CALLERS: mla_rt.call

// A second run changes nothing.
// RUN: mla-opt %t.mlir --mla-outline | diff - %t.mlir

!rows = tensor<?x1x64xf16>
!cache = memref<?x1x64xf16, strided<[?, 64, 1], offset: ?>, 1>
!list = tensor<?xi32>
!scores = tensor<?x1x?xf32>
!chosen = tensor<?x1x16xi32>
!lse = tensor<?x1xf32>
!view = !mla.kv<64xf16>

// A view goes to each of its users, into regions too. The two programs are equal.
// CHECK-LABEL: func @layers
// CHECK-NOT: mla.
// CHECK: %[[FIRST:.*]] = mla_rt.call "layers"(%arg1, %arg0, %arg2)
// CHECK: %[[SUM:.*]] = arith.addf %[[FIRST]], %arg0
// CHECK: scf.for {{.*}} iter_args(%[[X:.*]] = %[[SUM]])
// CHECK-NEXT: mla_rt.call "layers"(%arg1, %[[X]], %arg2)
func.func @layers(%q: !rows, %kv: !rows, %scale: f32, %n: index) -> !rows {
  %view = mla.gather_kv %kv : !rows -> !view
  %first, %lse = mla.attention %q, %view scale(%scale) : !rows, !view -> !rows, !lse
  %sum = arith.addf %first, %q : !rows
  %c1 = arith.constant 1 : index
  %last = scf.for %i = %c1 to %n step %c1 iter_args(%x = %sum) -> !rows {
    %next, %unused = mla.attention %x, %view scale(%scale) : !rows, !view -> !rows, !lse
    scf.yield %next : !rows
  }
  return %last : !rows
}

// Top-k and its reader are one program, past an op that concerns neither.
// CHECK-LABEL: func @chain
// CHECK-NEXT: %[[Q:.*]] = arith.negf
// CHECK-NEXT: %[[BOTH:.*]]:2 = mla_rt.call "chain"(%arg0, %arg2, %[[Q]], %arg3)
// CHECK-NEXT: return %[[BOTH]]#1, %[[BOTH]]#0
func.func @chain(%scores: !scores, %x: !rows, %kv: !rows, %scale: f32) -> (!rows, !chosen) {
  %chosen = mla.topk %scores : !scores -> !chosen
  %q = arith.negf %x : !rows
  %view = mla.gather_kv %kv[%chosen] : !rows, !chosen -> !view
  %out, %lse = mla.attention %q, %view scale(%scale) : !rows, !view -> !rows, !lse
  return %out, %chosen : !rows, !chosen
}

// They part if the host needs the first result before the second op...
// CHECK-LABEL: func @read_between
// CHECK-NEXT: %[[CHOSEN:.*]] = mla_rt.call "[[TOPK:.*]]"(%arg0)
// CHECK-NEXT: arith.addi %[[CHOSEN]]
// CHECK-NEXT: mla_rt.call "[[SPARSE:.*]]"(%arg2, %[[CHOSEN]], %arg1, %arg3)
func.func @read_between(%scores: !scores, %q: !rows, %kv: !rows, %scale: f32) -> (!rows, !chosen) {
  %chosen = mla.topk %scores : !scores -> !chosen
  %twice = arith.addi %chosen, %chosen : !chosen
  %view = mla.gather_kv %kv[%chosen] : !rows, !chosen -> !view
  %out, %lse = mla.attention %q, %view scale(%scale) : !rows, !view -> !rows, !lse
  return %out, %twice : !rows, !chosen
}

// ...or if memory may change between them.
// CHECK-LABEL: func @write_between
// CHECK-NEXT: mla_rt.call "[[TOPK]]"
// CHECK-NEXT: call @unknown
// CHECK-NEXT: mla_rt.call "[[SPARSE]]"
func.func @write_between(%scores: !scores, %q: !rows, %kv: !rows, %scale: f32) -> !rows {
  %chosen = mla.topk %scores : !scores -> !chosen
  call @unknown() : () -> ()
  %view = mla.gather_kv %kv[%chosen] : !rows, !chosen -> !view
  %out, %lse = mla.attention %q, %view scale(%scale) : !rows, !view -> !rows, !lse
  return %out : !rows
}
func.func private @unknown()

// A store is alone.
// CHECK-LABEL: func @copy
// CHECK-NEXT: %[[ROWS:.*]] = mla_rt.call "copy"(%arg0, %arg2)
// CHECK-NEXT: mla_rt.call "copy_{{[0-9]+}}"(%[[ROWS]], %arg2) writes(%arg1 : {{.*}} strided
func.func @copy(%from: !rows, %to: !cache, %slots: !list) {
  %rows = mla.load_kv %from[%slots] : !rows, !list -> !rows
  mla.store_kv %rows to %to[%slots] : !rows, !cache, !list
  return
}

// Attention in parts stays with its merge.
// CHECK-LABEL: func @parts
// CHECK-NEXT: arith.negf
// CHECK-NEXT: mla_rt.call "parts"
// CHECK-NEXT: return
func.func @parts(%q: !rows, %kv: !rows, %scale: f32, %x: tensor<1xf32>) -> !rows {
  %view = mla.gather_kv %kv : !rows -> !view
  %parts = mla.split_k %view : !view
  %outs, %lses = mla.attention %q, %parts scale(%scale)
      : !rows, !view -> tensor<?x?x1x64xf32>, tensor<?x?x1xf32>
  %sink = arith.negf %x : tensor<1xf32>
  %out, %lse = mla.combine %outs, %lses sink(%sink : tensor<1xf32>)
      : tensor<?x?x1x64xf32>, tensor<?x?x1xf32> -> !rows, !lse
  return %out : !rows
}

// A score region's scalars are widened for the call, and constants are copied.
// CHECK-LABEL: func @captures
// CHECK-NEXT: arith.constant
// CHECK-NEXT: arith.index_cast %arg2 : index to i64
// CHECK-NEXT: arith.extf %arg3 : f16 to f32
// CHECK-NEXT: mla_rt.call "captures"{{.*}} : (tensor<?x1x64xf16>, tensor<?x1x64xf16>, i64, f32)
func.func @captures(%q: !rows, %kv: !rows, %first: index, %bias: f16) -> !rows {
  %scale = arith.constant 0.125 : f32
  %view = mla.gather_kv %kv : !rows -> !view
  %out, %lse = mla.attention %q, %view scale(%scale) : !rows, !view -> !rows, !lse score {
  ^bb0(%s: f32, %request: index, %head: index, %query: index, %key: index):
    %early = arith.cmpi slt, %key, %first : index
    %wide = arith.extf %bias : f16 to f32
    %score = arith.select %early, %wide, %s : f32
    mla.yield %score : f32
  }
  return %out : !rows
}

// Scores that a top-k may read outside their range stay clean without it.
// CHECK-LABEL: func @cleaned
// CHECK-NEXT: mla_rt.call "cleaned"
// CHECK-NEXT: call @unknown
// CHECK-NEXT: mla_rt.call "[[TOPK]]"
func.func @cleaned(%q: tensor<?x8x128xbf16>, %k: tensor<?x1x128xbf16>, %w: tensor<?x8xf32>) -> !chosen {
  %keys = mla.gather_kv %k : tensor<?x1x128xbf16> -> !mla.kv<128xbf16>
  %scores = mla.index_scores %q, %keys weights(%w : tensor<?x8xf32>) causal
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> !scores
  call @unknown() : () -> ()
  %chosen = mla.topk %scores : !scores -> !chosen
  return %chosen : !chosen
}

// Any result can stay in a chain, also for a region to read. The host's own
// arithmetic stays outside.
// CHECK-LABEL: func @feeds
// CHECK-NEXT: arith.constant
// CHECK-NEXT: %[[OUT:.*]] = mla_rt.call "feeds"
// CHECK-NEXT: arith.mulf %[[OUT]], %arg0
func.func @feeds(%q: !rows, %kv: !rows, %table: tensor<?x64xf32>, %positions: !list, %scale: f32) -> !rows {
  %c0 = arith.constant 0 : index
  %rotated = mla.rope %q, %table[%positions] : !rows, tensor<?x64xf32>, !list
  %view = mla.gather_kv %kv : !rows -> !view
  %first, %lse = mla.attention %rotated, %view scale(%scale) : !rows, !view -> !rows, !lse
  %out, %unused = mla.attention %first, %view scale(%scale) : !rows, !view -> !rows, !lse score {
  ^bb0(%s: f32, %request: index, %head: index, %query: index, %key: index):
    %bias = tensor.extract %lse[%c0, %head] : !lse
    %score = arith.subf %s, %bias : f32
    mla.yield %score : f32
  }
  %gated = arith.mulf %out, %q : !rows
  return %gated : !rows
}

// A row program moves whole, with its sizes and the constant vectors it uses.
// CHECK-LABEL: func @row_programs
// CHECK-NEXT: arith.constant
// CHECK-NEXT: arith.constant
// CHECK-NEXT: arith.constant
// CHECK-NEXT: %[[SUMS:.*]] = mla_rt.call "row_programs"(%arg1, %arg0)
// CHECK-NEXT: return %[[SUMS]]
func.func @row_programs(%q: !rows, %kv: !rows) -> !lse {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zeros = arith.constant dense<0.0> : tensor<64xf32>
  %view = mla.gather_kv %kv : !rows -> !view
  %out = mla.online_reduce %q, %view : !rows, !view -> tensor<?x1x64xf32>
  prologue {
    %row = mla.row %q : !rows -> tensor<64xf16>
    mla.yield %row, %zeros : tensor<64xf16>, tensor<64xf32>
  } step {
  ^bb0(%keys: !view, %row: tensor<64xf16>, %sum: tensor<64xf32>):
    %weights = mla.dot %row, %keys : tensor<64xf16>, !view -> tensor<?xf32>
    %next = mla.accumulate %sum, %weights, %keys : tensor<64xf32>, tensor<?xf32>, !view
    mla.yield %next : tensor<64xf32>
  } epilogue {
  ^bb0(%sum: tensor<64xf32>):
    mla.yield %sum : tensor<64xf32>
  }
  %count = tensor.dim %out, %c0 : tensor<?x1x64xf32>
  %sums = mla.map_rows [%count, %c1] -> !lse {
    %row = mla.row %out : tensor<?x1x64xf32> -> tensor<64xf32>
    %sum = mla.reduce add %row : tensor<64xf32> -> f32
    mla.yield %sum : f32
  }
  return %sums : !lse
}

// Emitted scores stay clean too.
// CHECK-LABEL: func @emitted
// CHECK-NEXT: mla_rt.call "emitted"
// CHECK-NEXT: arith.negf
func.func @emitted(%q: !rows, %kv: !rows) -> !scores {
  %view = mla.gather_kv %kv : !rows -> !view
  %scores = mla.online_reduce %q, %view causal : !rows, !view -> !scores
  prologue {
    %row = mla.row %q : !rows -> tensor<64xf16>
    mla.yield %row : tensor<64xf16>
  } step {
  ^bb0(%keys: !view, %row: tensor<64xf16>):
    %products = mla.dot %row, %keys : tensor<64xf16>, !view -> tensor<?xf32>
    mla.emit %products block(16) : tensor<?xf32>
  }
  %negated = arith.negf %scores : !scores
  return %negated : !scores
}

// Nested modules and branches are searched, and unused ops make no program.
// CHECK-LABEL: func @nested
// CHECK-NEXT: cf.br
// CHECK-NEXT: ^bb1:
// CHECK-NEXT: mla_rt.call "[[TOPK]]"
module {
  func.func @nested(%scores: !scores) -> !chosen {
    %unused = mla.topk %scores : !scores -> tensor<?x1x8xi32>
    cf.br ^next
  ^next:
    %chosen = mla.topk %scores : !scores -> !chosen
    return %chosen : !chosen
  }
}

// CHECK-LABEL: module @mla_programs
// CHECK-NEXT: func @layers(%arg0: tensor<?x1x64xf16>, %arg1: tensor<?x1x64xf16>, %arg2: f32) -> tensor<?x1x64xf16>
// CHECK-NEXT: %[[VIEW:.*]] = mla.gather_kv %arg0
// CHECK-NEXT: %out, %lse = mla.attention %arg1, %[[VIEW]] scale(%arg2)
// CHECK-NEXT: return %out
// CHECK-NEXT: }
// CHECK-NEXT: func @chain
// CHECK-NEXT: mla.topk
// CHECK-NEXT: mla.gather_kv
// CHECK-NEXT: mla.attention
// CHECK: func @copy_{{.*}}, %arg2: memref<?x1x64xf16>)
// CHECK: func @captures
// CHECK-NEXT: arith.index_cast %arg2 : i64 to index
// CHECK-NEXT: arith.truncf %arg3 : f32 to f16
// CHECK-NEXT: arith.constant 1.250000e-01
// CHECK: mla.index_scores {{.*}} clean
// CHECK: func @feeds
// CHECK: func @row_programs
// CHECK: arith.constant dense<0.0
// CHECK: %[[SIZE:.*]] = tensor.dim
// CHECK-NEXT: mla.map_rows{{ ?}}[%[[SIZE]],
// CHECK: mla.emit {{.*}} clean
// CHECK-NOT: func
