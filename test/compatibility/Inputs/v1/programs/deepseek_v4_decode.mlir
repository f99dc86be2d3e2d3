#fp8 = #mla.format<planes = [576, 8], segments = [
  <width = 448, type = f8E4M3FN, offset = 0,
   scale = <type = f8E8M0FNU, group = 64, offset = 576, floor = 1.0e-4>>,
  <width = 64, type = bf16, offset = 448>]>
!cache = tensor<?x?x1x584xi8>
!indices = tensor<?x?x1x?xi32>
!lengths = tensor<?xi32>
func.func @decode(%q: tensor<?x?x?x512xbf16>,
                  %window: !cache, %recent: !indices, %recent_lengths: !lengths,
                  %compressed: !cache, %chosen: !indices, %chosen_lengths: !lengths,
                  %scale: f32,
                  %sink: tensor<?xf32>)
    -> (tensor<?x?x?x512xbf16>, tensor<?x?x?xf32>) {
  %near = mla.gather_kv %window[%recent] paged format(#fp8) lengths(%recent_lengths : !lengths)
      : !cache, !indices -> !mla.kv<512xbf16>
  %far = mla.gather_kv %compressed[%chosen] paged format(#fp8) lengths(%chosen_lengths : !lengths)
      : !cache, !indices -> !mla.kv<512xbf16>
  %view = mla.concat_kv %near, %far : !mla.kv<512xbf16>
  %out, %lse = mla.attention %q, %view scale(%scale) sink(%sink : tensor<?xf32>)
      : tensor<?x?x?x512xbf16>, !mla.kv<512xbf16> -> tensor<?x?x?x512xbf16>, tensor<?x?x?xf32>
  return %out, %lse : tensor<?x?x?x512xbf16>, tensor<?x?x?xf32>
}
