// Causal attention with no softmax: each key's weight is sigmoid(scale * q.k + bias).

!rows = tensor<?x?x128xbf16>
!row = tensor<128xbf16>
!sum = tensor<128xf32>
!keys = !mla.kv<128xbf16>

func.func @sigmoid_attention(%q: !rows, %k: !rows, %v: !rows, %scale: f32, %bias: f32)
    -> (!rows {mla.name = "out"}) {
  %view = mla.gather_kv %k values(%v : !rows) : !rows -> !keys
  %out = mla.online_reduce %q, %view causal : !rows, !keys -> !rows
  prologue {
    %row = mla.row %q : !rows -> !row
    %zero = arith.constant dense<0.0> : !sum
    mla.yield %row, %zero : !row, !sum
  } step {
  ^bb0(%keys: !keys, %row: !row, %sum: !sum):
    %products = mla.dot %row, %keys : !row, !keys -> tensor<?xf32>
    %weights = mla.map %products : tensor<?xf32> -> tensor<?xf32> {
    ^bb0(%product: f32):
      %one = arith.constant 1.0 : f32
      %score = math.fma %product, %scale, %bias : f32
      %negated = arith.negf %score : f32
      %odds = math.exp %negated : f32
      %total = arith.addf %one, %odds : f32
      %weight = arith.divf %one, %total fastmath<afn> : f32
      mla.yield %weight : f32
    }
    %next = mla.accumulate %sum, %weights, %keys : !sum, tensor<?xf32>, !keys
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
    %rounded = mla.map %sum : !sum -> !row {
    ^bb0(%x: f32):
      %y = arith.truncf %x : f32 to bf16
      mla.yield %y : bf16
    }
    mla.yield %rounded : !row
  }
  return %out : !rows
}
