// A chip widens FP8 and FP4 with an instruction of its own if it has one for that
// kind of number, and otherwise in software.

// DEFINE: %{compile} = mla-compile %s --batch-invariant
// RUN: %{compile} --target=sm_80 --emit=ptx | FileCheck %s --check-prefixes=PTX,SM80
// RUN: %{compile} --target=sm_89 --emit=ptx | FileCheck %s --check-prefixes=PTX,SM89
// RUN: %{compile} --target=sm_90a --emit=ptx | FileCheck %s --check-prefixes=PTX,SM89
// RUN: %{compile} --target=gfx942 --emit=amdgcn | FileCheck %s --check-prefix=GFX942
// RUN: %{compile} --target=gfx950 --emit=amdgcn | FileCheck %s --check-prefix=GFX950

!rows = tensor<1x64x64xf16>
!view = !mla.kv<64xf16>

// PTX-LABEL:    .entry mlac_fn_0
// SM80-NOT:     e4m3
// SM89:         cvt.rn.f16x2.e4m3x2
// GFX942-LABEL: mlac_fn_0:
// GFX942-NOT:   _fp8
// GFX950-LABEL: mlac_fn_0:
// GFX950:       v_cvt_pk_f32_fp8
func.func @fn(%q: !rows, %kv: tensor<?x1x64xf8E4M3FN>, %scale: f32) -> !rows {
  %view = mla.gather_kv %kv : tensor<?x1x64xf8E4M3FN> -> !view
  %out, %lse = mla.attention %q, %view scale(%scale) : !rows, !view -> !rows, tensor<1x64xf32>
  return %out : !rows
}

// PTX-LABEL:    .entry mlac_fnuz_0
// PTX-NOT:      e4m3
// GFX942-LABEL: mlac_fnuz_0:
// GFX942:       v_cvt_pk_f32_fp8
// GFX950-LABEL: mlac_fnuz_0:
// GFX950-NOT:   _fp8
func.func @fnuz(%q: !rows, %kv: tensor<?x1x64xf8E4M3FNUZ>, %scale: f32) -> !rows {
  %view = mla.gather_kv %kv : tensor<?x1x64xf8E4M3FNUZ> -> !view
  %out, %lse = mla.attention %q, %view scale(%scale) : !rows, !view -> !rows, tensor<1x64xf32>
  return %out : !rows
}

// PTX-LABEL:    .entry mlac_nibbles_0
// PTX-NOT:      e2m1
// PTX:          prmt.b32
// GFX942-LABEL: mlac_nibbles_0:
// GFX942-NOT:   _fp4
// GFX950-LABEL: mlac_nibbles_0:
// GFX950:       v_cvt_scalef32_pk_f32_fp4
#fp4 = #mla.format<planes = [32], segments = [<width = 64, type = f4E2M1FN, offset = 0>]>
func.func @nibbles(%q: !rows, %kv: tensor<?x1x32xi8>, %scale: f32) -> !rows {
  %view = mla.gather_kv %kv format(#fp4) : tensor<?x1x32xi8> -> !view
  %out, %lse = mla.attention %q, %view scale(%scale) : !rows, !view -> !rows, tensor<1x64xf32>
  return %out : !rows
}
