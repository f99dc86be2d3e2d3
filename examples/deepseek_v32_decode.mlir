// DeepSeek V3.2 sparse decode, over a paged FP8 cache. An index is a slot:
// page * page_size + row. The compiler splits long rows over the chip by itself.

// 656 bytes: 512 e4m3, an f32 scale for each 128 of them, and 64 bf16 for RoPE.
#fp8 = #mla.format<planes = [656], segments = [
  <width = 512, type = f8E4M3FN, offset = 0,
   scale = <type = f32, group = 128, offset = 512, floor = 1.0e-4, power_of_two = true>>,
  <width = 64, type = bf16, offset = 528>]>

func.func @decode(%q: tensor<?x?x?x576xbf16>,     // [requests, queries, heads, width]
                  %kv: tensor<?x?x1x656xi8>,      // [pages, page_size, 1, bytes]
                  %indices: tensor<?x?x1x?xi32>,  // [requests, queries, 1, slots]
                  %scale: f32)
    -> (tensor<?x?x?x512xbf16>, tensor<?x?x?xf32>) {
  %view = mla.gather_kv %kv[%indices] paged format(#fp8)
      : tensor<?x?x1x656xi8>, tensor<?x?x1x?xi32> -> !mla.kv<576xbf16>
  %out, %lse = mla.attention %q, %view scale(%scale)
      : tensor<?x?x?x576xbf16>, !mla.kv<576xbf16> -> tensor<?x?x?x512xbf16>, tensor<?x?x?xf32>
  return %out, %lse : tensor<?x?x?x512xbf16>, tensor<?x?x?xf32>
}
