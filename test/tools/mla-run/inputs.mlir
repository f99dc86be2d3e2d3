// Random inputs take their sizes and ranges from how the program uses them.

// DEFINE: %{shapes} = --shape q=2x40x4x64 --shape 'kv=?x50x2x64' --shape 'indices=?x?x?x7'
// DEFINE: %{run} = mla-run %s --target cpu %{shapes}
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %{run} --save-inputs first --check | FileCheck %s
// RUN: %python %S/Inputs/tensors.py print first | FileCheck %s --check-prefix=DRAWN

// CHECK:      attend for cpu, on the host
// CHECK-NEXT:   q: tensor<2x40x4x64xf16>, random normal
// CHECK-NEXT:   kv: tensor<2x50x2x64xf16>, random normal
// CHECK-NEXT:   indices: tensor<2x40x2x7xi32>, random in [0, 50)
// CHECK-NEXT:   lengths: tensor<2x40xi32>, random in [0, 8)
// CHECK-NEXT:   sink: tensor<4xf32>, random normal
// CHECK-NEXT:   offset: tensor<2xi32>, random in [0, 11)
// CHECK-NEXT:   scale: f32, 0.125, by default
// CHECK:      check passed
// DRAWN: indices I32 [2, 40, 2, 7] 0..49
// DRAWN: lengths I32 [2, 40] 0..7
// DRAWN: q F16 [2, 40, 4, 64] -{{[34]\.[0-9]+}}..{{[34]\.}}

// RUN: %{run} --range indices=-8:60 --range q=2:3 --set scale=0.04 --save-inputs ranged --check
// RUN: %python %S/Inputs/tensors.py print ranged | FileCheck %s --check-prefix=RANGED
// RANGED: indices I32 [2, 40, 2, 7] -8..59
// RANGED: q F16 [2, 40, 4, 64] 2..3
// RANGED: scale F32 [] 0.04..

// RUN: %{run} --save-inputs again && cmp first again
// RUN: %{run} --save-inputs other --seed 1 && not cmp first other

// RUN: not mla-run %s --target cpu --shape q=2x40x4x64 2> errors
// ERROR: error: some sizes are not known; fill in --shape kv=2x?x?x64 --shape indices=2x40x?x?{{$}}
// RUN: not %{run} --shape q 2>> errors
// ERROR: error: --shape q: expected NAME=...
// RUN: not %{run} --shape k=1 2>> errors
// ERROR: error: --shape k=1: no such argument; the function takes q, kv, indices, lengths, sink, offset, scale
// RUN: not %{run} --shape sink=-4 2>> errors
// ERROR: error: --shape sink=-4: expected sizes such as 4x64x576
// RUN: not %{run} --shape q=2x40x4x128 2>> errors
// ERROR: error: --shape q=2x40x4x128: the function takes tensor<?x?x?x64xf16>
// RUN: not %{run} --shape q=2x4000000000x4000000000x64 2>> errors
// ERROR: error: not enough memory for a tensor of shape 2x4000000000x4000000000x64
// RUN: not %{run} --shape sink=5 2>> errors
// ERROR: error: {{.*}}'sink' has 5 heads
// RUN: not %{run} --shape scale=1 2>> errors
// ERROR: error: --shape scale=1: this is a scalar; use --set
// RUN: not %{run} --set q=1 2>> errors
// ERROR: error: --set q=1: only a scalar can be set
// RUN: not %{run} --set scale=big 2>> errors
// ERROR: error: --set scale=big: expected an f32
// RUN: not %{run} --range indices=5:5 2>> errors
// ERROR: error: --range indices=5:5: expected LOW:HIGH within i32, with LOW below HIGH
// RUN: not %{run} --range indices=0:3000000000 2>> errors
// ERROR: error: --range indices=0:3000000000: expected LOW:HIGH within i32
// RUN: not %{run} --range q=0:inf 2>> errors
// ERROR: error: --range q=0:inf: expected LOW:HIGH within f16
// RUN: not %{run} --check --check-rows 0 2>> errors
// ERROR: error: --check-rows 0: expected a positive count or 'all'
// RUN: not %{run} -o - 2>> errors
// ERROR: error: tensors cannot go to standard output
// RUN: FileCheck %s --check-prefix=ERROR < errors

!q = tensor<?x?x?x64xf16>
func.func @attend(%q: !q, %kv: !q, %indices: tensor<?x?x?x?xi32>, %lengths: tensor<?x?xi32>,
                  %sink: tensor<?xf32>, %offset: tensor<?xi32>, %scale: f32) -> !q {
  %view = mla.gather_kv %kv[%indices] lengths(%lengths : tensor<?x?xi32>)
      : !q, tensor<?x?x?x?xi32> -> !mla.kv<64xf16>
  %out, %lse = mla.attention %q, %view scale(%scale) sink(%sink : tensor<?xf32>)
      offset(%offset : tensor<?xi32>) causal : !q, !mla.kv<64xf16> -> !q, tensor<?x?x?xf32>
  return %out : !q
}
