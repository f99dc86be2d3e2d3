// A schedule with `factors` can split its output.

// RUN: mla-opt %s --mla-lower='target=sm_90a to=tiles' --mla-split | FileCheck %s
// RUN: mla-run %s --target=sm_90a --simulate --check --shape=q=2x16x256 --shape=kv=200x1x256 --set=scale=0.1

mla_tile.preset "halves" needs [] = <
  heads = 16, tokens = 64, factors = fp8, split = [left, right], swap = [score, accumulate],
  roles = [
    <"producer", warps = 4, steps = [locate depth 2, gather depth 2, index lead 1]>,
    <"scores", warps = 4, steps = [
      query in registers, quantize to [score, mask], score.left, score.right to [mask],
      mask, softmax, round, normalize, statistics]>,
    <"left", warps = 4, steps = [accumulate.left, output.left]>,
    <"right", warps = 4, steps = [accumulate.right, output.right]>]>

// A query's scale needs its whole row, so it is rounded once and then sliced.
// CHECK:       mla_tile.encode %query : tensor<16x256xbf16>
// CHECK:       stage "quantize.left" -> tensor<16x128xf8E4M3FN>
// CHECK-NEXT:    mla_tile.slice
// CHECK:       stage "quantize.right" -> tensor<16x128xf8E4M3FN>
// CHECK-NEXT:    mla_tile.slice
// CHECK:       contract %quantize.left, %gather.keys.left transposed
// CHECK:       contract %quantize.right, %gather.keys.right transposed into %score.left
// CHECK:       mla.accumulate {{.*}} %gather.keys.left : tensor<16x128xf32>, tensor<16x64xf8E4M3FN>
// CHECK:       mla.accumulate {{.*}} %gather.keys.right : tensor<16x128xf32>, tensor<16x64xf8E4M3FN>
!rows = tensor<?x16x256xbf16>
func.func @attend(%q: !rows, %kv: tensor<?x1x256xf8E4M3FN>, %scale: f32) -> !rows {
  %view = mla.gather_kv %kv : tensor<?x1x256xf8E4M3FN> -> !mla.kv<256xbf16>
  %out, %lse = mla.attention %q, %view scale(%scale) lossy(fp8)
      : !rows, !mla.kv<256xbf16> -> !rows, tensor<?x16xf32>
  return %out : !rows
}
