// A program keeps the names of its arguments and results, whichever passes run.

// RUN: mla-opt %s --split-input-file | FileCheck %s
// RUN: mla-opt %s --split-input-file --canonicalize | FileCheck %s
// RUN: mla-opt %s --split-input-file --mla-lower='target=cpu to=tiles' | FileCheck %s

// CHECK: @read({{.*}}mla.name = "kv"{{.*}}mla.name = "given"{{.*}} -> {{.*}}mla.name = "rows"
func.func @read(%kv : tensor<?x1x64xf16>,
                %slots: tensor<?xi32> {mla.name = "given"}) -> tensor<?x1x64xf16> {
  %0 = mla.load_kv %kv[%slots] : tensor<?x1x64xf16>, tensor<?xi32> -> tensor<?x1x64xf16>
  return %0 : tensor<?x1x64xf16>
}

// -----

// CHECK: @later({{.*}}mla.name = "cache"{{.*}}mla.name = "at"
func.func @later(%cache: tensor<?x1x64xf16>, %at: tensor<?xi32>) -> tensor<?x1x64xf16> {
  %0 = mla.load_kv %cache[%at] : tensor<?x1x64xf16>, tensor<?xi32> -> tensor<?x1x64xf16>
  return %0 : tensor<?x1x64xf16>
}

// Other functions stay as they are.
// CHECK: @other(%arg0: i32) {
func.func @other(%count: i32) {
  return
}
