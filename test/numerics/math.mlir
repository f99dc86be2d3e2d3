// Every function of `math` in a score region, on arguments within its domain.

// DEFINE: %{run} = mla-run %s --check --shape=q=2x3x64 --shape=kv=50x1x64 --shape=indices=2x1x40 \
// DEFINE:   --range=xs=0.05:0.95
// RUN: %sweep T=cpu,sm_90a,gfx942 -- %{run} --target={T}

// None of them needs a library.
// RUN: mla-compile %s --target=sm_80 --emit=ptx | FileCheck %s
// RUN: mla-compile %s --target=gfx950 --emit=amdgcn | FileCheck %s
// CHECK-NOT: {{call|swappc}}{{[._ ]}}

func.func @math(%q: tensor<?x?x64xbf16>, %kv: tensor<?x1x64xbf16>, %indices: tensor<?x1x?xi32>,
                %scale: f32, %xs: tensor<50xf32>) -> (tensor<?x?x64xbf16>, tensor<?x?xf32>) {
  %view = mla.gather_kv %kv[%indices] : tensor<?x1x64xbf16>, tensor<?x1x?xi32> -> !mla.kv<64xbf16>
  %out, %lse = mla.attention %q, %view scale(%scale)
      : tensor<?x?x64xbf16>, !mla.kv<64xbf16> -> tensor<?x?x64xbf16>, tensor<?x?xf32> score {
  ^bb0(%s0: f32, %request: index, %head: index, %query: index, %key: index):
    %one = arith.constant 1.0 : f32
    %three = arith.constant 3 : i32
    %x = tensor.extract %xs[%key] : tensor<50xf32>
    %y = arith.addf %x, %one : f32
    %absf = math.absf %x : f32
    %s1 = arith.addf %s0, %absf : f32
    %acos = math.acos %x : f32
    %s2 = arith.subf %s1, %acos : f32
    %acosh = math.acosh %y : f32
    %s3 = arith.addf %s2, %acosh : f32
    %asin = math.asin %x : f32
    %s4 = arith.subf %s3, %asin : f32
    %asinh = math.asinh %x : f32
    %s5 = arith.addf %s4, %asinh : f32
    %atan = math.atan %x : f32
    %s6 = arith.subf %s5, %atan : f32
    %atanh = math.atanh %x : f32
    %s7 = arith.addf %s6, %atanh : f32
    %cbrt = math.cbrt %x : f32
    %s8 = arith.subf %s7, %cbrt : f32
    %ceil = math.ceil %x : f32
    %s9 = arith.addf %s8, %ceil : f32
    %cos = math.cos %x : f32
    %s10 = arith.subf %s9, %cos : f32
    %cosh = math.cosh %x : f32
    %s11 = arith.addf %s10, %cosh : f32
    %erf = math.erf %x : f32
    %s12 = arith.subf %s11, %erf : f32
    %erfc = math.erfc %x : f32
    %s13 = arith.addf %s12, %erfc : f32
    %exp = math.exp %x : f32
    %s14 = arith.subf %s13, %exp : f32
    %exp2 = math.exp2 %x : f32
    %s15 = arith.addf %s14, %exp2 : f32
    %expm1 = math.expm1 %x : f32
    %s16 = arith.subf %s15, %expm1 : f32
    %floor = math.floor %x : f32
    %s17 = arith.addf %s16, %floor : f32
    %log = math.log %x : f32
    %s18 = arith.subf %s17, %log : f32
    %log10 = math.log10 %x : f32
    %s19 = arith.addf %s18, %log10 : f32
    %log1p = math.log1p %x : f32
    %s20 = arith.subf %s19, %log1p : f32
    %log2 = math.log2 %x : f32
    %s21 = arith.addf %s20, %log2 : f32
    %round = math.round %x : f32
    %s22 = arith.subf %s21, %round : f32
    %roundeven = math.roundeven %x : f32
    %s23 = arith.addf %s22, %roundeven : f32
    %rsqrt = math.rsqrt %x : f32
    %s24 = arith.subf %s23, %rsqrt : f32
    %sin = math.sin %x : f32
    %s25 = arith.addf %s24, %sin : f32
    %sinh = math.sinh %x : f32
    %s26 = arith.subf %s25, %sinh : f32
    %sqrt = math.sqrt %x : f32
    %s27 = arith.addf %s26, %sqrt : f32
    %tan = math.tan %x : f32
    %s28 = arith.subf %s27, %tan : f32
    %tanh = math.tanh %x : f32
    %s29 = arith.addf %s28, %tanh : f32
    %trunc = math.trunc %x : f32
    %s30 = arith.subf %s29, %trunc : f32
    %atan2 = math.atan2 %x, %y : f32
    %s31 = arith.addf %s30, %atan2 : f32
    %copysign = math.copysign %x, %s0 : f32
    %s32 = arith.subf %s31, %copysign : f32
    %fma = math.fma %x, %y, %x : f32
    %s33 = arith.addf %s32, %fma : f32
    %fpowi = math.fpowi %x, %three : f32, i32
    %s34 = arith.subf %s33, %fpowi : f32
    %powf = math.powf %y, %x : f32
    %s35 = arith.addf %s34, %powf : f32
    %sine, %cosine = math.sincos %x : f32
    %tangent = arith.divf %sine, %cosine : f32
    %clamped = math.clampf %tangent to [%x, %one] : f32
    %s36 = arith.addf %s35, %clamped : f32

    %k = arith.index_cast %key : index to i32
    %zeros = math.ctlz %k : i32
    %trailing = math.cttz %zeros : i32
    %bits = math.ctpop %k : i32
    %difference = arith.subi %trailing, %bits : i32
    %distance = math.absi %difference : i32
    %cube = math.ipowi %distance, %three : i32
    %count = arith.sitofp %cube : i32 to f32
    %root = math.cbrt %count : f32
    %s37 = arith.subf %s36, %root : f32

    %finite = math.isfinite %x : f32
    %normal = math.isnormal %x : f32
    %infinite = math.isinf %x : f32
    %nan = math.isnan %x : f32
    %good = arith.andi %finite, %normal : i1
    %bad = arith.ori %infinite, %nan : i1
    %kept = arith.select %good, %s37, %one : f32
    %score = arith.select %bad, %one, %kept : f32
    mla.yield %score : f32
  }
  return %out, %lse : tensor<?x?x64xbf16>, tensor<?x?xf32>
}
