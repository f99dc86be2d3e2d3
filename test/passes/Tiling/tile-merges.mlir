// DEFINE: %{tiles} = mla-opt %s --mla-lower='target=sm_90a schedule=pipelined to=tiles'
// RUN: %{tiles} | FileCheck %s --check-prefix=BEFORE
// RUN: %{tiles} | mla-opt --mla-tile-merges | FileCheck %s --implicit-check-not=merge_splits
// RUN: mla-opt %s --mla-lower='target=cpu to=tiles' | mla-opt --mla-tile-merges | grep combine | count 1

// The op keeps the reduction, and takes only the tensors that that reads.
// BEFORE:      mla_tile.merge_splits inputs(%arg0, %arg1, %arg2 :
// BEFORE:        %[[RESULTS:.*]]:2 = mla.online_reduce
// BEFORE:        mla_tile.yield %[[RESULTS]]#0 :

// CHECK:      mla_tile.launch @attend_kernels::@mlac_attend_0
// CHECK:      mla_tile.launch @attend_kernels::@mlac_attend_1
// CHECK:      mla_tile.launch @attend_kernels::@mlac_attend_2
// CHECK:      mla_tile.kernel @mlac_attend_1{{.*}}"combine (few rows)"
// CHECK:        scf.for {{.*}} -> (tensor<4x64xf32>, tensor<4xf32>, tensor<4xf32>)
// CHECK:        mla_tile.batch = 16
// CHECK:        mla_tile.scatter
// CHECK:      mla_tile.kernel @mlac_attend_2{{.*}}"combine"
// CHECK:        scf.for {{.*}} -> (tensor<16x128xf32>, tensor<16xf32>, tensor<16xf32>)

// RUN: %{tiles} | sed 's/?x2xf32/?x3xf32/g' | not mla-opt --mla-tile-merges 2> %t
// ERROR: error: 'mla_tile.merge_splits' op expects 'states' to match its reduction's state
// RUN: %{tiles} | sed '/mla_tile.launch/d' | not mla-opt --mla-tile-merges 2>> %t
// ERROR: error: 'mla_tile.merge_splits' op expects a launch that splits rows
// RUN: FileCheck %s --check-prefix=ERROR < %t
func.func @attend(%q: tensor<?x?x128xbf16>, %kv: tensor<?x1x128xbf16>, %scale: f32, %unused: tensor<4xf32>)
    -> tensor<?x?x128xbf16> {
  %view = mla.gather_kv %kv : tensor<?x1x128xbf16> -> !mla.kv<128xbf16>
  %out, %lse = mla.attention %q, %view scale(%scale)
      : tensor<?x?x128xbf16>, !mla.kv<128xbf16> -> tensor<?x?x128xbf16>, tensor<?x?xf32>
  return %out : tensor<?x?x128xbf16>
}
