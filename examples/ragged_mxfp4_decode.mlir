// Ragged decode over MXFP4: two E2M1 elements to a byte, and in a second buffer
// an e8m0 scale for each 32.

#mxfp4 = #mla.format<planes = [288], segments = [
  <width = 576, type = f4E2M1FN, offset = 0,
   scale = <type = f8E8M0FNU, group = 32, offset = 0, apart = true, rule = exponent>>]>

func.func @decode(%q: tensor<?x?x576xbf16>,       // [queries, heads, width]
                  %kv: tensor<?x1x288xi8>,        // [keys, 1, bytes]
                  %kv_scales: tensor<?x1x18xi8>,  // [keys, 1, scales]
                  %q_offsets: tensor<?xi32>,      // [requests + 1]
                  %kv_offsets: tensor<?xi32>,     // [requests + 1]
                  %scale: f32) -> tensor<?x?x512xbf16> {
  %view = mla.gather_kv %kv format(#mxfp4) scales(%kv_scales : tensor<?x1x18xi8>)
      offsets(%kv_offsets : tensor<?xi32>) : tensor<?x1x288xi8> -> !mla.kv<576xbf16>
  %out, %lse = mla.attention %q, %view scale(%scale)
      query_offsets(%q_offsets : tensor<?xi32>) causal
      : tensor<?x?x576xbf16>, !mla.kv<576xbf16> -> tensor<?x?x512xbf16>, tensor<?x?xf32>
  return %out : tensor<?x?x512xbf16>
}
