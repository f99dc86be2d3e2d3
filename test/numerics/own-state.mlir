// States and steps of a user's own, under the schedules that change layouts, split columns
// and round partial results.

// DEFINE: %{run} = mla-run %s --check --check-rows=all --shape=k=1000x1x?
// RUN: %sweep T=cpu,sm_90a,gfx942 H=16,64 -- %{run} --target={T} --function=centred \
// RUN:   --shape=q=1x{H}x? --set=centre=4 --range=k=3:5
// RUN: %sweep T=cpu,sm_90a,gfx942 H=16,64 -- %{run} --target={T} --function=two_vectors --shape=q=2x{H}x?

!q = tensor<?x?x128xbf16>
!out = tensor<?x?x128xf32>
!row = tensor<128xbf16>
!sum = tensor<128xf32>
!keys = !mla.kv<128xbf16>

// The epilogue cancels all but a hundredth of the state, so that must stay in f32.
func.func @centred(%q: !q, %k: tensor<?x1x128xf8E4M3FN>, %centre: f32) -> !out {
  %view = mla.gather_kv %k : tensor<?x1x128xf8E4M3FN> -> !keys
  %out = mla.online_reduce %q, %view : !q, !keys -> !out
  prologue {
    %row = mla.row %q : !q -> !row
    %zeros = arith.constant dense<0.0> : !sum
    mla.yield %row, %zeros : !row, !sum
  } step {
  ^bb0(%keys: !keys, %row: !row, %sum: !sum):
    %products = mla.dot %row, %keys : !row, !keys -> tensor<?xf32>
    %ones = mla.map %products : tensor<?xf32> -> tensor<?xf32> {
    ^bb0(%product: f32):
      %one = arith.constant 1.0 : f32
      mla.yield %one : f32
    }
    %next = mla.accumulate %sum, %ones, %keys : !sum, tensor<?xf32>, !keys
    mla.yield %next : !sum
  } merge {
  ^bb0(%first: !sum, %second: !sum):
    %both = mla.map %first, %second : !sum, !sum -> !sum {
    ^bb0(%x: f32, %y: f32):
      %z = arith.addf %x, %y : f32
      mla.yield %z : f32
    }
    mla.yield %both : !sum
  } epilogue {
  ^bb0(%sum: !sum):
    %centred = mla.map %sum : !sum -> !sum {
    ^bb0(%x: f32):
      %count = arith.constant 1000.0 : f32
      %mean = arith.divf %x, %count : f32
      %y = arith.subf %mean, %centre : f32
      mla.yield %y : f32
    }
    mla.yield %centred : !sum
  }
  return %out : !out
}

// The scores are used again after a reduction over them, and no MMA feeds the second vector.
func.func @two_vectors(%q: !q, %k: tensor<?x1x128xbf16>) -> (!out {mla.name = "sum"}, !out {mla.name = "largest"}) {
  %view = mla.gather_kv %k : tensor<?x1x128xbf16> -> !keys
  %out:2 = mla.online_reduce %q, %view causal : !q, !keys -> !out, !out
  prologue {
    %row = mla.row %q : !q -> !row
    %zeros = arith.constant dense<0.0> : !sum
    mla.yield %row, %zeros, %zeros : !row, !sum, !sum
  } step {
  ^bb0(%keys: !keys, %row: !row, %sum: !sum, %largest: !sum):
    %products = mla.dot %row, %keys : !row, !keys -> tensor<?xf32>
    %top = mla.reduce max %products : tensor<?xf32> -> f32
    %weights = mla.map %products : tensor<?xf32> -> tensor<?xf32> {
    ^bb0(%product: f32):
      %same = arith.minimumf %product, %top : f32
      mla.yield %same : f32
    }
    %next = mla.accumulate %sum, %weights, %keys : !sum, tensor<?xf32>, !keys
    %larger = mla.map %largest : !sum -> !sum {
    ^bb0(%x: f32):
      %y = arith.maximumf %x, %top : f32
      mla.yield %y : f32
    }
    mla.yield %next, %larger : !sum, !sum
  } epilogue {
  ^bb0(%sum: !sum, %largest: !sum):
    mla.yield %sum, %largest : !sum, !sum
  }
  return %out#0, %out#1 : !out, !out
}
