// RUN: mla-opt %s --split-input-file --verify-diagnostics

func.func @scalar(%x: f64) {
  // expected-error @+1 {{'mla_rt.call' op operand #0 must be}}
  mla_rt.call "p"(%x) : (f64) -> ()
  return
}

// -----

func.func @elements(%x: tensor<4xf64>) {
  // expected-error @+1 {{'mla_rt.call' op expects up to 6 axes of bf16, f16, f32, f8E4M3FN, f8E4M3FNUZ or signless integers, with no encoding, but found 'tensor<4xf64>'}}
  mla_rt.call "p"(%x) : (tensor<4xf64>) -> ()
  return
}

// -----

func.func @rank() {
  // expected-error @+1 {{but found 'tensor<1x1x1x1x1x1x1xf32>'}}
  %0 = mla_rt.call "p"() : () -> tensor<1x1x1x1x1x1x1xf32>
  return
}

// -----

func.func @encoding(%x: tensor<4xf32, "tiled">) {
  // expected-error @+1 {{with no encoding, but found 'tensor<4xf32, "tiled">'}}
  mla_rt.call "p"(%x) : (tensor<4xf32, "tiled">) -> ()
  return
}

// -----

func.func @written_tensor(%x: tensor<4xf32>) {
  // expected-error @+1 {{'mla_rt.call' op operand #0 must be variadic of strided memref}}
  mla_rt.call "p"() writes(%x : tensor<4xf32>) : () -> ()
  return
}

// -----

func.func @result_layout() {
  // expected-error @+1 {{'mla_rt.call' op expects a result with no layout or memory space, but found 'memref<4xf32, strided<[2]>>'}}
  %0 = mla_rt.call "p"() : () -> memref<4xf32, strided<[2]>>
  return
}

// -----

func.func @result_space() {
  // expected-error @+1 {{but found 'memref<4xf32, 1>'}}
  %0 = mla_rt.call "p"() : () -> memref<4xf32, 1>
  return
}
