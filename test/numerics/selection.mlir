// Selection among blocks, candidates and pools. Each function also returns its scores or runs in
// chunks, so that both ways of holding scores are checked.

// DEFINE: %{run} = mla-run %s --check --check-rows=all
// DEFINE: %{all} = T=cpu,sm_80,sm_90a,sm_100a,sm_120a,gfx942,gfx950
// DEFINE: %{some} = T=cpu,sm_90a,gfx942

// RUN: %sweep %{all} Q=1x32,19x32,5x64,3x100 -- %{run} --function=blocks --target={T} \
// RUN:   --shape=q={Q}x128 --shape=keys=700x1x128
// RUN: %sweep %{some} -- %{run} --function=blocks --target={T} --shape=q=19x32x128 \
// RUN:   --shape=keys=700x1x128 --data=nan-keys
// RUN: %sweep %{some} Q=1x4,21x4 -- %{run} --function=odd_blocks --target={T} --shape=q={Q}x128 \
// RUN:   --shape=keys=700x1x128
// RUN: %sweep %{all} Q=2x1x32,2x5x64 -- %{run} --function=candidates --target={T} --shape=q={Q}x128 \
// RUN:   --shape=cache=30x16x1x68 --shape=table=2x20 --shape=blocks=?x?x1x37 --range=blocks=-3:45
// RUN: %sweep %{some} -- %{run} --function=ragged_candidates --target={T} --shape=q=9x6x128 \
// RUN:   --shape=keys=300x2x128 --shape=offsets=4 --shape=indices=?x2x150
// RUN: %sweep %{some} K=0,5,300 O=-6,0,1001 -- %{run} --function=pools --target={T} --shape=q=23x4x128 \
// RUN:   --shape=keys=260x1x128 --set=k={K} --set=offset={O}
// RUN: %sweep %{some} S=1,2,37,1500 -- %{run} --function=sort --target={T} --shape=indices=3x2x{S} \
// RUN:   --range=indices=-20:600

!fp8 = tensor<?x?x128xf8E4M3FN>
!rows = tensor<?x?x128xbf16>
!view = !mla.kv<128xbf16>
!scores = tensor<?x1x?xf32>

func.func @blocks(%q: !fp8, %keys: tensor<?x1x128xf8E4M3FN>, %weights: tensor<?x?xbf16>,
                  %starts: tensor<?xi32>, %ends: tensor<?xi32>)
    -> (!scores {mla.name = "of_4"}, !scores {mla.name = "of_128"}) {
  %view = mla.gather_kv %keys : tensor<?x1x128xf8E4M3FN> -> !view
  %of_4 = mla.index_scores %q, %view weights(%weights : tensor<?x?xbf16>) block(4) causal
      : !fp8, !view -> !scores
  %of_128 = mla.index_scores %q, %view weights(%weights : tensor<?x?xbf16>) block(128) clean
      starts(%starts : tensor<?xi32>) ends(%ends : tensor<?xi32>) : !fp8, !view -> !scores
  return %of_4, %of_128 : !scores, !scores
}

func.func @odd_blocks(%q: !rows, %keys: tensor<?x1x128xbf16>, %starts: tensor<?xi32>)
    -> (!scores, tensor<?x1x6xi32>) {
  %view = mla.gather_kv %keys : tensor<?x1x128xbf16> -> !view
  %scores = mla.index_scores %q, %view unit_weights block(8) starts(%starts : tensor<?xi32>) relative
      : !rows, !view -> !scores
  %chunked = mla.index_scores %q, %view unit_weights block(12) causal budget(2000) : !rows, !view -> !scores
  %indices = mla.topk %chunked last(1) : !scores -> tensor<?x1x6xi32>
  return %scores, %indices : !scores, tensor<?x1x6xi32>
}

#indexer_mxfp4 = #mla.format<planes = [64, 4], segments = [
  <width = 128, type = f4E2M1FN, offset = 0,
   scale = <type = f8E8M0FNU, group = 32, offset = 64, rule = exponent>>]>

func.func @candidates(%q: tensor<?x?x?x128xbf16>, %cache: tensor<?x?x1x68xi8>, %table: tensor<?x?xi32>,
                      %blocks: tensor<?x?x1x?xi32>, %weights: tensor<?x?x?xf32>, %offset: tensor<?xi32>)
    -> (tensor<?x?x1x?xbf16>, tensor<?x?x1x20xi32>) {
  %view = mla.gather_kv %cache[%blocks] paged block(8) format(#indexer_mxfp4) table(%table : tensor<?x?xi32>)
      : tensor<?x?x1x68xi8>, tensor<?x?x1x?xi32> -> !view
  %scores = mla.index_scores %q, %view weights(%weights : tensor<?x?x?xf32>) causal offset(%offset : tensor<?xi32>)
      : tensor<?x?x?x128xbf16>, !view -> tensor<?x?x1x?xbf16>
  %indices = mla.topk %scores slots : tensor<?x?x1x?xbf16> -> tensor<?x?x1x20xi32>
  return %scores, %indices : tensor<?x?x1x?xbf16>, tensor<?x?x1x20xi32>
}

func.func @ragged_candidates(%q: !fp8, %keys: !fp8, %indices: tensor<?x?x?xi32>, %lengths: tensor<?xi32>,
                             %offsets: tensor<?xi32>, %query_offsets: tensor<?xi32>,
                             %starts: tensor<?xi32>, %ends: tensor<?xi32>) -> tensor<?x?x9xi32> {
  %view = mla.gather_kv %keys[%indices] offsets(%offsets : tensor<?xi32>) lengths(%lengths : tensor<?xi32>)
      : !fp8, tensor<?x?x?xi32> -> !view
  %scores = mla.index_scores %q, %view unit_weights query_offsets(%query_offsets : tensor<?xi32>)
      starts(%starts : tensor<?xi32>) ends(%ends : tensor<?xi32>) budget(5000)
      : !fp8, !view -> tensor<?x?x?xf32> score {
  ^bb0(%s: f32, %request: index, %head: index, %query: index, %key: index):
    %narrow = arith.index_cast %key : index to i32
    %position = arith.sitofp %narrow : i32 to f32
    %biased = arith.addf %s, %position : f32
    mla.yield %biased : f32
  }
  %slots = mla.topk %scores slots : tensor<?x?x?xf32> -> tensor<?x?x9xi32>
  return %slots : tensor<?x?x9xi32>
}

func.func @pools(%q: !rows, %keys: tensor<?x1x128xbf16>, %offset: i32, %k: i32) -> tensor<?x1x?xi32> {
  %view = mla.gather_kv %keys : tensor<?x1x128xbf16> -> !view
  %scores = mla.index_scores %q, %view unit_weights causal key_stride(4) offset(%offset : i32)
      : !rows, !view -> !scores
  %indices = mla.topk %scores k(%k) tail : !scores -> tensor<?x1x?xi32>
  return %indices : tensor<?x1x?xi32>
}

func.func @sort(%indices: tensor<?x?x?xi64>, %lengths: tensor<?xi32>)
    -> (tensor<?x?x?xi32> {mla.name = "cut"}, tensor<?x?x?xi32> {mla.name = "once"},
        tensor<?x?x?xi32> {mla.name = "twice"}) {
  %cut = mla.sort_indices %indices lengths(%lengths : tensor<?xi32>) : tensor<?x?x?xi64> -> tensor<?x?x?xi32>
  %once = mla.sort_indices %indices : tensor<?x?x?xi64> -> tensor<?x?x?xi32>
  %twice = mla.sort_indices %once : tensor<?x?x?xi32> -> tensor<?x?x?xi32>
  return %cut, %once, %twice : tensor<?x?x?xi32>, tensor<?x?x?xi32>, tensor<?x?x?xi32>
}
