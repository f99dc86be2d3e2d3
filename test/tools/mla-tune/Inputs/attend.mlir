func.func @attend(%q: tensor<?x?x64xf16>, %kv: tensor<?x1x64xf16>,
                  %indices: tensor<?x1x?xi32>, %scale: f32) -> tensor<?x?x64xf16> {
  %view = mla.gather_kv %kv[%indices] : tensor<?x1x64xf16>, tensor<?x1x?xi32> -> !mla.kv<64xf16>
  %out, %lse = mla.attention %q, %view scale(%scale)
      : tensor<?x?x64xf16>, !mla.kv<64xf16> -> tensor<?x?x64xf16>, tensor<?x?xf32>
  return %out : tensor<?x?x64xf16>
}
