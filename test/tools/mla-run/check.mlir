// --check passes a bundle against its own program, and fails it against another.

// DEFINE: %{shapes} = --shape q=40x8x576 --shape kv=100x1x576 --shape indices=40x1x16
// DEFINE: %{program} = %examples/deepseek_v32_prefill.mlir
// DEFINE: %{run} = mla-run prefill.mlab %{shapes}
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: mla-compile %{program} --target cpu -o prefill.mlab

// RUN: %{run} --check=%{program} --time | FileCheck %s
// CHECK:      time: {{[0-9.]+}} ms, the median of {{[0-9]+}} launches; {{[0-9.e-]+}} TFLOP/s
// CHECK-NEXT: out: right on 32 rows: relative L2 error {{[12]\...}}e-03 (limit 5e-03) in row
// CHECK-NEXT: lse: right on 32 rows: relative error {{.*}} (limit 3e-05) at [
// CHECK-NEXT: check passed

// RUN: %{run} --check=%{program} --check-rows all | FileCheck %s --check-prefix=ALL
// ALL: out: right on 40 rows

// RUN: sed 's/scale(%%scale)/& base2/' %{program} > base2.mlir
// RUN: not %{run} --check=base2.mlir 2>&1 | FileCheck %s --check-prefix=LSE
// LSE: out: right
// LSE: lse: WRONG on 32 rows: relative error 3.07e-01 (limit 3e-05) at [{{.*}}]: found {{.*}}, expected
// LSE: error: check failed for lse

// RUN: sed 's/scale(%%scale)/& causal/' %{program} > causal.mlir
// RUN: not %{run} --check=causal.mlir 2>&1 | FileCheck %s --check-prefix=BOTH
// BOTH: out: WRONG
// BOTH: error: check failed for out, lse

// A bundle alone says neither how its arguments are used nor how much work it does.
// RUN: %{run} --range indices=0:100 --set scale=0.04 --time | FileCheck %s --check-prefix=ALONE
// ALONE: launches{{$}}
// RUN: not %{run} 2> errors
// ERROR: error: cannot tell which values suit 'indices'; use --range indices=LOW:HIGH, or give the source program with --check=FILE
// RUN: not %{run} --range indices=0:100 2>> errors
// ERROR: error: 'scale' has no value; use --set scale=VALUE
// RUN: not %{run} --check 2>> errors
// ERROR: error: a bundle does not hold its program; use --check=FILE
// RUN: not %{run} --check=prefill.mlab 2>> errors
// ERROR: error: --check=prefill.mlab: expected a program, not a bundle
// RUN: sed 's/@prefill/@other/' %{program} > renamed.mlir
// RUN: not %{run} --check=renamed.mlir 2>> errors
// ERROR: error: 'renamed.mlir' defines no function 'prefill'
// RUN: sed 's/bf16/f16/g' %{program} > half.mlir
// RUN: not %{run} --check=half.mlir 2>> errors
// ERROR: error: 'prefill' has another signature in 'half.mlir' than in 'prefill.mlab'
// RUN: FileCheck %s --check-prefix=ERROR < errors
