// RUN: mla-opt %s --mla-outline --split-input-file --verify-diagnostics

!rows = tensor<?x1x64xf16>
func.func @view_argument(%q: !rows, %view: !mla.kv<64xf16>, %scale: f32) -> !rows {
  // expected-error @+1 {{'mla.attention' op cannot be outlined: its view must come straight from an 'mla' op}}
  %out, %lse = mla.attention %q, %view scale(%scale) : !rows, !mla.kv<64xf16> -> !rows, tensor<?x1xf32>
  return %out : !rows
}

// -----

func.func @view_result(%kv: tensor<?x1x64xf16>) -> !mla.kv<64xf16> {
  %view = mla.gather_kv %kv : tensor<?x1x64xf16> -> !mla.kv<64xf16>
  // expected-error @+1 {{'func.return' op uses a view, which only 'mla' ops may}}
  return %view : !mla.kv<64xf16>
}

// -----

!rows = tensor<?x1x64xf16>
func.func @parts_escape(%q: !rows, %kv: !rows, %scale: f32) -> tensor<?x?x1xf32> {
  %view = mla.gather_kv %kv : !rows -> !mla.kv<64xf16>
  %parts = mla.split_k %view : !mla.kv<64xf16>
  // expected-error @+1 {{'mla.attention' op attends in parts, so its results must go to one 'mla.combine' in its block}}
  %outs, %lses = mla.attention %q, %parts scale(%scale)
      : !rows, !mla.kv<64xf16> -> tensor<?x?x1x64xf32>, tensor<?x?x1xf32>
  return %lses : tensor<?x?x1xf32>
}

// -----

!rows = tensor<?x1x64xf16>
func.func private @unknown()
func.func @write_before_merge(%q: !rows, %kv: !rows, %scale: f32) -> !rows {
  %view = mla.gather_kv %kv : !rows -> !mla.kv<64xf16>
  %parts = mla.split_k %view : !mla.kv<64xf16>
  // expected-error @+1 {{'mla.attention' op attends in parts, so nothing may write before its 'mla.combine'}}
  %outs, %lses = mla.attention %q, %parts scale(%scale)
      : !rows, !mla.kv<64xf16> -> tensor<?x?x1x64xf32>, tensor<?x?x1xf32>
  // expected-note @+1 {{this op may write}}
  call @unknown() : () -> ()
  %out, %lse = mla.combine %outs, %lses
      : tensor<?x?x1x64xf32>, tensor<?x?x1xf32> -> !rows, tensor<?x1xf32>
  return %out : !rows
}

// -----

!rows = tensor<?x1x64xf16>
// expected-note @+1 {{the value is defined here}}
func.func @capture(%q: !rows, %kv: !rows, %scale: f32, %bias: f64) -> !rows {
  %view = mla.gather_kv %kv : !rows -> !mla.kv<64xf16>
  // expected-error @+1 {{'mla.attention' op cannot be outlined: a call cannot pass 'f64'}}
  %out, %lse = mla.attention %q, %view scale(%scale)
      : !rows, !mla.kv<64xf16> -> !rows, tensor<?x1xf32> score {
  ^bb0(%s: f32, %request: index, %head: index, %query: index, %key: index):
    %narrow = arith.truncf %bias : f64 to f32
    mla.yield %narrow : f32
  }
  return %out : !rows
}

// -----

%scores = arith.constant dense<0.0> : tensor<1x1x32xf32>
// expected-error @+1 {{'mla.topk' op cannot be outlined from a region with no order}}
%chosen = mla.topk %scores : tensor<1x1x32xf32> -> tensor<1x1x16xi32>
%twice = arith.addi %chosen, %chosen : tensor<1x1x16xi32>
