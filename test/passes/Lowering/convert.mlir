// RUN: mla-opt %s --mla-convert-to-nvvm | FileCheck %s --check-prefixes=CHECK,NVVM
// RUN: mla-opt %s --mla-convert-to-rocdl | FileCheck %s --check-prefixes=CHECK,ROCDL
// RUN: mla-opt %s --mla-convert-to-host | FileCheck %s --check-prefixes=CHECK,HOST

// GPUs are told the block's size, and take their own instructions for base 2.
// CHECK:      llvm.func @kernel(
// NVVM-SAME:    nvvm.kernel, {{.*}}nvvm.reqntid = array<i32: 512>
// NVVM:       "llvm.nvvm.ex2.approx.ftz.f32"
// NVVM-NEXT:  "llvm.nvvm.lg2.approx.ftz.f"
// NVVM-NEXT:  llvm.fdiv %{{[0-9]+}}, %{{[a-z0-9]+}} : f32
// ROCDL-SAME:   rocdl.flat_work_group_size = "512,512", rocdl.kernel
// ROCDL:      rocdl.exp2
// ROCDL-NEXT: rocdl.log
// HOST:       llvm.intr.exp2
// HOST-NEXT:  llvm.intr.log2
// CHECK:      llvm.store
func.func @kernel(%out: memref<?xf32, strided<[?]>>, %x: f32)
    attributes {mla_tile.threads = 512 : i64} {
  %power = math.exp2 %x : f32
  %log = math.log2 %power : f32
  %ratio = arith.divf %log, %x : f32
  %c0 = arith.constant 0 : index
  memref.store %ratio, %out[%c0] : memref<?xf32, strided<[?]>>
  return
}
