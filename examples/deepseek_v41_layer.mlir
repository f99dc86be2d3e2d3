// Two layers of DeepSeek V4.1. Each attends to a sliding window and to 512 entries of the
// compressed cache. `source` scores all of that cache, and also keeps its 2,048 best blocks
// of 8. `user` scores only those, so its cost does not grow with the context.

// 528 bytes: 512 e4m3, and an e8m0 for each 32.
#fp8 = #mla.format<planes = [528], segments = [<width = 512, type = f8E4M3FN, offset = 0,
  scale = <type = f8E8M0FNU, group = 32, offset = 512, floor = 2.2321428e-7>>]>
// 288 bytes: 512 E2M1, and an e4m3 for each 16.
#fp4 = #mla.format<planes = [288], segments = [<width = 512, type = f4E2M1FN, offset = 0,
  scale = <type = f8E4M3FN, group = 16, offset = 256, floor = 1.953125e-3>>]>
// 68 bytes: a page holds 128 E2M1 for each of its rows, and then four e8m0 for each.
#index_key = #mla.format<planes = [64, 4], segments = [<width = 128, type = f4E2M1FN, offset = 0,
  scale = <type = f8E8M0FNU, group = 32, offset = 64, rule = exponent>>]>

!index_q = tensor<?x?x?x128xbf16>    // [requests, queries, index heads, width]
!weights = tensor<?x?x?xf32>         // [requests, queries, index heads]
!index_kv = tensor<?x?x1x68xi8>      // [pages, page_size, 1, bytes]
!q = tensor<?x?x?x512xbf16>          // [requests, queries, heads, width]
!window = tensor<?x?x1x528xi8>
!recent = tensor<?x?x1x?xi32>        // [requests, queries, 1, slots of the window]
!compressed = tensor<?x?x1x288xi8>   // in the same pages as the index keys
!table = tensor<?x?xi32>             // [requests, pages]
!past = tensor<?xi32>                // [requests]: the tokens before the queries
!scores = tensor<?x?x1x?xf32>
!chosen = tensor<?x?x1x512xi32>
!blocks = tensor<?x?x1x2048xi32>
!keys = !mla.kv<128xbf16>
!rows = !mla.kv<512xbf16>

func.func @source(%index_q: !index_q, %weights: !weights, %index_kv: !index_kv, %table: !table, %past: !past,
                  %q: !q, %window: !window, %recent: !recent, %compressed: !compressed,
                  %scale: f32, %sink: tensor<?xf32>) -> (!q, !blocks {mla.name = "blocks"}) {
  %keys = mla.gather_kv %index_kv paged format(#index_key) table(%table : !table) : !index_kv -> !keys
  %of_blocks = mla.index_scores %index_q, %keys weights(%weights : !weights) block(8)
      causal offset(%past : !past) : !index_q, !keys -> !scores
  %blocks = mla.topk %of_blocks last(1) : !scores -> !blocks
  %scores = mla.index_scores %index_q, %keys weights(%weights : !weights)
      causal offset(%past : !past) : !index_q, !keys -> !scores
  %slots = mla.topk %scores slots : !scores -> !chosen

  %near = mla.gather_kv %window[%recent] paged format(#fp8) : !window, !recent -> !rows
  %far = mla.gather_kv %compressed[%slots] paged format(#fp4) : !compressed, !chosen -> !rows
  %view = mla.concat_kv %near, %far : !rows
  %out, %lse = mla.attention %q, %view scale(%scale) sink(%sink : tensor<?xf32>) : !q, !rows -> !q, tensor<?x?x?xf32>
  return %out, %blocks : !q, !blocks
}

func.func @user(%index_q: !index_q, %weights: !weights, %index_kv: !index_kv, %table: !table, %past: !past,
                %q: !q, %window: !window, %recent: !recent, %compressed: !compressed,
                %scale: f32, %sink: tensor<?xf32>, %blocks: !blocks) -> (!q, !chosen) {
  %keys = mla.gather_kv %index_kv[%blocks] paged block(8) format(#index_key) table(%table : !table)
      : !index_kv, !blocks -> !keys
  %scores = mla.index_scores %index_q, %keys weights(%weights : !weights)
      causal offset(%past : !past) : !index_q, !keys -> !scores
  %slots = mla.topk %scores slots : !scores -> !chosen

  %near = mla.gather_kv %window[%recent] paged format(#fp8) : !window, !recent -> !rows
  %far = mla.gather_kv %compressed[%slots] paged format(#fp4) : !compressed, !chosen -> !rows
  %view = mla.concat_kv %near, %far : !rows
  %out, %lse = mla.attention %q, %view scale(%scale) sink(%sink : tensor<?xf32>) : !q, !rows -> !q, tensor<?x?x?xf32>
  return %out, %slots : !q, !chosen
}
