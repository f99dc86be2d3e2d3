// Index scores over each view and format. The ranges reach past what is valid.

// DEFINE: %{targets} =
// DEFINE: %{case} =
// DEFINE: %{each} = %sweep T=cpu,%{targets} -- mla-run %s --check --check-rows=all --target={T} %{case}

!kv = !mla.kv<128xbf16>
!list = tensor<?xi32>
!table = tensor<?x?xi32>
!q = tensor<?x?x128xf8E4M3FN>
!weights = tensor<?x?xf32>
!scores = tensor<?x?x?xf32>

#scaled = #mla.format<planes = [128], segments = [
  <width = 128, type = f8E4M3FN, offset = 0, scale = <type = f32, group = 128, offset = 0, apart = true>>]>
#paged_fp8 = #mla.format<planes = [128, 4], segments = [
  <width = 128, type = f8E4M3FN, offset = 0, scale = <type = f32, group = 128, offset = 128>>]>
#paged_fnuz = #mla.format<planes = [128, 4], segments = [
  <width = 128, type = f8E4M3FNUZ, offset = 0, scale = <type = f32, group = 128, offset = 128>>]>
#paged_mxfp4 = #mla.format<planes = [64, 4], segments = [
  <width = 128, type = f4E2M1FN, offset = 0, scale = <type = f8E8M0FNU, group = 32, offset = 64>>]>
#mxfp4 = #mla.format<planes = [64], segments = [
  <width = 128, type = f4E2M1FN, offset = 0,
   scale = <type = f8E8M0FNU, group = 32, offset = 0, apart = true>>]>
#nvfp4 = #mla.format<planes = [64], segments = [
  <width = 128, type = f4E2M1FN, offset = 0,
   scale = <type = f8E4M3FN, group = 16, offset = 0, apart = true>>]>
#interleaved = #mla.format<planes = [64], segments = [
  <width = 128, type = f4E2M1FN, offset = 0,
   scale = <type = f8E4M3FN, group = 16, offset = 0, apart = true, interleaved = true>>]>

//===- Token scores -------------------------------------------------------===//

// Each range of head counts has its own variant.
// RUN: %sweep T=cpu,sm_80,sm_89,sm_90a,sm_100a,gfx942,gfx950 Q=13x3,9x64,2x32,2x48,3x126 -- \
// RUN:   mla-run %s --check --check-rows=all --target={T} --function=ranges --shape=q={Q}x? \
// RUN:   --shape=keys=700x1x? --range=starts=-30:300 --range=ends=100:750
func.func @ranges(%q: !q, %weights: !weights, %keys: tensor<?x1x128xi8>, %factors: tensor<?x1x1xf32>,
                  %starts: !list, %ends: !list) -> (!scores, !list) {
  %view = mla.gather_kv %keys format(#scaled) scales(%factors : tensor<?x1x1xf32>) : tensor<?x1x128xi8> -> !kv
  %scores, %lengths = mla.index_scores %q, %view weights(%weights : !weights)
      starts(%starts : !list) ends(%ends : !list) clean : !q, !kv -> !scores, !list
  return %scores, %lengths : !scores, !list
}

// Two KV heads, and fewer columns than some ranges have keys.
// REDEFINE: %{targets} = sm_90a,sm_80,sm_100a,gfx942
// REDEFINE: %{case} = --function=relative --shape=q=7x16x? --shape=keys=500x2x? --set=columns=200
// RUN: %{each}
func.func @relative(%q: tensor<?x?x128xbf16>, %weights: !weights, %keys: tensor<?x?x128xbf16>,
                    %starts: !list, %ends: !list, %columns: i32) -> (!scores, !list) {
  %view = mla.gather_kv %keys : tensor<?x?x128xbf16> -> !kv
  %scores, %lengths = mla.index_scores %q, %view weights(%weights : !weights)
      starts(%starts : !list) ends(%ends : !list) relative columns(%columns) clean
      : tensor<?x?x128xbf16>, !kv -> !scores, !list
  return %scores, %lengths : !scores, !list
}

// REDEFINE: %{targets} = sm_90a,sm_100a,sm_120a,gfx950
// REDEFINE: %{case} = --function=paged --shape=q=5x3x32x? --shape=keys=9x60x1x? --shape=table=5x7 \
// REDEFINE:   --range=table=-1:10 --range=lengths=-20:450
// RUN: %{each}
func.func @paged(%q: tensor<?x?x?x128xf8E4M3FN>, %weights: tensor<?x?x?xf32>, %keys: tensor<?x?x1x132xi8>,
                 %table: !table, %lengths: !list) -> tensor<?x?x1x?xf32> {
  %view = mla.gather_kv %keys paged format(#paged_fp8) table(%table : !table) lengths(%lengths : !list)
      : tensor<?x?x1x132xi8> -> !kv
  %scores = mla.index_scores %q, %view weights(%weights : tensor<?x?x?xf32>) causal
      : tensor<?x?x?x128xf8E4M3FN>, !kv -> tensor<?x?x1x?xf32>
  return %scores : tensor<?x?x1x?xf32>
}

// The first and last queries are in no request.
// REDEFINE: %{targets} = sm_90a,gfx942
// REDEFINE: %{case} = --function=ragged --shape=q=30x20x? --shape=keys=9x64x1x? --shape=table=4x7 \
// REDEFINE:   --range=starts=2:28
// RUN: %{each}
func.func @ragged(%q: tensor<?x?x128xf8E4M3FNUZ>, %weights: !weights, %keys: tensor<?x?x1x132xi8>,
                  %table: !table, %lengths: !list, %starts: !list) -> (!scores, !list) {
  %view = mla.gather_kv %keys paged format(#paged_fnuz) table(%table : !table) lengths(%lengths : !list)
      : tensor<?x?x1x132xi8> -> !kv
  %scores, %visible = mla.index_scores %q, %view weights(%weights : !weights)
      query_offsets(%starts : !list) causal clean : tensor<?x?x128xf8E4M3FNUZ>, !kv -> !scores, !list
  return %scores, %visible : !scores, !list
}

// REDEFINE: %{targets} = sm_90a,sm_100a,gfx950
// REDEFINE: %{case} = --function=compressed --shape=q=9x64x? --shape=keys=9x64x1x? --set=past=1000
// RUN: %{each}
// RUN: %sweep T=sm_100a,gfx950 Q=9x20,3x100,2x200 -- mla-run %s --check --target={T} --function=compressed \
// RUN:   --shape=q={Q}x? --shape=keys=9x64x1x? --set=past=1000
// RUN: mla-run %s --check --target=sm_100a --schedule=looped %{case}
func.func @compressed(%q: tensor<?x?x64xi8>, %factors: tensor<?x?x4xi8>, %weights: !weights,
                      %keys: tensor<?x?x1x68xi8>, %past: i32) -> !scores {
  %view = mla.gather_kv %keys paged format(#paged_mxfp4) : tensor<?x?x1x68xi8> -> !kv
  %scores = mla.index_scores %q, %view weights(%weights : !weights) query_format(#mxfp4)
      query_scales(%factors : tensor<?x?x4xi8>) causal offset(%past : i32) key_stride(4) clean
      : tensor<?x?x64xi8>, !kv -> !scores
  return %scores : !scores
}

//===- Block scores -------------------------------------------------------===//

// Decode packs its queries' heads into one tile, and prefill takes several.
// RUN: %sweep T=cpu,sm_80,sm_90a,sm_100a,gfx942,gfx950 Q=4x4,150x4,5x6 -- \
// RUN:   mla-run %s --check --check-rows=all --target={T} --function=blocks --shape=q={Q}x? \
// RUN:   --shape=keys=9x128x2x? --shape=table=10 --shape=starts=3 --range=table=-1:10
func.func @blocks(%q: tensor<?x?x64xi8>, %q_factors: tensor<?x?x4xi8>, %keys: tensor<?x128x?x64xi8>,
                  %factors: tensor<?x128x?x4xi8>, %table: !list, %offsets: !list, %lengths: !list,
                  %starts: !list) -> !scores {
  %view = mla.gather_kv %keys paged format(#mxfp4) scales(%factors : tensor<?x128x?x4xi8>)
      table(%table : !list) offsets(%offsets : !list) lengths(%lengths : !list) cumulative
      : tensor<?x128x?x64xi8> -> !kv
  %scores = mla.index_scores %q, %view block(128) query_format(#mxfp4)
      query_scales(%q_factors : tensor<?x?x4xi8>) query_offsets(%starts : !list) causal clean
      : tensor<?x?x64xi8>, !kv -> !scores
  return %scores : !scores
}

// REDEFINE: %{targets} = sm_90a,sm_80,sm_100a,gfx950
// REDEFINE: %{case} = --function=interleaved --shape=q=20x4x? --shape=keys=5x128x2x?
// RUN: %{each}
func.func @interleaved(%q: tensor<?x?x64xi8>, %q_factors: tensor<?x?x8xi8>, %keys: tensor<?x128x?x64xi8>,
                       %factors: tensor<?x1x?x1024xi8>) -> !scores {
  %view = mla.gather_kv %keys paged format(#interleaved) scales(%factors : tensor<?x1x?x1024xi8>)
      : tensor<?x128x?x64xi8> -> !kv
  %scores = mla.index_scores %q, %view block(128) query_format(#nvfp4)
      query_scales(%q_factors : tensor<?x?x8xi8>) : tensor<?x?x64xi8>, !kv -> !scores
  return %scores : !scores
}

// Several blocks to a tile, and scales on both sides.
// REDEFINE: %{targets} = sm_90a,sm_89,sm_100a,gfx942
// REDEFINE: %{case} = --function=small_blocks --shape=q=30x3x? --shape=keys=7x52x1x?
// RUN: %{each}
func.func @small_blocks(%q: tensor<?x?x128xi8>, %factors: tensor<?x?x1xf32>, %keys: tensor<?x?x1x132xi8>)
    -> (!scores, !list) {
  %view = mla.gather_kv %keys paged format(#paged_fp8) : tensor<?x?x1x132xi8> -> !kv
  %scores, %lengths = mla.index_scores %q, %view block(32) query_format(#scaled)
      query_scales(%factors : tensor<?x?x1xf32>) causal : tensor<?x?x128xi8>, !kv -> !scores, !list
  return %scores, %lengths : !scores, !list
}

//===- Chunks -------------------------------------------------------------===//

// The budget holds 4 of 23 queries, so chunks cut through requests.
// REDEFINE: %{targets} = sm_90a,gfx942
// REDEFINE: %{case} = --function=chunked --shape=q=23x8x? --shape=keys=1000x1x? --shape=starts=4
// RUN: %{each}
func.func @chunked(%q: !q, %weights: !weights, %keys: tensor<?x1x128xf8E4M3FN>, %offsets: !list,
                   %starts: !list) -> tensor<?x1x50xi32> {
  %view = mla.gather_kv %keys offsets(%offsets : !list) : tensor<?x1x128xf8E4M3FN> -> !kv
  %scores, %visible = mla.index_scores %q, %view weights(%weights : !weights)
      query_offsets(%starts : !list) causal budget(17000) : !q, !kv -> tensor<?x1x?xf32>, !list
  %indices = mla.topk %scores lengths(%visible : !list) : tensor<?x1x?xf32> -> tensor<?x1x50xi32>
  return %indices : tensor<?x1x50xi32>
}

// A budget too small for one query still takes one at a time.
// REDEFINE: %{targets} = sm_80
// REDEFINE: %{case} = --function=chunked_batch --shape=q=2x3x4x? --shape=keys=2x700x1x?
// RUN: %{each}
func.func @chunked_batch(%q: tensor<?x?x?x128xbf16>, %keys: tensor<?x?x1x128xbf16>) -> tensor<?x?x?x5xi32> {
  %view = mla.gather_kv %keys : tensor<?x?x1x128xbf16> -> !kv
  %scores = mla.index_scores %q, %view block(64) causal clean budget(1)
      : tensor<?x?x?x128xbf16>, !kv -> tensor<?x?x?x?xf32>
  %indices = mla.topk %scores first(1) : tensor<?x?x?x?xf32> -> tensor<?x?x?x5xi32>
  return %indices : tensor<?x?x?x5xi32>
}

// Top-k reads the columns before each start, where an earlier chunk left its scores.
// REDEFINE: %{targets} = sm_90a
// REDEFINE: %{case} = --function=stale --shape=q=9x8x? --shape=keys=300x1x? --range=starts=0:280
// RUN: %{each}
func.func @stale(%q: !q, %weights: !weights, %keys: tensor<?x1x128xf8E4M3FN>, %starts: !list)
    -> tensor<?x1x8xi32> {
  %view = mla.gather_kv %keys : tensor<?x1x128xf8E4M3FN> -> !kv
  %scores, %visible = mla.index_scores %q, %view weights(%weights : !weights) starts(%starts : !list)
      budget(1200) : !q, !kv -> tensor<?x1x?xf32>, !list
  %indices = mla.topk %scores lengths(%visible : !list) : tensor<?x1x?xf32> -> tensor<?x1x8xi32>
  return %indices : tensor<?x1x8xi32>
}
