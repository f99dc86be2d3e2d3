// One layer of attention with a residual, over four tokens. Key j scores j * ln 2
// and has the value j, so token t prints t + sum(j * 2^j) / sum(2^j) for j <= t:
// 0.00, 1.67, 3.43 and 5.27.

!rows = tensor<?x2x64xf16>  // [tokens, heads, width]

func.func private @print(f32)

func.func private @layer(%q: !rows, %k: !rows, %v: !rows) -> !rows {
  %attended = nn.attention %q, %k, %v : !rows
  %sum = arith.addf %attended, %v : !rows
  return %sum : !rows
}

// Every element of token t is first + t * step.
func.func private @ramp(%tokens: index, %first: f16, %step: f16) -> !rows {
  %rows = tensor.generate %tokens {
  ^bb0(%token: index, %head: index, %column: index):
    %count = arith.index_cast %token : index to i32
    %t = arith.sitofp %count : i32 to f16
    %rise = arith.mulf %t, %step : f16
    %element = arith.addf %first, %rise : f16
    tensor.yield %element : f16
  } : !rows
  return %rows : !rows
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %tokens = arith.constant 4 : index
  %zero = arith.constant 0.0 : f16
  %one = arith.constant 1.0 : f16
  %step = arith.constant 0.08664 : f16  // ln 2 / sqrt(64)
  %q = call @ramp(%tokens, %one, %zero) : (index, f16, f16) -> !rows
  %k = call @ramp(%tokens, %zero, %step) : (index, f16, f16) -> !rows
  %v = call @ramp(%tokens, %zero, %one) : (index, f16, f16) -> !rows

  %out = call @layer(%q, %k, %v) : (!rows, !rows, !rows) -> !rows
  scf.for %t = %c0 to %tokens step %c1 {
    %element = tensor.extract %out[%t, %c1, %c0] : !rows
    %wide = arith.extf %element : f16 to f32
    func.call @print(%wide) : (f32) -> ()
  }
  return
}
