// MLIR's own mlir-opt, with the plugin, does what mla-opt does, but for naming arguments.

// REQUIRES: plugin
// DEFINE: %{opt} = mlir-opt --load-dialect-plugin=%plugin --load-pass-plugin=%plugin
// DEFINE: %{lower} = %t.named.mlir --pass-pipeline='builtin.module(mla-lower{target=sm_90a})'
// RUN: mla-opt %examples/deepseek_v32_prefill.mlir -o %t.named.mlir
// RUN: %{opt} %{lower} -o %t.plugin.mlir
// RUN: mla-opt %{lower} -o %t.own.mlir
// RUN: diff %t.plugin.mlir %t.own.mlir
// RUN: not mlir-opt %s 2>&1 | FileCheck %s --check-prefix=WITHOUT
// WITHOUT: error: Dialect `mla' not found

// Its passes bufferize calls, free their results, and lower them.

// RUN: %{opt} %s -o %t.buffers.mlir --pass-pipeline='builtin.module(mla-outline{keep=callers}, \
// RUN:   one-shot-bufferize{bufferize-function-boundaries}, buffer-deallocation-pipeline)'
// RUN: FileCheck %s --check-prefix=BUFFERS < %t.buffers.mlir
// RUN: %{opt} %t.buffers.mlir --convert-to-llvm --reconcile-unrealized-casts \
// RUN:   | mlir-translate --mlir-to-llvmir | FileCheck %s --check-prefix=LLVM

// BUFFERS-NOT: memref.copy
// BUFFERS: %[[ROWS:.*]] = mla_rt.call "copy"(%arg0, %arg2) : (memref<?x1x64xf16, strided<[?, ?, ?], offset: ?>>, {{.*}}) -> memref<?x1x64xf16>
// BUFFERS-NEXT: mla_rt.call "copy_0"(%[[ROWS]], %arg2) writes(%arg1 :
// BUFFERS-NEXT: memref.dealloc %[[ROWS]]

// LLVM-DAG: @mlac_call_context = external global i8
// LLVM-DAG: @mlac_program_copy = private constant [5 x i8] c"copy\00"
// LLVM: call void @mlac_call_program(ptr @mlac_call_context, ptr @mlac_program_copy, ptr %{{.*}}, i64 2, ptr %{{.*}}, i64 1)
// LLVM: call void @mlac_call_program(ptr @mlac_call_context, ptr @mlac_program_copy_0, ptr %{{.*}}, i64 3, ptr %{{.*}}, i64 0)
// LLVM: call void @free

// RUN: not %{opt} %s --pass-pipeline='builtin.module(mla-outline{keep=callers}, convert-to-llvm)' 2>&1 \
// RUN:   | FileCheck %s --check-prefix=TENSORS
// TENSORS: error: failed to legalize operation 'mla_rt.call'

!rows = tensor<?x1x64xf16>
func.func @copy(%from: !rows, %to: memref<?x1x64xf16>, %slots: tensor<?xi32>) {
  %rows = mla.load_kv %from[%slots] : !rows, tensor<?xi32> -> !rows
  mla.store_kv %rows to %to[%slots] : !rows, memref<?x1x64xf16>, tensor<?xi32>
  return
}
