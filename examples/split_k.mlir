// Split-K, written out: attention gives a result for each part of a query's keys,
// and `mla.combine` merges them and applies the sink. Each call picks the parts.

func.func @decode(%q: tensor<?x?x576xbf16>,     // [queries, heads, width]
                  %kv: tensor<?x1x576xbf16>,    // [keys, 1, width]
                  %indices: tensor<?x1x?xi32>,  // [queries, 1, slots]
                  %scale: f32,
                  %sink: tensor<?xf32>)         // [heads]
    -> (tensor<?x?x512xbf16>, tensor<?x?xf32>) {
  %view = mla.gather_kv %kv[%indices]
      : tensor<?x1x576xbf16>, tensor<?x1x?xi32> -> !mla.kv<576xbf16>
  %parts = mla.split_k %view : !mla.kv<576xbf16>
  %outs, %lses = mla.attention %q, %parts scale(%scale)
      : tensor<?x?x576xbf16>, !mla.kv<576xbf16> -> tensor<?x?x?x512xf32>, tensor<?x?x?xf32>
  %out, %lse = mla.combine %outs, %lses sink(%sink : tensor<?xf32>)
      : tensor<?x?x?x512xf32>, tensor<?x?x?xf32> -> tensor<?x?x512xbf16>, tensor<?x?xf32>
  return %out, %lse : tensor<?x?x512xbf16>, tensor<?x?xf32>
}
