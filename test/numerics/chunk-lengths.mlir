// The last chunk has one query, so some of its blocks have none. They must not write its length too.

// RUN: %sweep T=cpu,sm_90a -- mla-run %s --check --check-rows=all --target={T} \
// RUN:   --shape=q=11x4x128 --shape=cache=100x1x128

func.func @chunked(%q: tensor<?x4x128xbf16>, %cache: tensor<?x1x128xbf16>, %weights: tensor<?x4xf32>)
    -> (tensor<?x1x8xi32>, tensor<?xi32>) {
  %keys = mla.gather_kv %cache : tensor<?x1x128xbf16> -> !mla.kv<128xbf16>
  %scores, %visible = mla.index_scores %q, %keys weights(%weights : tensor<?x4xf32>) causal budget(4000)
      : tensor<?x4x128xbf16>, !mla.kv<128xbf16> -> tensor<?x1x?xf32>, tensor<?xi32>
  %indices = mla.topk %scores : tensor<?x1x?xf32> -> tensor<?x1x8xi32>
  return %indices, %visible : tensor<?x1x8xi32>, tensor<?xi32>
}
