// RUN: mla-opt %s --mla-select-schedule=target=cpu --mla-decompose --mla-split-k --mla-tile \
// RUN:   --mla-tile-merges --mla-distribute-work --mlir-print-local-scope | FileCheck %s
// RUN: mla-opt %s --mla-select-schedule=target=cpu --mla-decompose --mla-split-k --mla-tile \
// RUN:   | FileCheck %s --check-prefix=PLAN

mla_tile.preset "narrow" needs [] = <heads = 8, tokens = 32, partials = bf16>

#fp8 = #mla.format<planes = [64, 4], segments = [
  <width = 64, type = f8E4M3FN, offset = 0, scale = <type = f32, group = 64, offset = 64>>]>
!rows = tensor<?x?x8x64xf16>
!lse = tensor<?x?x8xf32>
!cache = tensor<?x?x1x68xi8>
!indices = tensor<?x?x1x?xi32>

// A page of two planes must be one run of bytes.
// CHECK-LABEL: func.func @paged(
// CHECK-SAME:    {mla.name = "kv", mla_tile.alignment = 16 : i64, mla_tile.dense_axes = 3
// CHECK:         mla_tile.require {{.*}} "'lengths' has {0} requests, but 'table' has {1}"
// CHECK:         mla_tile.require {{.*}} "'kv' has {0} pages, but the limit is
// CHECK:         mla_tile.require {{.*}} "'table' has {0} requests, but 'q' has {1}"
// CHECK:         %[[OUT:.*]] = mla_tile.output
// The parts' sums have the schedule's type. A launch that merges them follows.
// CHECK:         %[[SUMS:.*]] = mla_tile.workspace{{.*}} : memref<?x64xbf16>
// CHECK:         %[[SOFTMAXES:.*]] = mla_tile.workspace{{.*}}xf32>
// CHECK:         %[[SPLITS:.*]] = mla_tile.workspace{{.*}}xi32>
// CHECK:         mla_tile.launch {{.*}}_0 {{.*}} %[[OUT]], {{.*}}%[[SUMS]], %[[SOFTMAXES]], %[[SPLITS]],
// CHECK:         mla_tile.launch {{.*}}_1 {{.*}}(%[[OUT]], %[[SUMS]], %[[SOFTMAXES]], %[[SPLITS]],

// A block sums the batch's cost from the lengths, and finds where its stretch
// starts and ends.
// CHECK-LABEL: mla_tile.kernel @mlac_paged_0
// CHECK:         mla_tile.seek %{{.*}} measure {
// CHECK:           mla_tile.load %arg3
// CHECK:         } targets {
// CHECK:           mla_tile.yield %{{.*}}, %{{.*}} : i32, i32
// CHECK-NOT:     mla_tile.seek
// CHECK:         mla_tile.stage "statistics.splits"
// CHECK:           mla_tile.stage "gather"
// CHECK:             %[[PACKED:.*]] = mla_tile.fetch %arg1[{{.*}}] rows %locate#1 of %locate#2 along 1
// CHECK-NEXT:        mla_tile.decode %[[PACKED]]
// A whole row goes straight to the output.
// CHECK:           mla_tile.stage "output"
// CHECK:             scf.if
// CHECK:               mla_tile.scatter {{.*}} : tensor<8x64xf16>
// CHECK-NEXT:        } else {
// CHECK:               mla_tile.scatter {{.*}} : tensor<8x64xbf16>, memref<?x64xbf16>
// CHECK-LABEL: mla_tile.kernel @mlac_paged_1
// CHECK-SAME:    attributes {mla_tile.preset = "combine{{[^"]*}}"} {
func.func @paged(%q: !rows {mla.name = "q"}, %kv: !cache {mla.name = "kv"},
                 %table: tensor<?x?xi32> {mla.name = "table"},
                 %lengths: tensor<?xi32> {mla.name = "lengths"}, %scale: f32) -> !rows {
  %view = mla.gather_kv %kv paged format(#fp8) table(%table : tensor<?x?xi32>)
      lengths(%lengths : tensor<?xi32>) : !cache -> !mla.kv<64xf16>
  %out, %lse = mla.attention %q, %view scale(%scale) : !rows, !mla.kv<64xf16> -> !rows, !lse
  return %out : !rows
}

// Rows of one length need no search. Caches that are alike take turns in one fetch.
// CHECK-LABEL: mla_tile.kernel @mlac_alike_0
// CHECK-NOT:     mla_tile.seek
// CHECK:         mla_tile.stage "gather"
// CHECK:           %[[CACHE:.*]] = arith.select %{{.*}}, %arg2, %arg1 : memref
// CHECK:           mla_tile.fetch %[[CACHE]]
// CHECK-NOT:       mla_tile.fetch
// CHECK:         mla_tile.stage "score"
func.func @alike(%q: !rows, %near: !cache, %far: !cache, %indices: !indices, %scale: f32) -> !rows {
  %first = mla.gather_kv %near[%indices] paged format(#fp8) : !cache, !indices -> !mla.kv<64xf16>
  %second = mla.gather_kv %far[%indices] paged format(#fp8) : !cache, !indices -> !mla.kv<64xf16>
  %view = mla.concat_kv %first, %second : !mla.kv<64xf16>
  %out, %lse = mla.attention %q, %view scale(%scale) : !rows, !mla.kv<64xf16> -> !rows, !lse
  return %out : !rows
}

// Others are each fetched, and all but one give zeros. A batch-invariant
// decode has fixed parts, and is launched and merged in rounds.
// CHECK-LABEL: func.func @unlike(
// PLAN-LABEL:  func.func @unlike(
// PLAN:          mla_tile.plan_work {{.*}} parts_of(256)
// CHECK:         scf.for
// CHECK:           mla_tile.launch
// CHECK:       mla_tile.kernel @mlac_unlike_0
// CHECK:         mla_tile.stage "gather"
// CHECK:           mla_tile.fetch %arg1
// CHECK-NEXT:      %[[NEAR:.*]] = mla_tile.decode
// CHECK:           mla_tile.fetch %arg2
// CHECK-NEXT:      %[[FAR:.*]] = mla_tile.decode
// CHECK-NEXT:      mla_tile.map tiles(%[[NEAR]], %[[FAR]] :
// CHECK:             arith.addf
func.func @unlike(%q: !rows, %near: tensor<?x?x1x64xf16>, %far: !cache, %indices: !indices,
                  %scale: f32) -> !rows {
  %first = mla.gather_kv %near[%indices] paged : tensor<?x?x1x64xf16>, !indices -> !mla.kv<64xf16>
  %second = mla.gather_kv %far[%indices] paged format(#fp8) : !cache, !indices -> !mla.kv<64xf16>
  %view = mla.concat_kv %first, %second : !mla.kv<64xf16>
  %out, %lse = mla.attention %q, %view scale(%scale) batch_invariant
      : !rows, !mla.kv<64xf16> -> !rows, !lse
  return %out : !rows
}
