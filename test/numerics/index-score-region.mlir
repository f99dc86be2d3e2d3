// A score region takes the place of the ReLU, or maps each product before a block's maximum.

// DEFINE: %{run} = mla-run %s --check --check-rows=all --shape=keys=300x1x? --set=window=90
// RUN: %sweep T=cpu,sm_80,sm_90a,sm_100a,gfx942,gfx950 F=tokens,blocks -- \
// RUN:   %{run} --target={T} --function={F} --shape=q=9x?x?
// RUN: %sweep T=cpu,sm_90a,gfx950 -- %{run} --target={T} --function=fp8 --shape=q=9x?x?

!keys = tensor<?x1x128xbf16>
!view = !mla.kv<128xbf16>

func.func @tokens(%q: tensor<?x16x128xbf16>, %weights: tensor<?x16xf32>, %keys: !keys, %window: i32)
    -> tensor<?x1x?xf32> {
  %reach = arith.index_cast %window : i32 to index
  %view = mla.gather_kv %keys : !keys -> !view
  %scores = mla.index_scores %q, %view weights(%weights : tensor<?x16xf32>) causal clean
      : tensor<?x16x128xbf16>, !view -> tensor<?x1x?xf32> score {
  ^bb0(%product: f32, %request: index, %head: index, %position: index, %key: index):
    %distance = arith.subi %position, %key : index
    %is_near = arith.cmpi slt, %distance, %reach : index
    %size = math.absf %product : f32
    %hidden = arith.constant 0xFF800000 : f32
    %score = arith.select %is_near, %size, %hidden : f32
    mla.yield %score : f32
  }
  return %scores : tensor<?x1x?xf32>
}

func.func @blocks(%q: tensor<?x4x128xbf16>, %keys: !keys, %window: i32, %slopes: tensor<4xf32>)
    -> tensor<?x4x?xf32> {
  %view = mla.gather_kv %keys : !keys -> !view
  %scores = mla.index_scores %q, %view block(16) causal clean
      : tensor<?x4x128xbf16>, !view -> tensor<?x4x?xf32> score {
  ^bb0(%product: f32, %request: index, %head: index, %position: index, %key: index):
    %distance = arith.subi %position, %key : index
    %whole = arith.index_cast %distance : index to i32
    %steps = arith.sitofp %whole : i32 to f32
    %slope = tensor.extract %slopes[%head] : tensor<4xf32>
    %score = math.fma %steps, %slope, %product : f32
    mla.yield %score : f32
  }
  return %scores : tensor<?x4x?xf32>
}

// The keys' scale is applied before the region.
func.func @fp8(%q: tensor<?x32x128xf8E4M3FN>, %weights: tensor<?x32xf32>, %keys: tensor<?x1x128xf8E4M3FN>,
               %window: i32, %key_scale: f32) -> tensor<?x1x?xf32> {
  %view = mla.gather_kv %keys tensor_scale(%key_scale : f32) : tensor<?x1x128xf8E4M3FN> -> !view
  %scores = mla.index_scores %q, %view weights(%weights : tensor<?x32xf32>) causal clean
      : tensor<?x32x128xf8E4M3FN>, !view -> tensor<?x1x?xf32> score {
  ^bb0(%product: f32, %request: index, %head: index, %position: index, %key: index):
    %square = arith.mulf %product, %product : f32
    mla.yield %square : f32
  }
  return %scores : tensor<?x1x?xf32>
}
