// Step t writes a row of t + 1 into slot t of every second row of a buffer, and
// attends to the two slots with the best scores, t - 1 and t. The query is 0, so it
// gets their mean.

// CHECK: 1.50
// CHECK-NEXT: 2.50
// CHECK-NEXT: 3.50
// CHECK-NEXT: 1.00
// CHECK-NEXT: 0.00
// CHECK-NEXT: 2.00

!row = tensor<1x1x64xf16>
!cache = memref<4x1x64xf16, strided<[128, 64, 1], offset: 64>>

func.func private @print(f32)

func.func private @show(%x: f16) {
  %wide = arith.extf %x : f16 to f32
  call @print(%wide) : (f32) -> ()
  return
}

func.func private @append(%cache: !cache, %t: index) {
  %slot = arith.index_cast %t : index to i32
  %c1 = arith.constant 1 : i32
  %count = arith.addi %slot, %c1 : i32
  %value = arith.sitofp %count : i32 to f16
  %row = tensor.splat %value : !row
  %slots = tensor.splat %slot : tensor<1xi32>
  mla.store_kv %row to %cache[%slots] : !row, !cache, tensor<1xi32>
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %zero = arith.constant 0.0 : f16
  %scale = arith.constant 1.0 : f32
  %q = arith.constant dense<0.0> : !row
  %scores = arith.constant dense<[[[0.0, 1.0, 2.0, 3.0]]]> : tensor<1x1x4xf32>
  %buffer = memref.alloc() {alignment = 64} : memref<8x1x64xf16>
  linalg.fill ins(%zero : f16) outs(%buffer : memref<8x1x64xf16>)
  %cache = memref.subview %buffer[1, 0, 0] [4, 1, 64] [2, 1, 1] : memref<8x1x64xf16> to !cache

  call @append(%cache, %c0) : (!cache, index) -> ()
  scf.for %t = %c1 to %c4 step %c1 {
    func.call @append(%cache, %t) : (!cache, index) -> ()
    %kv = bufferization.to_tensor %cache restrict : !cache to tensor<4x1x64xf16>
    %next = arith.addi %t, %c1 : index
    %length = arith.index_cast %next : index to i32
    %lengths = tensor.splat %length : tensor<1xi32>
    %chosen = mla.topk %scores lengths(%lengths : tensor<1xi32>) : tensor<1x1x4xf32> -> tensor<1x1x2xi32>
    %view = mla.gather_kv %kv[%chosen] : tensor<4x1x64xf16>, tensor<1x1x2xi32> -> !mla.kv<64xf16>
    %out, %lse = mla.attention %q, %view scale(%scale) : !row, !mla.kv<64xf16> -> !row, tensor<1x1xf32>
    %mean = tensor.extract %out[%c0, %c0, %c0] : !row
    func.call @show(%mean) : (f16) -> ()
  }
  scf.for %row = %c1 to %c4 step %c1 {
    %stored = memref.load %buffer[%row, %c0, %c0] : memref<8x1x64xf16>
    func.call @show(%stored) : (f16) -> ()
  }
  return
}
