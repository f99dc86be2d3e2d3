!cache = tensor<?x?x4x128xbf16>
!list = tensor<?xi32>
!table = tensor<?x?xi32>
!chosen = tensor<?x4x16xi32>
func.func @layer(%index_q: tensor<?x4x128xbf16>,
                 %index_k: tensor<?x?x1x128xbf16>,
                 %q: tensor<?x?x128xbf16>,
                 %k: !cache, %v: !cache,
                 %table: !table,
                 %past: !list,
                 %q_offsets: !list,
                 %scale: f32)
    -> (tensor<?x?x128xbf16>, !chosen) {
  %keys = mla.gather_kv %index_k paged table(%table : !table)
      : tensor<?x?x1x128xbf16> -> !mla.kv<128xbf16>
  %scores, %visible = mla.index_scores %index_q, %keys block(128)
      query_offsets(%q_offsets : !list) causal offset(%past : !list)
      : tensor<?x4x128xbf16>, !mla.kv<128xbf16> -> tensor<?x4x?xf32>, !list
  %indices = mla.topk %scores lengths(%visible : !list) last(1) : tensor<?x4x?xf32> -> !chosen
  %view = mla.gather_kv %k[%indices] paged block(128) values(%v : !cache) table(%table : !table)
      : !cache, !chosen -> !mla.kv<128xbf16>
  %out, %lse = mla.attention %q, %view scale(%scale)
      query_offsets(%q_offsets : !list) causal offset(%past : !list)
      : tensor<?x?x128xbf16>, !mla.kv<128xbf16> -> tensor<?x?x128xbf16>, tensor<?x?xf32>
  return %out, %indices : tensor<?x?x128xbf16>, !chosen
}
