// RUN: mla-opt %s --mla-lower='target=sm_90a schedule=plain to=threads' | FileCheck %s

mla_tile.preset "plain" for token_scores needs [] = <
  heads = 64, tokens = 64, swap = [score],
  roles = [
    <"producer", warps = 4, steps = [query, weights, index, locate, gather]>,
    <"consumer", warps = 4, steps = [score, fold, output]>]>

// Items with no short query run a loop that has no exact product. In the other,
// the first sums are folded before the next are computed.
// CHECK:          nvvm.wgmma.commit.group
// CHECK-COUNT-4:  nvvm.mma.sync
// CHECK-NOT:      nvvm.mma.sync
// CHECK:          math.fma
// CHECK-COUNT-28: nvvm.mma.sync
// CHECK:          scf.for
// CHECK:          nvvm.wgmma.commit.group
// CHECK-NOT:      nvvm.mma.sync
func.func @scores(%q: tensor<?x?x64xf8E4M3FN>, %keys: tensor<?x1x64xf8E4M3FN>, %weights: tensor<?x?xf32>)
    -> tensor<?x1x?xf32> {
  %view = mla.gather_kv %keys : tensor<?x1x64xf8E4M3FN> -> !mla.kv<64xbf16>
  %scores = mla.index_scores %q, %view weights(%weights : tensor<?x?xf32>)
      : tensor<?x?x64xf8E4M3FN>, !mla.kv<64xbf16> -> tensor<?x1x?xf32>
  return %scores : tensor<?x1x?xf32>
}
