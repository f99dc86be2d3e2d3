// Hopper sums FP8 products in fewer bits than f32. Where few results could all
// nearly cancel, or decide a rounding, they are computed again in f32.

// DEFINE: %{run} = mla-run %s --target=sm_90a --check --check-rows=all
// EXACT: scores: right {{.*}} error {{.\...e-(0[5-9]|1.)|0\.00e\+00}}

// Up to 32 keys, for each variant.
// RUN: %sweep Q=1,2,20 H=32,64,100 N=1,32 -- %{run} --function=tokens \
// RUN:   --shape=q={Q}x{H}x128 --shape=keys={N}x1x128 > %t
// RUN: FileCheck %s --check-prefix=EXACT < %t
// RUN: not grep 'error [0-9.]*e-0[34]' %t

// Also if the scores or their factors pass through a channel.
// RUN: %sweep S=apart,sent F=tokens,blocks -- %{run} --presets=%S/Inputs/exact-presets.mlir --schedule={S} \
// RUN:   --function={F} --shape=q=3x8x128 --shape=keys=20x1x128 > %t
// RUN: FileCheck %s --check-prefix=EXACT < %t
// RUN: not grep 'error [0-9.]*e-0[34]' %t

// With one more, the figure is an H100's, and the simulator's too.
// DEFINE: %{long} = %{run} --function=tokens --shape=q=20x32x128 --shape=keys=33x1x128
// RUN: %{long} | FileCheck %s --check-prefix=SHORT
// RUN: env MLAC_SIM_F32_SUMS=1 %{long} --simulate | FileCheck %s --check-prefix=EXACT
// SHORT: scores: right on 20 rows: relative L2 error 1.92e-04
func.func @tokens(%q: tensor<?x?x128xf8E4M3FN>, %keys: tensor<?x1x128xf8E4M3FN>, %weights: tensor<?x?xf32>)
    -> tensor<?x1x?xf32> {
  %view = mla.gather_kv %keys : tensor<?x1x128xf8E4M3FN> -> !mla.kv<128xbf16>
  %scores = mla.index_scores %q, %view weights(%weights : tensor<?x?xf32>)
      : tensor<?x?x128xf8E4M3FN>, !mla.kv<128xbf16> -> tensor<?x1x?xf32>
  return %scores : tensor<?x1x?xf32>
}

// One head and one key, under both variants.
// RUN: %sweep Q=40,300 -- %{run} --function=blocks --shape=q={Q}x1x128 --shape=keys=1x1x128 \
// RUN:   | FileCheck %s --check-prefix=EXACT
func.func @blocks(%q: tensor<?x?x128xf8E4M3FN>, %keys: tensor<?x1x128xf8E4M3FN>) -> tensor<?x?x?xf32> {
  %view = mla.gather_kv %keys : tensor<?x1x128xf8E4M3FN> -> !mla.kv<128xbf16>
  %scores = mla.index_scores %q, %view block(32)
      : tensor<?x?x128xf8E4M3FN>, !mla.kv<128xbf16> -> tensor<?x?x?xf32>
  return %scores : tensor<?x?x?xf32>
}

// With few heads, no weight rounds the other way.
// RUN: %sweep Q=1,8,16 -- %{run} --function=lossy --shape=q={Q}x2x576 --shape=kv=20x1x576 > %t
// RUN: FileCheck %s --check-prefix=LOSSY < %t
// LOSSY-COUNT-3: out: right {{.*}} lossy: relative L2 error {{[1-4]\...e-03}}
func.func @lossy(%q: tensor<?x?x576xbf16>, %kv: tensor<?x1x576xf8E4M3FN>, %scale: f32) -> tensor<?x?x512xbf16> {
  %view = mla.gather_kv %kv : tensor<?x1x576xf8E4M3FN> -> !mla.kv<576xbf16>
  %out, %lse = mla.attention %q, %view scale(%scale) lossy(fp8)
      : tensor<?x?x576xbf16>, !mla.kv<576xbf16> -> tensor<?x?x512xbf16>, tensor<?x?xf32>
  return %out : tensor<?x?x512xbf16>
}
