// A GLM-5.3 Flash layer. The indexer has a key for each pool of 4 tokens, and chooses 512
// complete pools. Top-k adds the pool that the query is in, and attention's causal mask
// cuts that one short. The rows have no RoPE part.

// 528 bytes: 512 e4m3, and an f32 for each 128.
#fp8 = #mla.format<planes = [528], segments = [<width = 512, type = f8E4M3FN, offset = 0,
  scale = <type = f32, group = 128, offset = 512, floor = 1.0e-4, power_of_two = true>>]>
// 132 bytes: a page holds 128 e4m3 for each of its rows, and then an f32 for each.
#index_key = #mla.format<planes = [128, 4], segments = [<width = 128, type = f8E4M3FN, offset = 0,
  scale = <type = f32, group = 128, offset = 128, rule = product, floor = 1.0e-4>>]>

!table = tensor<?x?xi32>  // [requests, pages]
!pools = tensor<?x?x1x513xi32>

func.func @layer(%index_q: tensor<?x?x?x128xf8E4M3FN>,  // [requests, queries, index heads, width]
                 %weights: tensor<?x?x?xf32>,           // [requests, queries, index heads]
                 %index_kv: tensor<?x?x1x132xi8>,       // [pages, pools to a page, 1, bytes]
                 %index_table: !table,
                 %q: tensor<?x?x?x512xbf16>,            // [requests, queries, heads, width]
                 %kv: tensor<?x?x1x528xi8>,             // [pages, page_size, 1, bytes]
                 %table: !table,
                 %past: tensor<?xi32>,                  // [requests]: the tokens before the queries
                 %scale: f32) -> (tensor<?x?x?x512xbf16>, !pools) {
  %keys = mla.gather_kv %index_kv paged format(#index_key) table(%index_table : !table)
      : tensor<?x?x1x132xi8> -> !mla.kv<128xbf16>
  %scores = mla.index_scores %index_q, %keys weights(%weights : tensor<?x?x?xf32>)
      causal offset(%past : tensor<?xi32>) key_stride(4)
      : tensor<?x?x?x128xf8E4M3FN>, !mla.kv<128xbf16> -> tensor<?x?x1x?xf32>
  %pools = mla.topk %scores tail : tensor<?x?x1x?xf32> -> !pools

  %view = mla.gather_kv %kv[%pools] paged block(4) format(#fp8) table(%table : !table)
      : tensor<?x?x1x528xi8>, !pools -> !mla.kv<512xbf16>
  %out, %lse = mla.attention %q, %view scale(%scale) causal offset(%past : tensor<?xi32>)
      : tensor<?x?x?x512xbf16>, !mla.kv<512xbf16> -> tensor<?x?x?x512xbf16>, tensor<?x?x?xf32>
  return %out, %pools : tensor<?x?x?x512xbf16>, !pools
}
