// RUN: mla-opt --mla-lower='target=cpu to=tiles' --verify-diagnostics %s > /dev/null

func.func @offset(%q: tensor<?x?x64xbf16>, %kv: tensor<?x1x64xbf16>, %scale: f32, %past: i32) -> tensor<?x?xf32> {
  %view = mla.gather_kv %kv : tensor<?x1x64xbf16> -> !mla.kv<64xbf16>
  // expected-remark @below {{'offset' hides no key without 'causal'}}
  %out, %lse = mla.attention %q, %view scale(%scale) offset(%past : i32)
      : tensor<?x?x64xbf16>, !mla.kv<64xbf16> -> tensor<?x?x64xbf16>, tensor<?x?xf32>
  return %lse : tensor<?x?xf32>
}

func.func @stride(%q: tensor<?x?x64xbf16>, %kv: tensor<?x1x64xbf16>) -> tensor<?x?x?xf32> {
  %view = mla.gather_kv %kv : tensor<?x1x64xbf16> -> !mla.kv<64xbf16>
  // expected-remark @below {{'key_stride' hides no key without 'causal'}}
  %scores = mla.index_scores %q, %view block(16) key_stride(4)
      : tensor<?x?x64xbf16>, !mla.kv<64xbf16> -> tensor<?x?x?xf32>
  return %scores : tensor<?x?x?xf32>
}
