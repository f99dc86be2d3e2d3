// Which function runs, for which target, and where.

// DEFINE: %{shapes} = --shape q=1x64x576 --shape kv=100x1x576 --shape indices=1x1x64
// DEFINE: %{program} = %examples/deepseek_v32_prefill.mlir
// DEFINE: %{run} = env -u MLAC_TARGET CUDA_VISIBLE_DEVICES=-1 mla-run %{shapes}
// RUN: rm -rf %t && mkdir %t && cd %t

// RUN: %{run} %{program} | FileCheck %s --check-prefix=HOST
// RUN: env MLAC_TARGET=sm_90a mla-run %{shapes} - --target cpu < %{program} | FileCheck %s --check-prefix=HOST
// HOST: prefill for cpu, on the host

// RUN: %{run} %{program} --target sm_90a --time --check | FileCheck %s --check-prefix=SIMULATED
// RUN: mla-compile %{program} --target cpu --target sm_90a --simulate -o both.mlab
// RUN: env MLAC_TARGET=sm_90a mla-run %{shapes} both.mlab --simulate --time --check=%{program} | FileCheck %s --check-prefix=SIMULATED
// RUN: %{run} both.mlab --check=%{program} | FileCheck %s --check-prefix=HOST
// SIMULATED: prefill for sm_90a, in the simulator
// SIMULATED: time: not measured in the simulator
// SIMULATED: check passed

// RUN: cp %{program} two.mlir && sed 's/@prefill/@second/' %{program} >> two.mlir
// RUN: %{run} two.mlir --function second | FileCheck %s --check-prefix=SECOND
// SECOND: second for cpu

// RUN: not %{run} two.mlir 2> errors
// ERROR: error: choose one of prefill, second with --function
// RUN: not %{run} both.mlab --function third 2>> errors
// ERROR: error: there is no function 'third', only prefill
// RUN: not %{run} %s 2>> errors
// ERROR: error: {{.*}}no function
// RUN: not %{run} missing.mlir 2>> errors
// ERROR: error: {{.*}}missing.mlir{{.*}} No such file or directory
// RUN: sed 's/%%kv\[/%%nothing[/' %{program} > broken.mlir
// RUN: not %{run} broken.mlir 2>> errors
// ERROR: broken.mlir:{{[0-9]+:[0-9]+}}: error: use of undeclared SSA value
// ERROR: error: 'broken.mlir' is not a valid program
// RUN: head -c 100 both.mlab > short.mlab
// RUN: not %{run} short.mlab 2>> errors
// ERROR: error: {{.*short.mlab.*(truncated|corrupt)}}
// RUN: not %{run} %{program} --target sm_12 2>> errors
// ERROR: error: {{.*}}'sm_12'
// RUN: not %{run} %{program} --schedule zigzag 2>> errors
// ERROR: error: {{.*}}'zigzag'
// RUN: not %{run} %{program} --presets absent.mlir 2>> errors
// ERROR: error: {{.*}}absent.mlir
// RUN: not %{run} %{program} --simulate 2>> errors
// ERROR: error: --simulate needs a GPU's --target
// RUN: not %{run} both.mlab --schedule seesaw 2>> errors
// ERROR: error: --schedule and --presets need a .mlir file
// RUN: FileCheck %s --check-prefix=ERROR < errors
