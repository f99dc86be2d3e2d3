// DeepSeek V4 sparse prefill: a row is 512 wide and is its own value. Each head
// has a sink, and each query uses only the first `lengths` of its slots.

func.func @prefill(%q: tensor<?x?x512xbf16>,     // [queries, heads, width]
                   %kv: tensor<?x1x512xbf16>,    // [keys, 1, width]
                   %indices: tensor<?x1x?xi32>,  // [queries, 1, slots]
                   %lengths: tensor<?xi32>,      // [queries]
                   %scale: f32,
                   %sink: tensor<?xf32>)         // [heads]
    -> (tensor<?x?x512xbf16>, tensor<?x?xf32>) {
  %view = mla.gather_kv %kv[%indices] lengths(%lengths : tensor<?xi32>)
      : tensor<?x1x512xbf16>, tensor<?x1x?xi32> -> !mla.kv<512xbf16>
  %out, %lse = mla.attention %q, %view scale(%scale) sink(%sink : tensor<?xf32>)
      : tensor<?x?x512xbf16>, !mla.kv<512xbf16> -> tensor<?x?x512xbf16>, tensor<?x?xf32>
  return %out, %lse : tensor<?x?x512xbf16>, tensor<?x?xf32>
}
