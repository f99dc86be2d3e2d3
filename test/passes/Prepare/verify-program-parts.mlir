// RUN: mla-opt --mla-verify-program --split-input-file --verify-diagnostics %s
// The results of attention in parts exist only for its own `mla.combine`.

!out = tensor<1x8x64xf16>
!lse = tensor<1x8xf32>
!outs = tensor<?x1x8x64xf32>
!lses = tensor<?x1x8xf32>
func.func @uncombined(%q: !out, %kv: tensor<?x1x64xf16>, %scale: f32) -> !outs {
  %view = mla.gather_kv %kv : tensor<?x1x64xf16> -> !mla.kv<64xf16>
  %parts = mla.split_k %view : !mla.kv<64xf16>
  // expected-error @below {{attends in parts, so its results must go to one 'mla.combine', in order, and nowhere else}}
  %outs, %lses = mla.attention %q, %parts scale(%scale) : !out, !mla.kv<64xf16> -> !outs, !lses
  return %outs : !outs
}

// -----

!out = tensor<1x8x64xf16>
!lse = tensor<1x8xf32>
!outs = tensor<?x1x8x64xf32>
!lses = tensor<?x1x8xf32>
func.func @also_returned(%q: !out, %kv: tensor<?x1x64xf16>, %scale: f32) -> (!out, !lses) {
  %view = mla.gather_kv %kv : tensor<?x1x64xf16> -> !mla.kv<64xf16>
  %parts = mla.split_k %view : !mla.kv<64xf16>
  // expected-error @below {{attends in parts, so its results must go to one 'mla.combine', in order, and nowhere else}}
  %outs, %lses = mla.attention %q, %parts scale(%scale) : !out, !mla.kv<64xf16> -> !outs, !lses
  %out, %lse = mla.combine %outs, %lses : !outs, !lses -> !out, !lse
  return %out, %lses : !out, !lses
}

// -----

!out = tensor<1x8x64xf16>
!lse = tensor<1x8xf32>
!outs = tensor<?x1x8x64xf32>
!lses = tensor<?x1x8xf32>
func.func @swapped(%q: !out, %kv: tensor<?x1x64xf16>, %scale: f32) -> !out {
  %view = mla.gather_kv %kv : tensor<?x1x64xf16> -> !mla.kv<64xf16>
  %parts = mla.split_k %view : !mla.kv<64xf16>
  // expected-error @below {{attends in parts, so its results must go to one 'mla.combine', in order, and nowhere else}}
  %outs, %lses, %maxima = mla.attention %q, %parts scale(%scale)
      : !out, !mla.kv<64xf16> -> !outs, !lses, !lses
  %out, %lse = mla.combine %outs, %maxima : !outs, !lses -> !out, !lse
  return %out : !out
}
