// Ragged decode: request b owns the queries from q_offsets[b] and the keys from
// kv_offsets[b], each up to the next request's. One scale serves the whole cache.

func.func @decode(%q: tensor<?x?x576xbf16>,       // [queries, heads, width]
                  %kv: tensor<?x1x576xf8E4M3FN>,  // [keys, 1, width]
                  %kv_scale: tensor<1xf32>,
                  %q_offsets: tensor<?xi32>,      // [requests + 1]
                  %kv_offsets: tensor<?xi32>,     // [requests + 1]
                  %scale: f32) -> tensor<?x?x512xbf16> {
  %view = mla.gather_kv %kv tensor_scale(%kv_scale : tensor<1xf32>)
      offsets(%kv_offsets : tensor<?xi32>) : tensor<?x1x576xf8E4M3FN> -> !mla.kv<576xbf16>
  %out, %lse = mla.attention %q, %view scale(%scale)
      query_offsets(%q_offsets : tensor<?xi32>) causal
      : tensor<?x?x576xbf16>, !mla.kv<576xbf16> -> tensor<?x?x512xbf16>, tensor<?x?xf32>
  return %out : tensor<?x?x512xbf16>
}
