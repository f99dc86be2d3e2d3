// The writers give the interpreter's bits, and load_kv its values.

// DEFINE: %{targets} =
// DEFINE: %{case} =
// DEFINE: %{each} = %sweep T=%{targets} -- mla-run %s --check --check-rows=all --target={T} %{case}

// Every rule, scale type and element type, in three planes with gaps and in a
// second buffer. Slots run from below 0 to beyond the cache.
// RUN: %python %S/Inputs/hard_rows.py %t.wide 140x1x576
// REDEFINE: %{targets} = cpu,sm_90a,gfx942
// REDEFINE: %{case} = --function=store_all --input=%t.wide --shape=cache=20x8x1x656 --range=slots=-9:170
// RUN: %{each}
#all = #mla.format<planes = [384, 256, 16], segments = [
  <width = 128, type = f8E4M3FN, offset = 0, scale = <type = f32, group = 128, offset = 640>>,
  <width = 64, type = f8E4M3FN, offset = 128,
   scale = <type = f8E8M0FNU, group = 32, offset = 645, floor = 1.0e-4>>,
  <width = 64, type = f8E4M3FNUZ, offset = 192,
   scale = <type = f32, group = 64, offset = 648, rule = product, power_of_two = true>>,
  <width = 64, type = f4E2M1FN, offset = 256,
   scale = <type = f8E8M0FNU, group = 32, offset = 4, apart = true, rule = exponent>>,
  <width = 64, type = f4E2M1FN, offset = 288,
   scale = <type = f8E4M3FN, group = 16, offset = 0, apart = true>>,
  <width = 64, type = f8E4M3FNUZ, offset = 320>,
  <width = 64, type = bf16, offset = 384>,
  <width = 64, type = f16, offset = 512>]>
func.func @store_all(%rows: tensor<?x1x576xf32>, %cache: memref<?x?x1x656xi8>,
                     %scales: memref<?x?x1x7xi8>, %slots: tensor<?xi64>) {
  mla.store_kv %rows to %cache[%slots] paged format(#all) scales(%scales : memref<?x?x1x7xi8>)
      : tensor<?x1x576xf32>, memref<?x?x1x656xi8>, tensor<?xi64>
  return
}

// Caches without a format, with several KV heads.
// REDEFINE: %{targets} = cpu,sm_80,gfx950
// REDEFINE: %{case} = --function=store_plain --shape=rows=19x3x128 --shape=half=3x5x3x128 \
// REDEFINE:   --shape=fp8=30x3x128 --range=factor=0.004:0.005
// RUN: %{each}
func.func @store_plain(%rows: tensor<?x?x128xbf16>, %half: memref<?x?x?x128xbf16>,
                       %fp8: memref<?x?x128xf8E4M3FN>, %slots: tensor<?xi32>, %factor: tensor<1xf32>) {
  mla.store_kv %rows to %half[%slots] paged
      : tensor<?x?x128xbf16>, memref<?x?x?x128xbf16>, tensor<?xi32>
  mla.store_kv %rows to %fp8[%slots] tensor_scale(%factor : tensor<1xf32>)
      : tensor<?x?x128xbf16>, memref<?x?x128xf8E4M3FN>, tensor<?xi32>
  return
}

// RUN: %python %S/Inputs/hard_rows.py %t.narrow 70x256
// REDEFINE: %{case} = --function=blocks --input=%t.narrow
// RUN: %{each}
#blocks = #mla.format<planes = [256], segments = [
  <width = 256, type = f8E4M3FN, offset = 0,
   scale = <type = f32, group = 128, offset = 0, apart = true, rule = product, floor = 1.0e-4>>]>
func.func @blocks(%rows: tensor<?x256xf32>) -> (tensor<?x256xi8>, tensor<?x2xf32>) {
  %codes, %scales = mla.quantize %rows format(#blocks)
      : tensor<?x256xf32> -> tensor<?x256xi8>, tensor<?x2xf32>
  return %codes, %scales : tensor<?x256xi8>, tensor<?x2xf32>
}

// More rows than the search for the largest takes at once, and none.
// REDEFINE: %{targets} = cpu,sm_90a,gfx942
// REDEFINE: %{case} = --function=whole --shape=rows=350x3x64
// RUN: %{each}
// RUN: mla-run %s --check --target=cpu --function=whole --shape=rows=0x3x64
func.func @whole(%rows: tensor<?x?x64xf16>) -> (tensor<?x?x64xf8E4M3FNUZ>, tensor<1xf32>) {
  %codes, %factor = mla.quantize %rows
      : tensor<?x?x64xf16> -> tensor<?x?x64xf8E4M3FNUZ>, tensor<1xf32>
  return %codes, %factor : tensor<?x?x64xf8E4M3FNUZ>, tensor<1xf32>
}

// REDEFINE: %{targets} = cpu,sm_80,gfx950
// REDEFINE: %{case} = --function=load --shape=cache=4x5x2x64 --shape=slots=21 --range=slots=-5:25
// RUN: %{each}
#nvfp4 = #mla.format<planes = [64], segments = [
  <width = 128, type = f4E2M1FN, offset = 0,
   scale = <type = f8E4M3FN, group = 16, offset = 0, apart = true>>]>
func.func @load(%cache: tensor<?x?x?x64xi8>, %scales: tensor<?x?x?x?xi8>, %slots: tensor<?xi64>,
                %factor: f32) -> tensor<?x?x128xf16> {
  %rows = mla.load_kv %cache[%slots] paged format(#nvfp4) scales(%scales : tensor<?x?x?x?xi8>)
      tensor_scale(%factor : f32) : tensor<?x?x?x64xi8>, tensor<?xi64> -> tensor<?x?x128xf16>
  return %rows : tensor<?x?x128xf16>
}
