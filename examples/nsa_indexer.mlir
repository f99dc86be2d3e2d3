// NSA's indexer. A compressed key's score is the sum, over the heads of its group, of
// the probability that attention to the compressed keys gives it. The queries are the
// last of their sequence.

!q = tensor<?x16x128xbf16>
!kv = tensor<?x1x128xbf16>
!view = !mla.kv<128xbf16>

func.func @nsa_indexer(%q: !q, %compressed_k: !kv, %compressed_v: !kv, %scale: f32)
    -> (!q, tensor<?x1x?xf32>, tensor<?x1x16xi32>) {
  %both = mla.gather_kv %compressed_k values(%compressed_v : !kv) : !kv -> !view
  %out, %lse = mla.attention %q, %both scale(%scale) causal key_stride(16)
      : !q, !view -> !q, tensor<?x16xf32>

  // The region gets a query's position, which counts back from the last key's end.
  %first = arith.constant 0 : index
  %stride = arith.constant 16 : index
  %queries = tensor.dim %q, %first : !q
  %keys = tensor.dim %compressed_k, %first : !kv
  %tokens = arith.muli %keys, %stride : index
  %offset = arith.subi %tokens, %queries : index

  %one = arith.constant 1.0 : f32
  %ones = tensor.splat %one[%queries] : tensor<?x16xf32>
  %view = mla.gather_kv %compressed_k : !kv -> !view
  %scores = mla.index_scores %q, %view weights(%ones : tensor<?x16xf32>) causal key_stride(16)
      : !q, !view -> tensor<?x1x?xf32> score {
  ^bb0(%product: f32, %request: index, %head: index, %position: index, %key: index):
    %query = arith.subi %position, %offset : index
    %total = tensor.extract %lse[%query, %head] : tensor<?x16xf32>
    %logit = arith.mulf %product, %scale : f32
    %log = arith.subf %logit, %total : f32
    %probability = math.exp %log : f32
    mla.yield %probability : f32
  }
  %indices = mla.topk %scores : tensor<?x1x?xf32> -> tensor<?x1x16xi32>
  return %out, %scores, %indices : !q, tensor<?x1x?xf32>, tensor<?x1x16xi32>
}
