// Arithmetic before and after attention, and ops that read each other's results. With 3
// queries the rows are split, so the merge runs the epilogue; with 150 they are not.

// DEFINE: %{run} = mla-run %s --check --check-rows=all --shape=k=300x1x?
// RUN: %sweep T=cpu,sm_90a,gfx942 F=scaled_query,gated,normed,twice,to_fp8,masked Q=3,150 -- \
// RUN:   %{run} --target={T} --function={F} --shape=q={Q}x?x?
// RUN: %sweep T=cpu,sm_90a,gfx942 -- %{run} --target={T} --function=append --shape=q=20x?x? \
// RUN:   --shape=rows=20x1x?
// RUN: %sweep T=cpu,sm_90a,gfx942 -- %{run} --target={T} --function=two_branches --shape=q=20x?x? \
// RUN:   --shape=gates=20x?

// RUN: mla-run %s --check --target=sm_90a --function=wide_halves --shape=q=2x32x? --shape=k=100x1x? \
// RUN:   --shape=table=9x?

// An operand that is not read must still have the others' sizes.
// RUN: not mla-run %s --target=cpu --function=unread --shape=k=30x1x? --shape=q=20x?x? \
// RUN:   --shape=like=19x?x? 2>&1 | FileCheck %s --check-prefix=SIZES
// SIZES: 'linalg.mul' maps axes of sizes 20 and 19 together

// What can fuse adds no launch. A norm of the output needs whole rows, so has a kernel.
// RUN: mla-compile %s --target=cpu --report -o %t.mlab | FileCheck %s
// CHECK:      scaled_query cpu sequential
// CHECK-NEXT: scaled_query cpu combine
// CHECK-NEXT: gated cpu sequential
// CHECK-NEXT: gated cpu combine
// CHECK-NEXT: normed cpu sequential
// CHECK-NEXT: normed cpu combine
// CHECK-NEXT: normed cpu rows

!q = tensor<?x16x128xbf16>
!k = tensor<?x1x128xbf16>
!heads = tensor<?x16xf32>
!view = !mla.kv<128xbf16>
#rows = affine_map<(t, h, d) -> (t, h, d)>
#heads = affine_map<(t, h, d) -> (t, h)>

func.func @scaled_query(%q: !q, %k: !k, %scale: f32, %factors: !q) -> !q {
  %scaled = arith.mulf %q, %factors : !q
  %view = mla.gather_kv %k : !k -> !view
  %out, %lse = mla.attention %scaled, %view scale(%scale) causal : !q, !view -> !q, !heads
  return %out : !q
}

func.func @gated(%q: !q, %k: !k, %scale: f32, %gate: !q) -> !q {
  %view = mla.gather_kv %k : !k -> !view
  %out, %lse = mla.attention %q, %view scale(%scale) causal : !q, !view -> !q, !heads
  %gated = arith.mulf %out, %gate : !q
  return %gated : !q
}

func.func @normed(%q: !q, %k: !k, %scale: f32) -> !q {
  %view = mla.gather_kv %k : !k -> !view
  %out, %lse = mla.attention %q, %view scale(%scale) : !q, !view -> !q, !heads
  %first = arith.constant 0 : index
  %queries = tensor.dim %q, %first : !q
  %zero = arith.constant 0.0 : f32
  %zeros = tensor.splat %zero[%queries] : !heads
  %squares = linalg.reduce ins(%out : !q) outs(%zeros : !heads) dimensions = [2] (%x: bf16, %sum: f32) {
    %wide = arith.extf %x : bf16 to f32
    %square = arith.mulf %wide, %wide : f32
    %next = arith.addf %sum, %square : f32
    linalg.yield %next : f32
  }
  %factors = math.rsqrt %squares : !heads
  %normed = linalg.generic {indexing_maps = [#rows, #heads, #rows],
                            iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%out, %factors : !q, !heads) outs(%q : !q) {
  ^bb0(%x: bf16, %factor: f32, %unused: bf16):
    %wide = arith.extf %x : bf16 to f32
    %scaled = arith.mulf %wide, %factor : f32
    %rounded = arith.truncf %scaled : f32 to bf16
    linalg.yield %rounded : bf16
  } -> !q
  return %normed : !q
}

func.func @twice(%q: !q, %k: !k, %scale: f32) -> !q {
  %view = mla.gather_kv %k : !k -> !view
  %first, %lse = mla.attention %q, %view scale(%scale) causal : !q, !view -> !q, !heads
  %second:2 = mla.attention %first, %view scale(%scale) : !q, !view -> !q, !heads
  return %second#0 : !q
}

func.func @to_fp8(%q: !q, %k: !k, %scale: f32) -> (tensor<?x16x128xf8E4M3FN>, tensor<1xf32>) {
  %view = mla.gather_kv %k : !k -> !view
  %out, %lse = mla.attention %q, %view scale(%scale) causal : !q, !view -> !q, !heads
  %codes, %scales = mla.quantize %out : !q -> tensor<?x16x128xf8E4M3FN>, tensor<1xf32>
  return %codes, %scales : tensor<?x16x128xf8E4M3FN>, tensor<1xf32>
}

func.func @append(%q: !q, %rows: !k, %k: memref<?x1x128xbf16>, %slots: tensor<?xi32>, %scale: f32) -> !q {
  mla.store_kv %rows to %k[%slots] : !k, memref<?x1x128xbf16>, tensor<?xi32>
  %written = bufferization.to_tensor %k restrict : memref<?x1x128xbf16> to !k
  %view = mla.gather_kv %written : !k -> !view
  %out, %lse = mla.attention %q, %view scale(%scale) causal : !q, !view -> !q, !heads
  return %out : !q
}

// The second attention's epilogue reads the first one's result.
func.func @two_branches(%q: !q, %k: !k, %scale: f32, %gates: tensor<?x16xbf16>) -> !q {
  %view = mla.gather_kv %k : !k -> !view
  %near:2 = mla.attention %q, %view scale(%scale) causal key_stride(16) : !q, !view -> !q, !heads
  %all:2 = mla.attention %q, %view scale(%scale) : !q, !view -> !q, !heads
  %spread = linalg.broadcast ins(%gates : tensor<?x16xbf16>) outs(%q : !q) dimensions = [2]
  %gated = linalg.mul ins(%near#0, %spread : !q, !q) outs(%q : !q) -> !q
  %sum = arith.addf %gated, %all#0 : !q
  return %sum : !q
}

func.func @masked(%q: !q, %k: !k, %scale: f32, %mask: tensor<?x16x128xi1>) -> !q {
  %view = mla.gather_kv %k : !k -> !view
  %out, %lse = mla.attention %q, %view scale(%scale) : !q, !view -> !q, !heads
  %chosen = arith.select %mask, %out, %q : tensor<?x16x128xi1>, !q
  return %chosen : !q
}

// In the epilogue, these rows would not fit in shared memory.
func.func @wide_halves(%q: tensor<?x?x576xbf16>, %k: tensor<?x1x576xbf16>, %scale: f32,
                       %table: tensor<?x64xf32>, %positions: tensor<?xi32>) -> tensor<?x?x512xf32> {
  %view = mla.gather_kv %k : tensor<?x1x576xbf16> -> !mla.kv<576xbf16>
  %out, %lse = mla.attention %q, %view scale(%scale)
      : tensor<?x?x576xbf16>, !mla.kv<576xbf16> -> tensor<?x?x512xf32>, tensor<?x?xf32>
  %back = mla.rope %out, %table[%positions] halves inverse : tensor<?x?x512xf32>, tensor<?x64xf32>, tensor<?xi32>
  return %back : tensor<?x?x512xf32>
}

func.func @unread(%q: !q, %k: !k, %scale: f32, %like: !q) -> !q {
  %view = mla.gather_kv %k : !k -> !view
  %out, %lse = mla.attention %q, %view scale(%scale) : !q, !view -> !q, !heads
  %squared = linalg.mul ins(%out, %out : !q, !q) outs(%like : !q) -> !q
  return %squared : !q
}
