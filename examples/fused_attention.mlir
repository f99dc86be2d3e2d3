// Sparse attention with all that surrounds it in a layer, in the launches of the
// attention alone. Before it: an RMS norm of each query, and RoPE on its last 64
// columns. After it: the inverse RoPE, and FP8 with a power of two for each 32 columns.

!q = tensor<?x64x512xbf16>
!heads = tensor<?x64xf32>
#rows = affine_map<(t, h, d) -> (t, h, d)>
#heads = affine_map<(t, h, d) -> (t, h)>
#mxfp8 = #mla.format<planes = [512], segments = [
  <width = 512, type = f8E4M3FN, offset = 0,
   scale = <type = f8E8M0FNU, group = 32, offset = 0, apart = true, rule = product, floor = 1.0e-4>>]>

func.func @fused(%q: !q, %kv: tensor<?x1x512xbf16>, %indices: tensor<?x1x?xi32>, %scale: f32,
                 %sink: tensor<64xf32>, %cos_sin: tensor<?x64xf32>, %positions: tensor<?xi32>)
    -> (tensor<?x64x512xi8>, tensor<?x64x16xi8>) {
  %first = arith.constant 0 : index
  %tokens = tensor.dim %q, %first : !q
  %zero = arith.constant 0.0 : f32
  %zeros = tensor.splat %zero[%tokens] : !heads
  %squares = linalg.generic {indexing_maps = [#rows, #heads],
                             iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%q : !q) outs(%zeros : !heads) {
  ^bb0(%x: bf16, %sum: f32):
    %wide = arith.extf %x : bf16 to f32
    %square = arith.mulf %wide, %wide : f32
    %next = arith.addf %sum, %square : f32
    linalg.yield %next : f32
  } -> !heads
  %factors = linalg.map ins(%squares : !heads) outs(%zeros : !heads) (%sum: f32, %unused: f32) {
    %share = arith.constant 0.001953125 : f32
    %epsilon = arith.constant 1.0e-6 : f32
    %mean = math.fma %sum, %share, %epsilon : f32
    %factor = math.rsqrt %mean fastmath<afn> : f32
    linalg.yield %factor : f32
  }
  %normed = linalg.generic {indexing_maps = [#rows, #heads, #rows],
                            iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%q, %factors : !q, !heads) outs(%q : !q) {
  ^bb0(%x: bf16, %factor: f32, %unused: bf16):
    %wide = arith.extf %x : bf16 to f32
    %scaled = arith.mulf %wide, %factor : f32
    %rounded = arith.truncf %scaled : f32 to bf16
    linalg.yield %rounded : bf16
  } -> !q
  %rotated = mla.rope %normed, %cos_sin[%positions] : !q, tensor<?x64xf32>, tensor<?xi32>

  %view = mla.gather_kv %kv[%indices] : tensor<?x1x512xbf16>, tensor<?x1x?xi32> -> !mla.kv<512xbf16>
  %out, %lse = mla.attention %rotated, %view scale(%scale) sink(%sink : tensor<64xf32>)
      : !q, !mla.kv<512xbf16> -> !q, !heads

  %back = mla.rope %out, %cos_sin[%positions] inverse : !q, tensor<?x64xf32>, tensor<?xi32>
  %codes, %scales = mla.quantize %back format(#mxfp8) : !q -> tensor<?x64x512xi8>, tensor<?x64x16xi8>
  return %codes, %scales : tensor<?x64x512xi8>, tensor<?x64x16xi8>
}
