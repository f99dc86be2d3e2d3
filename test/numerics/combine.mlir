// Parts that attention makes, and parts that the caller brings.

// DEFINE: %{targets} =
// DEFINE: %{case} =
// DEFINE: %{each} = %sweep T=cpu,%{targets} -- mla-run %s --check --check-rows=all --target={T} %{case}

!out = tensor<?x?x5x64xf16>
!lse = tensor<?x?x5xf32>
!lses = tensor<?x?x?x5xf32>

// A few long requests of uneven lengths, so that they are split.
// REDEFINE: %{targets} = sm_90a,sm_80,gfx942
// REDEFINE: %{case} = --function=split --shape=q=4x2x5x128 --shape=cache=12x64x1x128 \
// REDEFINE:   --shape=table=4x16 --range=lengths=-400:1100 --range=sink=0:9
// RUN: %{each}
func.func @split(%q: tensor<?x?x5x128xf16>, %cache: tensor<?x?x1x128xf16>, %table: tensor<?x?xi32>,
                 %lengths: tensor<?xi32>, %sink: tensor<5xf32>, %scale: f32) -> (!out, !lse, !lse) {
  %view = mla.gather_kv %cache paged table(%table : tensor<?x?xi32>) lengths(%lengths : tensor<?xi32>)
      : tensor<?x?x1x128xf16> -> !mla.kv<128xf16>
  %parts = mla.split_k %view : !mla.kv<128xf16>
  %outs, %lses, %maxima = mla.attention %q, %parts scale(%scale) causal
      : tensor<?x?x5x128xf16>, !mla.kv<128xf16> -> tensor<?x?x?x5x64xf32>, !lses, !lses
  %out, %lse, %max = mla.combine %outs, %lses, %maxima sink(%sink : tensor<5xf32>) base2
      empty_lse(0x7F800000) : tensor<?x?x?x5x64xf32>, !lses, !lses -> !out, !lse, !lse
  return %out, %lse, %max : !out, !lse, !lse
}

// REDEFINE: %{targets} = sm_90a,gfx950
// REDEFINE: %{case} = --function=merge --shape=outs=7x2x3x5x64 --range=lses=-20:20
// RUN: %{each}
func.func @merge(%outs: tensor<?x?x?x5x64xf16>, %lses: !lses, %maxima: !lses, %sink: tensor<5xf32>)
    -> (!out, !lse, !lse) {
  %out, %lse, %max = mla.combine %outs, %lses, %maxima sink(%sink : tensor<5xf32>)
      : tensor<?x?x?x5x64xf16>, !lses, !lses -> !out, !lse, !lse
  return %out, %lse, %max : !out, !lse, !lse
}

// The first head has one part that is not empty, and the second none.
// RUN: %python %S/../tools/mla-run/Inputs/tensors.py write %t \
// RUN:   lses:F32:2x1x2:0=Infinity,1=-Infinity,2=3,3=Infinity outs:F32:2x1x2x64:0=NaN,64=NaN,128=5
// REDEFINE: %{targets} = sm_80
// REDEFINE: %{case} = --function=empty_parts --input=%t
// RUN: %{each}
func.func @empty_parts(%outs: tensor<?x?x?x64xf32>, %lses: tensor<?x?x?xf32>)
    -> (tensor<?x?x64xf32>, tensor<?x?xf32>) {
  %out, %lse = mla.combine %outs, %lses
      : tensor<?x?x?x64xf32>, tensor<?x?x?xf32> -> tensor<?x?x64xf32>, tensor<?x?xf32>
  return %out, %lse : tensor<?x?x64xf32>, tensor<?x?xf32>
}
