// A format that the compiler has never heard of needs no C++. One cache is
// written, read back and attended to.

// DEFINE: %{case} =
// DEFINE: %{each} = %sweep T=cpu,sm_90a,gfx950 -- mla-run %s --check --check-rows=all --target={T} %{case}

// REDEFINE: %{case} = --function=write --shape=rows=40x1x512 --shape=cache=8x5x1x528 -o=%t.{T}
// RUN: %{each}
// REDEFINE: %{case} = --function=read --input=%t.{T} --shape=slots=11
// RUN: %{each}
// REDEFINE: %{case} = --function=attend --input=%t.{T} --shape=q=2x16x512 --shape=indices=2x1x70
// RUN: %{each}

#mxfp8 = #mla.format<planes = [512, 16], segments = [
  <width = 512, type = f8E4M3FN, offset = 0, scale = <type = f8E8M0FNU, group = 32, offset = 512>>]>
!cache = tensor<?x?x1x528xi8>
!rows = tensor<?x1x512xbf16>
!q = tensor<?x16x512xbf16>

func.func @write(%rows: !rows, %cache: memref<?x?x1x528xi8>, %slots: tensor<?xi32>) {
  mla.store_kv %rows to %cache[%slots] paged format(#mxfp8) : !rows, memref<?x?x1x528xi8>, tensor<?xi32>
  return
}

func.func @read(%cache: !cache, %slots: tensor<?xi32>) -> !rows {
  %rows = mla.load_kv %cache[%slots] paged format(#mxfp8) : !cache, tensor<?xi32> -> !rows
  return %rows : !rows
}

func.func @attend(%q: !q, %cache: !cache, %indices: tensor<?x1x?xi32>, %scale: f32)
    -> (!q, tensor<?x16xf32>) {
  %view = mla.gather_kv %cache[%indices] paged format(#mxfp8)
      : !cache, tensor<?x1x?xi32> -> !mla.kv<512xbf16>
  %out, %lse = mla.attention %q, %view scale(%scale) : !q, !mla.kv<512xbf16> -> !q, tensor<?x16xf32>
  return %out, %lse : !q, tensor<?x16xf32>
}
