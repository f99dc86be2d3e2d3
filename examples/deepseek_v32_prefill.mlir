// DeepSeek V3.2 sparse prefill: each query attends to the cache rows that the
// indexer chose for it. A row is a 512-wide latent, which is also the value,
// followed by 64 RoPE elements.

func.func @prefill(%q: tensor<?x?x576xbf16>,     // [queries, heads, width]
                   %kv: tensor<?x1x576xbf16>,    // [keys, 1, width]
                   %indices: tensor<?x1x?xi32>,  // [queries, 1, slots]
                   %scale: f32)
    -> (tensor<?x?x512xbf16>, tensor<?x?xf32>) {
  %view = mla.gather_kv %kv[%indices]
      : tensor<?x1x576xbf16>, tensor<?x1x?xi32> -> !mla.kv<576xbf16>
  %out, %lse = mla.attention %q, %view scale(%scale)
      : tensor<?x?x576xbf16>, !mla.kv<576xbf16> -> tensor<?x?x512xbf16>, tensor<?x?xf32>
  return %out, %lse : tensor<?x?x512xbf16>, tensor<?x?xf32>
}
