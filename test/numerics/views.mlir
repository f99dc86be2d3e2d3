// Each view, on the host and in the simulator. The ranges reach past what is
// valid, on both sides.

// DEFINE: %{targets} =
// DEFINE: %{case} =
// DEFINE: %{each} = %sweep T=cpu,%{targets} -- mla-run %s --check --check-rows=all --target={T} %{case}

!kv = !mla.kv<128xbf16>
!pages = tensor<?x?x1x128xbf16>
!list = tensor<?xi32>
!table = tensor<?x?xi32>
!indices = tensor<?x?x1x?xi32>
!q = tensor<?x?x6x128xbf16>
!lse = tensor<?x?x6xf32>
!flat_q = tensor<?x6x128xbf16>
!flat_lse = tensor<?x6xf32>

// Several causal positions; some requests are shorter than their queries.
// REDEFINE: %{targets} = sm_90a,gfx942
// REDEFINE: %{case} = --function=paged --shape=q=7x3x6x128 --shape=cache=9x61x1x128 \
// REDEFINE:   --shape=table=7x3 --range=table=-1:10 --range=lengths=-20:220
// RUN: %{each}
// RUN: mla-run %s --check --target=cpu %{case} --range=lengths=0:4
// The simulator refuses a prefetch that leaves the cache.
// DEFINE: %{prefetching} = --target=sm_90a --presets=%S/Inputs/decode-presets.mlir --schedule=prefetching
// RUN: mla-run %s --check --simulate %{prefetching} %{case}
// RUN: mla-compile %s %{prefetching} --emit=ptx | grep cp.async.bulk.prefetch.L2
func.func @paged(%q: !q, %cache: !pages, %table: !table, %lengths: !list, %scale: f32) -> (!q, !lse) {
  %view = mla.gather_kv %cache paged table(%table : !table) lengths(%lengths : !list) : !pages -> !kv
  %out, %lse = mla.attention %q, %view scale(%scale) causal : !q, !kv -> !q, !lse
  return %out, %lse : !q, !lse
}

// Indices that are positions in a table, for two KV heads.
// REDEFINE: %{targets} = sm_80
// REDEFINE: %{case} = --function=positions --shape=q=3x2x6x128 --shape=cache=30x3x2x128 \
// REDEFINE:   --shape=table=3x11 --shape=indices=3x2x2x70 --range=table=-2:32 --range=indices=-4:38
// RUN: %{each}
func.func @positions(%q: !q, %cache: tensor<?x?x2x128xbf16>, %indices: tensor<?x?x2x?xi32>,
                     %table: !table, %lengths: !list, %scale: f32) -> (!q, !lse) {
  %view = mla.gather_kv %cache[%indices] paged table(%table : !table) lengths(%lengths : !list)
      : tensor<?x?x2x128xbf16>, tensor<?x?x2x?xi32> -> !kv
  %out, %lse = mla.attention %q, %view scale(%scale) causal : !q, !kv -> !q, !lse
  return %out, %lse : !q, !lse
}

// Each request has a cache of its own.
// REDEFINE: %{targets} = gfx950
// REDEFINE: %{case} = --function=dense --shape=q=2x2x6x128 --shape=cache=2x75x1x128
// RUN: %{each}
func.func @dense(%q: !q, %cache: !pages, %scale: f32) -> (!q, !lse) {
  %view = mla.gather_kv %cache : !pages -> !kv
  %out, %lse = mla.attention %q, %view scale(%scale) : !q, !kv -> !q, !lse
  return %out, %lse : !q, !lse
}

// Ragged queries and keys, both in FP8. The first and last queries are in no request.
// REDEFINE: %{targets} = sm_90a,sm_80
// REDEFINE: %{case} = --function=ragged --shape=q=14x6x128 --shape=cache=300x1x128 \
// REDEFINE:   --shape=starts=6 --range=starts=1:13 --range=offsets=-5:330
// RUN: %{each}
func.func @ragged(%q: tensor<?x6x128xf8E4M3FN>, %cache: tensor<?x1x128xf8E4M3FN>, %starts: !list,
                  %offsets: !list, %scale: f32, %q_factor: f32, %factor: tensor<1xf32>)
    -> (!flat_q, !flat_lse) {
  %view = mla.gather_kv %cache offsets(%offsets : !list) tensor_scale(%factor : tensor<1xf32>)
      : tensor<?x1x128xf8E4M3FN> -> !kv
  %out, %lse = mla.attention %q, %view scale(%scale) query_scale(%q_factor : f32)
      query_offsets(%starts : !list) causal : tensor<?x6x128xf8E4M3FN>, !kv -> !flat_q, !flat_lse
  return %out, %lse : !flat_q, !flat_lse
}

// A flat list of pages.
// REDEFINE: %{targets} = gfx942
// REDEFINE: %{case} = --function=listed --shape=q=9x6x128 --shape=cache=40x2x1x128 --shape=table=90 \
// REDEFINE:   --shape=starts=5 --range=starts=-2:12 --range=offsets=-3:100 --range=lengths=0:80
// RUN: %{each}
func.func @listed(%q: !flat_q, %cache: !pages, %starts: !list, %table: !list, %offsets: !list,
                  %lengths: !list, %scale: f32) -> (!flat_q, !flat_lse) {
  %view = mla.gather_kv %cache paged table(%table : !list) offsets(%offsets : !list)
      lengths(%lengths : !list) : !pages -> !kv
  %out, %lse = mla.attention %q, %view scale(%scale) query_offsets(%starts : !list) causal
      : !flat_q, !kv -> !flat_q, !flat_lse
  return %out, %lse : !flat_q, !flat_lse
}

// Physical slots of two caches, with their own page sizes and lengths.
// REDEFINE: %{targets} = sm_90a
// REDEFINE: %{case} = --function=two_caches --shape=q=3x2x6x128 --shape=near=3x16x1x128 \
// REDEFINE:   --shape=far=50x2x1x128 --shape=window=3x2x1x20 --shape=chosen=3x2x1x90 --range=window=-9:60
// RUN: %{each}
func.func @two_caches(%q: !q, %near: !pages, %far: !pages, %window: !indices, %chosen: !indices,
                      %seen: !list, %counts: !table, %scale: f32) -> (!q, !lse) {
  %first = mla.gather_kv %near[%window] paged lengths(%seen : !list) : !pages, !indices -> !kv
  %second = mla.gather_kv %far[%chosen] paged lengths(%counts : !table) : !pages, !indices -> !kv
  %view = mla.concat_kv %first, %second : !kv
  %out, %lse = mla.attention %q, %view scale(%scale) : !q, !kv -> !q, !lse score {
  ^bb0(%s: f32, %request: index, %head: index, %query: index, %key: index):
    %is_past = arith.cmpi slt, %key, %query : index
    %negated = arith.negf %s : f32
    %chosen_score = arith.select %is_past, %s, %negated : f32
    mla.yield %chosen_score : f32
  }
  return %out, %lse : !q, !lse
}

// REDEFINE: %{targets} = sm_90a,gfx950
// REDEFINE: %{case} = --function=two_formats --shape=q=3x1x6x128 --shape=pages=9x4x1x196 \
// REDEFINE:   --shape=table=3x20 --shape=codes=200x1x64
// RUN: %{each}
#mixed = #mla.format<planes = [192, 4], segments = [
  <width = 64, type = f8E4M3FNUZ, offset = 0,
   scale = <type = f32, group = 64, offset = 192, power_of_two = true>>,
  <width = 64, type = bf16, offset = 64>]>
#mxfp4 = #mla.format<planes = [64], segments = [
  <width = 128, type = f4E2M1FN, offset = 0,
   scale = <type = f8E8M0FNU, group = 32, offset = 0, apart = true, rule = exponent>>]>
func.func @two_formats(%q: !q, %pages: tensor<?x?x1x196xi8>, %table: !table, %lengths: !list,
                       %codes: tensor<?x1x64xi8>, %scales: tensor<?x1x5xi8>, %offsets: !list,
                       %scale: f32) -> (!q, !lse) {
  %first = mla.gather_kv %pages paged format(#mixed) table(%table : !table) lengths(%lengths : !list)
      : tensor<?x?x1x196xi8> -> !kv
  %second = mla.gather_kv %codes format(#mxfp4) scales(%scales : tensor<?x1x5xi8>)
      offsets(%offsets : !list) : tensor<?x1x64xi8> -> !kv
  %view = mla.concat_kv %first, %second : !kv
  %out, %lse = mla.attention %q, %view scale(%scale) : !q, !kv -> !q, !lse
  return %out, %lse : !q, !lse
}

// A scale that all parts have stays in f32, so the usual limits hold.
// REDEFINE: %{targets} = sm_90a
// REDEFINE: %{case} = --function=one_scale --shape=q=2x1x6x128 --shape=near=2x40x1x128 \
// REDEFINE:   --shape=far=2x90x1x128
// RUN: %{each}
!fp8 = tensor<?x?x1x128xf8E4M3FN>
func.func @one_scale(%q: !q, %near: !fp8, %far: !fp8, %factor: f32, %scale: f32) -> (!q, !lse) {
  %first = mla.gather_kv %near tensor_scale(%factor : f32) : !fp8 -> !kv
  %second = mla.gather_kv %far tensor_scale(%factor : f32) : !fp8 -> !kv
  %view = mla.concat_kv %first, %second : !kv
  %out, %lse = mla.attention %q, %view scale(%scale) : !q, !kv -> !q, !lse
  return %out, %lse : !q, !lse
}

// REDEFINE: %{case} = --function=two_scales --shape=q=2x1x6x128 --shape=near=2x40x1x128 \
// REDEFINE:   --shape=far=2x90x1x128
// RUN: %{each}
func.func @two_scales(%q: !q, %near: !fp8, %far: !fp8, %factor: tensor<1xf32>, %scale: f32)
    -> (!q, !lse) {
  %first = mla.gather_kv %near tensor_scale(%factor : tensor<1xf32>) : !fp8 -> !kv
  %second = mla.gather_kv %far : !fp8 -> !kv
  %view = mla.concat_kv %first, %second : !kv
  %out, %lse = mla.attention %q, %view scale(%scale) : !q, !kv -> !q, !lse
  return %out, %lse : !q, !lse
}

// The score region sees logical positions, whatever page a key is in.
// REDEFINE: %{targets} = sm_90a,sm_80
// REDEFINE: %{case} = --function=biased --shape=q=4x3x6x128 --shape=cache=20x7x1x128 \
// REDEFINE:   --shape=table=4x12 --shape=bias=4x6x80
// RUN: %{each}
func.func @biased(%q: !q, %cache: !pages, %table: !table, %lengths: !list,
                  %bias: tensor<?x?x?xf32>, %scale: f32) -> (!q, !lse) {
  %view = mla.gather_kv %cache paged table(%table : !table) lengths(%lengths : !list) : !pages -> !kv
  %out, %lse = mla.attention %q, %view scale(%scale) : !q, !kv -> !q, !lse score {
  ^bb0(%s: f32, %request: index, %head: index, %query: index, %key: index):
    %distance = arith.subi %query, %key : index
    %extra = tensor.extract %bias[%request, %head, %distance] : tensor<?x?x?xf32>
    %biased = arith.addf %s, %extra : f32
    mla.yield %biased : f32
  }
  return %out, %lse : !q, !lse
}
