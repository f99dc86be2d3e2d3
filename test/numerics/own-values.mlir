// Attention to views with `values` or `block`. The ranges reach past what is valid.

// DEFINE: %{run} = mla-run %s --check --check-rows=all --target={T}

!kv = !mla.kv<128xbf16>
!list = tensor<?xi32>
!q = tensor<?x?x128xbf16>
!lse = tensor<?x?xf32>

// Each range of head counts has its own variant.
// RUN: %sweep T=cpu,sm_80,sm_90a,gfx942 H=6,64,140 -- %{run} --function=blocks --shape=q=3x{H}x? \
// RUN:   --shape=k=500x2x? --shape=indices=3x2x5 --range=indices=-1:12
func.func @blocks(%q: !q, %k: !q, %v: !q, %indices: tensor<?x?x?xi32>, %lengths: !list, %scale: f32)
    -> (!q, !lse) {
  %view = mla.gather_kv %k[%indices] block(48) values(%v : !q) lengths(%lengths : !list)
      : !q, tensor<?x?x?xi32> -> !kv
  %out, %lse = mla.attention %q, %view scale(%scale) causal : !q, !kv -> !q, !lse
  return %out, %lse : !q, !lse
}

// RUN: %sweep T=cpu,sm_89,sm_90a,gfx950 -- %{run} --function=dense --shape=q=70x8x? \
// RUN:   --shape=k=400x2x? --shape=starts=3
func.func @dense(%q: !q, %k: !q, %v: !q, %starts: !list, %offsets: !list, %scale: f32) -> (!q, !lse) {
  %view = mla.gather_kv %k values(%v : !q) offsets(%offsets : !list) : !q -> !kv
  %out, %lse = mla.attention %q, %view scale(%scale) query_offsets(%starts : !list) causal
      : !q, !kv -> !q, !lse
  return %out, %lse : !q, !lse
}

// FP8 values that are wider than their keys.
// RUN: %sweep T=cpu,sm_80,sm_90a,gfx942 H=4,80 -- %{run} --function=wide --shape=q=2x1x{H}x? \
// RUN:   --shape=k=9x16x1x? --shape=table=2x12 --range=table=-1:10
func.func @wide(%q: tensor<?x?x?x64xf16>, %k: tensor<?x?x1x64xf8E4M3FN>, %v: tensor<?x?x1x192xf8E4M3FN>,
                %table: tensor<?x?xi32>, %lengths: !list, %factor: f32, %scale: f32) -> tensor<?x?x?x192xf16> {
  %view = mla.gather_kv %k paged values(%v : tensor<?x?x1x192xf8E4M3FN>) tensor_scale(%factor : f32)
      table(%table : tensor<?x?xi32>) lengths(%lengths : !list) : tensor<?x?x1x64xf8E4M3FN> -> !mla.kv<64xf16>
  %out, %lse = mla.attention %q, %view scale(%scale)
      : tensor<?x?x?x64xf16>, !mla.kv<64xf16> -> tensor<?x?x?x192xf16>, tensor<?x?x?xf32>
  return %out : tensor<?x?x?x192xf16>
}

// FP8 that few heads widen in registers, and that many sum in f16. The last preset's
// gather waits for another role, with its rows still in flight at the end of a trip.
// DEFINE: %{fp8} = %{run} --function=fp8 --shape=q=3x{H}x? --shape=k=900x1x? --shape=indices=3x1x5 --range=indices=-1:8
// RUN: %sweep T=sm_90a H=3,16,100 D=sinks,outliers,nan-keys -- %{fp8} --data={D}
// RUN: %sweep T=sm_90a H=64 -- %{fp8} --schedule=located-apart
mla_tile.preset "located-apart" needs ["async_mma"] {encoded, min_value_width = 128, max_value_width = 128} = <
  heads = 64, tokens = 64, resident = 1,
  roles = [
    <"locator", warps = 4, steps = [locate depth 4, index lead 1]>,
    <"producer", warps = 4, steps = [query, await gather, gather lead 1 depth 2]>,
    <"consumer", warps = 4, steps = [score, mask, softmax, round, accumulate, normalize, output, statistics]>]>
!codes = tensor<?x?x128xf8E4M3FN>
func.func @fp8(%q: !q, %k: !codes, %v: !codes, %indices: tensor<?x?x?xi32>, %scale: f32) -> (!q, !lse) {
  %view = mla.gather_kv %k[%indices] block(128) values(%v : !codes) : !codes, tensor<?x?x?xi32> -> !kv
  %out, %lse = mla.attention %q, %view scale(%scale) causal : !q, !kv -> !q, !lse
  return %out, %lse : !q, !lse
}
