func.func @decode(%q: tensor<?x?x64xbf16>,
                  %kv: tensor<?x1x64xbf16>,
                  %indices: tensor<?x1x?xi32>,
                  %scale: f32,
                  %sink: tensor<?xf32>)
    -> (tensor<?x?x64xbf16>, tensor<?x?xf32>) {
  %view = mla.gather_kv %kv[%indices]
      : tensor<?x1x64xbf16>, tensor<?x1x?xi32> -> !mla.kv<64xbf16>
  %parts = mla.split_k %view : !mla.kv<64xbf16>
  %outs, %lses = mla.attention %q, %parts scale(%scale)
      : tensor<?x?x64xbf16>, !mla.kv<64xbf16> -> tensor<?x?x?x64xf32>, tensor<?x?x?xf32>
  %out, %lse = mla.combine %outs, %lses sink(%sink : tensor<?xf32>)
      : tensor<?x?x?x64xf32>, tensor<?x?x?xf32> -> tensor<?x?x64xbf16>, tensor<?x?xf32>
  return %out, %lse : tensor<?x?x64xbf16>, tensor<?x?xf32>
}
