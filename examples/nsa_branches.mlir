// NSA's three branches: compressed keys, selected blocks and a sliding window. Each has
// a gate for each head. The gated sum runs in the last branch's epilogue.

!q = tensor<?x16x128xbf16>
!out = tensor<?x16x128xf32>
!kv = tensor<?x1x128xbf16>
!heads = tensor<?x16xf32>
!view = !mla.kv<128xbf16>
#rows = affine_map<(t, h, d) -> (t, h, d)>
#heads = affine_map<(t, h, d) -> (t, h)>

func.func @nsa(%q: !q, %compressed_k: !kv, %compressed_v: !kv, %k: !kv, %v: !kv,
               %blocks: tensor<?x1x16xi32>, %scale: f32,
               %compressed_gate: !heads, %selected_gate: !heads, %window_gate: !heads)
    -> (!q {mla.name = "out"}) {
  %pooled = mla.gather_kv %compressed_k values(%compressed_v : !kv) : !kv -> !view
  %compressed, %lse0 = mla.attention %q, %pooled scale(%scale) causal key_stride(16)
      : !q, !view -> !out, !heads

  %chosen = mla.gather_kv %k[%blocks] block(64) values(%v : !kv) : !kv, tensor<?x1x16xi32> -> !view
  %selected, %lse1 = mla.attention %q, %chosen scale(%scale) causal : !q, !view -> !out, !heads

  %all = mla.gather_kv %k values(%v : !kv) : !kv -> !view
  %window, %lse2 = mla.attention %q, %all scale(%scale) causal : !q, !view -> !out, !heads score {
  ^bb0(%score: f32, %request: index, %head: index, %query: index, %key: index):
    %width = arith.constant 512 : index
    %hidden = arith.constant 0xFF800000 : f32
    %distance = arith.subi %query, %key : index
    %is_near = arith.cmpi slt, %distance, %width : index
    %kept = arith.select %is_near, %score, %hidden : f32
    mla.yield %kept : f32
  }

  %out = linalg.generic {indexing_maps = [#rows, #heads, #rows, #heads, #rows, #heads, #rows],
                         iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%compressed, %compressed_gate, %selected, %selected_gate, %window, %window_gate
          : !out, !heads, !out, !heads, !out, !heads) outs(%q : !q) {
  ^bb0(%a: f32, %gate_a: f32, %b: f32, %gate_b: f32, %c: f32, %gate_c: f32, %unused: bf16):
    %first = arith.mulf %a, %gate_a : f32
    %second = math.fma %b, %gate_b, %first : f32
    %third = math.fma %c, %gate_c, %second : f32
    %rounded = arith.truncf %third : f32 to bf16
    linalg.yield %rounded : bf16
  } -> !q
  return %out : !q
}
