// Programs that the presets were not written for.

// RUN: %sweep T=cpu,sm_80,sm_90a,sm_100a,gfx942 -- mla-run %s --function=only_lse --target={T} \
// RUN:   --check --shape=q=2x33x? --shape=kv=100x1x?
func.func @only_lse(%q: tensor<?x?x192xbf16>, %kv: tensor<?x1x192xbf16>, %scale: f32)
    -> tensor<?x?xf32> {
  %view = mla.gather_kv %kv : tensor<?x1x192xbf16> -> !mla.kv<192xbf16>
  %out, %lse = mla.attention %q, %view scale(%scale) batch_invariant
      : tensor<?x?x192xbf16>, !mla.kv<192xbf16> -> tensor<?x?x192xbf16>, tensor<?x?xf32>
  return %lse : tensor<?x?xf32>
}

// RUN: %sweep T=cpu,sm_80,sm_90a,gfx950 -- mla-run %s --function=more_than_typical --target={T} \
// RUN:   --check --shape=q=2x100x? --shape=keys=100x1x?
func.func @more_than_typical(%q: tensor<?x?x128xbf16>, %keys: tensor<?x1x128xbf16>,
                             %weights: tensor<?x?xf32>) -> tensor<?x1x?xf32> {
  %view = mla.gather_kv %keys : tensor<?x1x128xbf16> -> !mla.kv<128xbf16>
  %scores = mla.index_scores %q, %view weights(%weights : tensor<?x?xf32>) typical_heads(32)
      : tensor<?x?x128xbf16>, !mla.kv<128xbf16> -> tensor<?x1x?xf32>
  return %scores : tensor<?x1x?xf32>
}
