// Dense causal prefill over ragged requests, with values of their own: DeepSeek's
// heads before absorption. MiniMax M3's dense layers are the same with keys of 128.

!list = tensor<?xi32>  // [requests + 1]

func.func @prefill(%q: tensor<?x?x192xbf16>,  // [queries, heads, width]
                   %k: tensor<?x?x192xbf16>,  // [keys, kv_heads, width]
                   %v: tensor<?x?x128xbf16>,
                   %q_offsets: !list, %k_offsets: !list, %scale: f32)
    -> (tensor<?x?x128xbf16>, tensor<?x?xf32>) {
  %view = mla.gather_kv %k values(%v : tensor<?x?x128xbf16>) offsets(%k_offsets : !list)
      : tensor<?x?x192xbf16> -> !mla.kv<192xbf16>
  %out, %lse = mla.attention %q, %view scale(%scale) query_offsets(%q_offsets : !list) causal
      : tensor<?x?x192xbf16>, !mla.kv<192xbf16> -> tensor<?x?x128xbf16>, tensor<?x?xf32>
  return %out, %lse : tensor<?x?x128xbf16>, tensor<?x?xf32>
}
