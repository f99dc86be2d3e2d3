// DeepSeek V3 dense decode: a request attends to the first `lengths` rows of the
// pages in its table. Its last query sees them all, and each before it one fewer.

func.func @decode(%q: tensor<?x?x?x576xbf16>,   // [requests, queries, heads, width]
                  %kv: tensor<?x?x1x576xbf16>,  // [pages, page_size, 1, width]
                  %table: tensor<?x?xi32>,      // [requests, pages]
                  %lengths: tensor<?xi32>,      // [requests]
                  %scale: f32)
    -> (tensor<?x?x?x512xbf16>, tensor<?x?x?xf32>) {
  %view = mla.gather_kv %kv paged table(%table : tensor<?x?xi32>) lengths(%lengths : tensor<?xi32>)
      : tensor<?x?x1x576xbf16> -> !mla.kv<576xbf16>
  %out, %lse = mla.attention %q, %view scale(%scale) causal
      : tensor<?x?x?x576xbf16>, !mla.kv<576xbf16> -> tensor<?x?x?x512xbf16>, tensor<?x?x?xf32>
  return %out, %lse : tensor<?x?x?x512xbf16>, tensor<?x?x?xf32>
}
