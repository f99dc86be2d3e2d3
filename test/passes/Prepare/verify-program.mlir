// RUN: mla-opt --mla-verify-program --split-input-file --verify-diagnostics %s | FileCheck %s

// A program is left as it is, and a function with no `mla` op is not checked.
// CHECK-LABEL: @program
// CHECK-NEXT:  arith.negf
// CHECK-NEXT:  mla.topk
// CHECK-NEXT:  return
func.func @program(%scores: tensor<?x64xf32>) -> tensor<?x16xi32> {
  %negated = arith.negf %scores : tensor<?x64xf32>
  %indices = mla.topk %negated : tensor<?x64xf32> -> tensor<?x16xi32>
  return %indices : tensor<?x16xi32>
}
// CHECK-LABEL: @host
func.func @host(%x: f64) -> f64 {
  return %x : f64
}

// -----

// expected-error @below {{argument 'x' is 'f64', but must be f32, i32, i64, or a tensor}}
func.func @argument(%scores: tensor<?x64xf32>, %x: f64) {
  %indices = mla.topk %scores : tensor<?x64xf32> -> tensor<?x16xi32>
  return
}

// -----

// expected-error @below {{two arguments or results are named 'indices'}}
func.func @names(%scores: tensor<?x64xf32> {mla.name = "indices"}) -> (tensor<?x16xi32> {mla.name = "indices"}) {
  %indices = mla.topk %scores : tensor<?x64xf32> -> tensor<?x16xi32>
  return %indices : tensor<?x16xi32>
}

// -----

func.func @returns_argument(%scores: tensor<?x64xf32>) -> tensor<?x64xf32> {
  %indices = mla.topk %scores : tensor<?x64xf32> -> tensor<?x16xi32>
  // expected-error @below {{result 0 must be a tensor that an op computes}}
  return %scores : tensor<?x64xf32>
}

// -----

func.func @returns_twice(%scores: tensor<?x64xf32>) -> (tensor<?x16xi32>, tensor<?x16xi32>) {
  %indices = mla.topk %scores : tensor<?x64xf32> -> tensor<?x16xi32>
  // expected-error @below {{result 0 is returned twice}}
  return %indices, %indices : tensor<?x16xi32>, tensor<?x16xi32>
}

// -----

// expected-error @below {{a program must be a single block}}
func.func @blocks(%scores: tensor<?x64xf32>) {
  %indices = mla.topk %scores : tensor<?x64xf32> -> tensor<?x16xi32>
  cf.br ^next
^next:
  return
}

// -----

func.func private @unknown()
func.func @calls(%scores: tensor<?x64xf32>) {
  %indices = mla.topk %scores : tensor<?x64xf32> -> tensor<?x16xi32>
  // expected-error @below {{'func.call' op cannot be compiled: a program holds the 'mla' ops}}
  call @unknown() : () -> ()
  return
}

// -----

func.func @table() {
  // expected-error @below {{a constant tensor must have one value throughout}}
  %scores = arith.constant dense<[[1.0, 2.0]]> : tensor<1x2xf32>
  %indices = mla.topk %scores : tensor<1x2xf32> -> tensor<1x1xi32>
  return
}

// -----

func.func @reshape(%x: tensor<?x2x32xf32>) {
  // expected-error @below {{it may add or drop only axes of size 1}}
  %scores = tensor.collapse_shape %x [[0], [1, 2]] : tensor<?x2x32xf32> into tensor<?x64xf32>
  %indices = mla.topk %scores : tensor<?x64xf32> -> tensor<?x16xi32>
  return
}

// -----

func.func @doubles(%scores: tensor<?x64xf32>) {
  %indices = mla.topk %scores : tensor<?x64xf32> -> tensor<?x16xi32>
  // expected-error @below {{computes in 'f64', but floats must be bf16, f16 or f32}}
  %wide = arith.extf %scores : tensor<?x64xf32> to tensor<?x64xf64>
  return
}

// -----

!rows = tensor<?x1x64xf16>
func.func @stale(%rows: !rows, %cache: memref<?x1x64xf16>, %slots: tensor<?xi32>) -> !rows {
  // expected-error @below {{is still in use when its buffer is written again}}
  %before = bufferization.to_tensor %cache : memref<?x1x64xf16> to !rows
  // expected-note @below {{the write is here}}
  mla.store_kv %rows to %cache[%slots] : !rows, memref<?x1x64xf16>, tensor<?xi32>
  %old = mla.load_kv %before[%slots] : !rows, tensor<?xi32> -> !rows
  return %old : !rows
}
