// Context parallelism: each device has attended to its share of the keys, with
// no sink, and this merges their results. An infinite LSE marks an empty share.

func.func @merge(%outs: tensor<?x?x?x512xbf16>,  // [devices, queries, heads, width]
                 %lses: tensor<?x?x?xf32>,       // [devices, queries, heads]
                 %sink: tensor<?xf32>)           // [heads]
    -> (tensor<?x?x512xbf16>, tensor<?x?xf32>) {
  %out, %lse = mla.combine %outs, %lses sink(%sink : tensor<?xf32>)
      : tensor<?x?x?x512xbf16>, tensor<?x?x?xf32> -> tensor<?x?x512xbf16>, tensor<?x?xf32>
  return %out, %lse : tensor<?x?x512xbf16>, tensor<?x?xf32>
}
