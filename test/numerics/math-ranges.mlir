// Functions at negative, zero and large arguments, and scores that are the lowest
// f32, which mask softly, or the highest.

// DEFINE: %{run} = mla-run %s --target={T} --check --shape=q=2x5x64 --shape=kv=50x1x64 \
// DEFINE:   --shape=indices=2x1x40 --set=zero=0 --set=huge=1e20
// RUN: %sweep T=cpu,sm_90a,gfx942 -- %{run} --function=ranges --range=smalls=-1.2:1.2 \
// RUN:   --range=larges=-4000000:4000000
// RUN: %sweep T=cpu,sm_90a S=-3.4028234e38,3.4028234e38 -- \
// RUN:   mla-run %s --target={T} --check --function=extreme --set=score={S}

// Past their limits, an angle and a remainder give NaN.
// RUN: %sweep T=cpu,sm_90a -- mla-run %s --target={T} --check --function=limits --set=x=1e14 --set=y=1e6
// RUN: not mla-run %s --target=cpu --check --function=limits --set=x=1e16 --set=y=1e10 2>&1 | FileCheck %s --check-prefix=NAN
// RUN: not mla-run %s --target=cpu --check --function=limits --set=x=1e12 --set=y=3 2>&1 | FileCheck %s --check-prefix=NAN
// NAN: lse: WRONG {{.*}} are NaN

// A division that the program did not loosen stays exact.
// RUN: mla-compile %S/score-region.mlir --target=sm_80 --schedule=relay --emit=ptx | FileCheck %s
// CHECK: div.rn.f32

func.func @ranges(%q: tensor<?x?x64xbf16>, %kv: tensor<?x1x64xbf16>, %indices: tensor<?x1x?xi32>,
                  %scale: f32, %smalls: tensor<50xf32>, %larges: tensor<50xf32>, %zero: f32,
                  %huge: f32) -> (tensor<?x?x64xbf16>, tensor<?x?xf32>) {
  %view = mla.gather_kv %kv[%indices] : tensor<?x1x64xbf16>, tensor<?x1x?xi32> -> !mla.kv<64xbf16>
  %out, %lse = mla.attention %q, %view scale(%scale)
      : tensor<?x?x64xbf16>, !mla.kv<64xbf16> -> tensor<?x?x64xbf16>, tensor<?x?xf32> score {
  ^bb0(%s0: f32, %request: index, %head: index, %query: index, %key: index):
    %four = arith.constant 4.0 : f32
    %n = arith.index_cast %head : index to i32
    %small = tensor.extract %smalls[%key] : tensor<50xf32>
    %large = tensor.extract %larges[%key] : tensor<50xf32>
    %rounded = arith.truncf %small : f32 to bf16
    %divisor = arith.constant 0.5 : bf16
    %size = math.absf %rounded : bf16
    %half = arith.remf %size, %divisor : bf16
    %powf = math.powf %small, %four : f32
    %s1 = arith.addf %s0, %powf : f32
    %fpowi = math.fpowi %small, %n : f32, i32
    %s2 = arith.addf %s1, %fpowi : f32
    %unit = math.powf %zero, %zero : f32
    %s3 = arith.addf %s2, %unit : f32
    %asinh = math.asinh %large : f32
    %s4 = arith.addf %s3, %asinh : f32
    %acosh = math.acosh %huge : f32
    %s5 = arith.addf %s4, %acosh : f32
    %sin = math.sin %large : f32
    %s6 = arith.addf %s5, %sin : f32
    %cos = math.cos %large : f32
    %s7 = arith.addf %s6, %cos : f32
    %origin = math.atan2 %zero, %zero : f32
    %s8 = arith.addf %s7, %origin : f32
    %atan2 = math.atan2 %small, %large : f32
    %s9 = arith.addf %s8, %atan2 : f32
    %tanh = math.tanh %large : f32
    %s10 = arith.addf %s9, %tanh : f32
    %cbrt = math.cbrt %small : f32
    %s11 = arith.addf %s10, %cbrt : f32
    %remf = arith.remf %large, %four : f32
    %s12 = arith.addf %s11, %remf : f32
    %narrow = arith.extf %half : bf16 to f32
    %s13 = arith.addf %s12, %narrow : f32
    mla.yield %s13 : f32
  }
  return %out, %lse : tensor<?x?x64xbf16>, tensor<?x?xf32>
}

func.func @extreme(%q: tensor<2x3x64xbf16>, %kv: tensor<9x1x64xbf16>, %indices: tensor<2x1x7xi32>,
                   %scale: f32, %score: f32) -> tensor<2x3x64xbf16> {
  %view = mla.gather_kv %kv[%indices] : tensor<9x1x64xbf16>, tensor<2x1x7xi32> -> !mla.kv<64xbf16>
  %out, %lse = mla.attention %q, %view scale(%scale)
      : tensor<2x3x64xbf16>, !mla.kv<64xbf16> -> tensor<2x3x64xbf16>, tensor<2x3xf32> score {
  ^bb0(%s: f32, %request: index, %head: index, %query: index, %key: index):
    mla.yield %score : f32
  }
  return %out : tensor<2x3x64xbf16>
}

func.func @limits(%q: tensor<1x1x64xbf16>, %kv: tensor<1x1x64xbf16>, %scale: f32, %x: f32, %y: f32) -> tensor<1x1xf32> {
  %view = mla.gather_kv %kv : tensor<1x1x64xbf16> -> !mla.kv<64xbf16>
  %out, %lse = mla.attention %q, %view scale(%scale)
      : tensor<1x1x64xbf16>, !mla.kv<64xbf16> -> tensor<1x1x64xbf16>, tensor<1x1xf32> score {
  ^bb0(%s: f32, %request: index, %head: index, %query: index, %key: index):
    %sine = math.sin %x : f32
    %rest = arith.remf %x, %y : f32
    %sum = arith.addf %sine, %rest : f32
    mla.yield %sum : f32
  }
  return %lse : tensor<1x1xf32>
}
