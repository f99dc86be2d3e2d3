// In a cache with a request axis, each request's slots count from 0, as a view's indices do.

// RUN: %sweep T=cpu,sm_90a -- mla-run %s --target={T} --check --check-rows=all \
// RUN:   --shape=q=3x2x4x64 --shape=cache=3x50x1x64

func.func @select(%q: tensor<?x?x4x64xbf16>, %cache: tensor<?x?x1x64xbf16>) -> tensor<?x?x1x8xi32> {
  %keys = mla.gather_kv %cache : tensor<?x?x1x64xbf16> -> !mla.kv<64xbf16>
  %scores = mla.index_scores %q, %keys unit_weights
      : tensor<?x?x4x64xbf16>, !mla.kv<64xbf16> -> tensor<?x?x1x?xf32>
  %slots = mla.topk %scores slots : tensor<?x?x1x?xf32> -> tensor<?x?x1x8xi32>
  return %slots : tensor<?x?x1x8xi32>
}
