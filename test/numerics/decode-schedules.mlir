// What a schedule can ask of decoding, over encoded rows and plain ones. The
// rows are long enough to be split, and a cluster's second block has idle heads.

// RUN: %sweep F=encoded,plain S=narrow-partials,prefetching,paired -- \
// RUN:   mla-run %s --function={F} --presets=%S/Inputs/decode-presets.mlir --schedule={S} \
// RUN:   --target=sm_90a --simulate --check --check-rows=all --shape=q=4x100x? -o %t.{F}.{S} \
// RUN:   --shape=kv=9x61x1x? --shape=indices=4x1x500 --range=indices=-20:570 --range=lengths=200:520

// Each schedule has its effect. Of the first two, only `partials` can change a bit,
// and only in a row that was split.
// RUN: not cmp -s %t.plain.narrow-partials %t.plain.prefetching
// DEFINE: %{ptx} = mla-compile %s --presets=%S/Inputs/decode-presets.mlir --target=sm_90a --emit=ptx
// RUN: %{ptx} --schedule=paired | FileCheck %s --check-prefix=PAIRED
// PAIRED: .entry mlac_encoded_0
// PAIRED: .reqnctapercluster 2
// PAIRED: st.async
// PAIRED: .entry mlac_plain_0
// PAIRED: .reqnctapercluster 2
// PAIRED: st.async

#fp8 = #mla.format<planes = [144], segments = [
  <width = 128, type = f8E4M3FN, offset = 0,
   scale = <type = f32, group = 64, offset = 128, floor = 1.0e-4, power_of_two = true>>]>

!rows = tensor<?x?x128xbf16>

func.func @encoded(%q: !rows, %kv: tensor<?x?x1x144xi8>, %indices: tensor<?x1x?xi32>,
                   %lengths: tensor<?xi32>, %scale: f32) -> (!rows, tensor<?x?xf32>) {
  %view = mla.gather_kv %kv[%indices] paged format(#fp8) lengths(%lengths : tensor<?xi32>)
      : tensor<?x?x1x144xi8>, tensor<?x1x?xi32> -> !mla.kv<128xbf16>
  %out, %lse = mla.attention %q, %view scale(%scale)
      : !rows, !mla.kv<128xbf16> -> !rows, tensor<?x?xf32>
  return %out, %lse : !rows, tensor<?x?xf32>
}

func.func @plain(%q: !rows, %kv: tensor<?x?x1x128xbf16>, %indices: tensor<?x1x?xi32>,
                 %lengths: tensor<?xi32>, %scale: f32) -> (!rows, tensor<?x?xf32>) {
  %view = mla.gather_kv %kv[%indices] paged lengths(%lengths : tensor<?xi32>)
      : tensor<?x?x1x128xbf16>, tensor<?x1x?xi32> -> !mla.kv<128xbf16>
  %out, %lse = mla.attention %q, %view scale(%scale)
      : !rows, !mla.kv<128xbf16> -> !rows, tensor<?x?xf32>
  return %out, %lse : !rows, tensor<?x?xf32>
}
