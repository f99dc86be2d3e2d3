// D_QK and D_V are for the test to fill in.
func.func @attend(%q: tensor<?x?xD_QKxbf16>, %kv: tensor<?x?xD_QKxbf16>, %indices: tensor<?x?x?xi32>,
                  %lengths: tensor<?xi32>, %scale: f32, %sink: tensor<?xf32>)
    -> (tensor<?x?xD_Vxbf16>, tensor<?x?xf32>, tensor<?x?xf32>) {
  %view = mla.gather_kv %kv[%indices] lengths(%lengths : tensor<?xi32>)
      : tensor<?x?xD_QKxbf16>, tensor<?x?x?xi32> -> !mla.kv<D_QKxbf16>
  %out, %lse, %max = mla.attention %q, %view scale(%scale) sink(%sink : tensor<?xf32>)
      : tensor<?x?xD_QKxbf16>, !mla.kv<D_QKxbf16>
      -> tensor<?x?xD_Vxbf16>, tensor<?x?xf32>, tensor<?x?xf32>
  return %out, %lse, %max : tensor<?x?xD_Vxbf16>, tensor<?x?xf32>, tensor<?x?xf32>
}
