func.func @prefill(%q: tensor<?x?x256xf16>, %kv: tensor<?x1x256xf16>,
                   %indices: tensor<?x1x?xi32>, %scale: f32)
    -> (tensor<?x?x256xf16>, tensor<?x?xf32>) {
  %view = mla.gather_kv %kv[%indices]
      : tensor<?x1x256xf16>, tensor<?x1x?xi32> -> !mla.kv<256xf16>
  %out, %lse = mla.attention %q, %view scale(%scale) causal
      : tensor<?x?x256xf16>, !mla.kv<256xf16> -> tensor<?x?x256xf16>, tensor<?x?xf32> score {
  ^bb0(%s: f32, %request: index, %head: index, %query: index, %key: index):
    %cap = arith.constant 30.0 : f32
    %ratio = arith.divf %s, %cap fastmath<afn> : f32
    %tanh = math.tanh %ratio : f32
    %capped = arith.mulf %tanh, %cap : f32
    %window = arith.constant 128 : index
    %distance = arith.subi %query, %key : index
    %near = arith.cmpi slt, %distance, %window : index
    %masked = arith.constant 0xFF800000 : f32
    %score = arith.select %near, %capped, %masked : f32
    mla.yield %score : f32
  }
  return %out, %lse : tensor<?x?x256xf16>, tensor<?x?xf32>
}
