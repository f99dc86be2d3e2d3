// A DeepSeek V4 layer with a compression ratio of 4. The indexer chooses 512 entries
// of the compressed cache, and top-k maps them to its slots. They share a softmax with
// the sliding window.

// 584 bytes: a page holds 448 e4m3 and 64 bf16 for each of its rows, and then
// for each row seven e8m0 scales and a pad byte.
#fp8 = #mla.format<planes = [576, 8], segments = [
  <width = 448, type = f8E4M3FN, offset = 0,
   scale = <type = f8E8M0FNU, group = 64, offset = 576, floor = 1.0e-4>>,
  <width = 64, type = bf16, offset = 448>]>
// 68 bytes: a page holds 128 E2M1 for each of its rows, and then four e8m0 for each.
#index_key = #mla.format<planes = [64, 4], segments = [
  <width = 128, type = f4E2M1FN, offset = 0,
   scale = <type = f8E8M0FNU, group = 32, offset = 64, rule = exponent>>]>

!cache = tensor<?x?x1x584xi8>  // [pages, page_size, 1, bytes]
!table = tensor<?x?xi32>
!chosen = tensor<?x?x1x512xi32>

func.func @layer(%index_q: tensor<?x?x?x128xbf16>,  // [requests, queries, index heads, width]
                 %weights: tensor<?x?x?xf32>,       // [requests, queries, index heads]
                 %index_kv: tensor<?x?x1x68xi8>,    // [pages, page_size, 1, bytes]
                 %q: tensor<?x?x?x512xbf16>,        // [requests, queries, heads, width]
                 %window: !cache,
                 %recent: tensor<?x?x1x?xi32>,      // [requests, queries, 1, slots of the window]
                 %compressed: !cache,
                 %table: !table,                    // [requests, pages]
                 %page_size: i32,                   // of the compressed cache
                 %past: tensor<?xi32>,              // [requests]: the tokens before the queries
                 %scale: f32,
                 %sink: tensor<?xf32>)              // [heads]
    -> (tensor<?x?x?x512xbf16>, !chosen) {
  %keys = mla.gather_kv %index_kv paged format(#index_key) table(%table : !table)
      : tensor<?x?x1x68xi8> -> !mla.kv<128xbf16>
  %scores, %visible = mla.index_scores %index_q, %keys weights(%weights : tensor<?x?x?xf32>)
      causal offset(%past : tensor<?xi32>) key_stride(4)
      : tensor<?x?x?x128xbf16>, !mla.kv<128xbf16> -> tensor<?x?x1x?xf32>, tensor<?x?xi32>
  %slots = mla.topk %scores lengths(%visible : tensor<?x?xi32>) table(%table : !table) page_size(%page_size)
      : tensor<?x?x1x?xf32> -> !chosen

  %near = mla.gather_kv %window[%recent] paged format(#fp8) : !cache, tensor<?x?x1x?xi32> -> !mla.kv<512xbf16>
  %far = mla.gather_kv %compressed[%slots] paged format(#fp8) : !cache, !chosen -> !mla.kv<512xbf16>
  %view = mla.concat_kv %near, %far : !mla.kv<512xbf16>
  %out, %lse = mla.attention %q, %view scale(%scale) sink(%sink : tensor<?xf32>)
      : tensor<?x?x?x512xbf16>, !mla.kv<512xbf16> -> tensor<?x?x?x512xbf16>, tensor<?x?x?xf32>
  return %out, %slots : tensor<?x?x?x512xbf16>, !chosen
}
