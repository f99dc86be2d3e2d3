// What normal data hides: sinks, outlier channels, values of one sign and NaN. Also
// offsets that are padded, and top-k over scores that hide keys.

// RUN: rm -rf %t && mkdir %t && cd %t
// DEFINE: %{run} = mla-run %s --check --check-rows=all --target={T}

// RUN: %sweep T=cpu,sm_90a,gfx942 -- %{run} --function=sparse --shape=q=9x16x128 \
// RUN:   --shape=kv=1100x1x128 --shape=indices=9x1x150 --data=null-sinks,positive,nan-queries,nan-keys
// A soft cap keeps NaN.
// RUN: %sweep T=cpu,sm_90a -- %{run} --function=capped --shape=q=9x16x128 \
// RUN:   --shape=kv=1100x1x128 --shape=indices=9x1x150 --data=outliers,nan-queries,nan-keys
// RUN: not mla-run %s --function=sparse --data=sharp 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: Cannot find option named 'sharp'
!q = tensor<?x?x128xf16>
!cache = tensor<?x1x128xf16>
!kv = !mla.kv<128xf16>
!out = tensor<?x?x64xf32>
!lse = tensor<?x?xf32>
!list = tensor<?xi32>
func.func @sparse(%q: !q, %kv: !cache, %indices: tensor<?x1x?xi32>, %scale: f32) -> (!out, !lse, !lse) {
  %view = mla.gather_kv %kv[%indices] : !cache, tensor<?x1x?xi32> -> !kv
  %out, %lse, %max = mla.attention %q, %view scale(%scale) typical_heads(16) : !q, !kv -> !out, !lse, !lse
  return %out, %lse, %max : !out, !lse, !lse
}
func.func @capped(%q: !q, %kv: !cache, %indices: tensor<?x1x?xi32>, %scale: f32) -> (!out, !lse) {
  %view = mla.gather_kv %kv[%indices] : !cache, tensor<?x1x?xi32> -> !kv
  %out, %lse = mla.attention %q, %view scale(%scale) typical_heads(16) : !q, !kv -> !out, !lse score {
  ^bb0(%s: f32, %request: index, %head: index, %query: index, %key: index):
    %capped = math.tanh %s : f32
    mla.yield %capped : f32
  }
  return %out, %lse : !out, !lse
}

// Queries 0 to 4 have one key each, whose score is 0. The last two are in no request.
// RUN: %python %S/../tools/mla-run/Inputs/tensors.py write padded starts:I32:5:1=2,2=5,4=-1 \
// RUN:   offsets:I32:5:1=1,2=2,3=3,4=4
// RUN: %sweep T=cpu,sm_90a,gfx950 -- %{run} --function=ragged --input=padded --set=scale=0 \
// RUN:   --shape=q=7x1x128 --shape=kv=4x1x128 -o {T}
// RUN: %python %S/../tools/mla-run/Inputs/tensors.py print sm_90a | FileCheck %s --check-prefix=PADDED
// PADDED: lse F32 [7, 1] -inf..0 5=-inf 6=-inf{{$}}
func.func @ragged(%q: !q, %kv: !cache, %starts: !list, %offsets: !list, %scale: f32) -> !lse {
  %view = mla.gather_kv %kv offsets(%offsets : !list) : !cache -> !kv
  %out, %lse = mla.attention %q, %view scale(%scale) query_offsets(%starts : !list) typical_heads(16)
      : !q, !kv -> !out, !lse
  return %lse : !lse
}

// Query 0 sees keys 1 and 2, and query 1 key 3. Top-k is told nothing of that.
// RUN: %python %S/../tools/mla-run/Inputs/tensors.py write ranges starts:I32:2:0=1,1=3
// RUN: %sweep T=cpu,sm_90a -- %{run} --function=chain --input=ranges --shape=q=2x4x128 \
// RUN:   --shape=keys=9x1x128 -o {T}
// RUN: %python %S/../tools/mla-run/Inputs/tensors.py print sm_90a | FileCheck %s --check-prefix=CHOSEN
// CHOSEN: indices I32 [2, 1, 3] -1..3 0=1 1=2 2=-1 3=3 4=-1 5=-1{{$}}
func.func @chain(%q: !q, %keys: !cache, %weights: tensor<?x?xf32>, %starts: !list) -> tensor<?x1x3xi32> {
  %two = arith.constant 2 : i32
  %view = mla.gather_kv %keys : !cache -> !kv
  %scores = mla.index_scores %q, %view weights(%weights : tensor<?x?xf32>) starts(%starts : !list)
      causal offset(%two : i32) typical_heads(4) : !q, !kv -> tensor<?x1x?xf32>
  %indices = mla.topk %scores first(1) last(1) : tensor<?x1x?xf32> -> tensor<?x1x3xi32>
  return %indices : tensor<?x1x3xi32>
}
