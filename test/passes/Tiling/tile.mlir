// RUN: mla-opt --mla-decompose --mla-tile --mlir-print-local-scope %s -o %t
// RUN: FileCheck %s < %t
// RUN: mla-opt --mla-distribute-work %t | FileCheck %s --check-prefix=GRID

#few = #mla_tile.variant<"few", max_heads = 8, #mla_tile.schedule<heads = 8, tokens = 32>>
#many = #mla_tile.variant<"many", #mla_tile.schedule<heads = 64, tokens = 16, resident = 2>>

module attributes {mla_tile.target = "cpu"} {

// The plan checks the call, declares the result, and has a launch for each
// variant. The one that is not chosen gets no blocks.
// CHECK-LABEL: func.func @any_heads(
// CHECK-SAME:    memref<?x?x128xf16, strided<[?, ?, 1]>> {mla.name = "q", mla_tile.alignment = 16
// CHECK-SAME:    memref<?x1x?xi32, strided<[?, ?, ?]>> {mla.name = "indices"}
// CHECK-SAME:    -> (memref<?x?x64xf16, strided<[?, ?, 1]>> {mla.name = "out"})
// CHECK:         mla_tile.require {{.*}} "'indices' has {0} queries, but 'q' has {1}"
// CHECK:         %[[OUT:.*]] = mla_tile.output
// CHECK:         %[[WORK:[^,]*]], %[[ALL:[^,]*]], {{.*}} = mla_tile.plan_work {{.*}} under <heads = 8,
// CHECK:         %[[MORE_WORK:[^,]*]], %[[MORE:[^,]*]], {{.*}} = mla_tile.plan_work {{.*}} under <heads = 64,
// CHECK:         %[[FEW:.*]] = arith.select %{{.*}}, %[[ALL]], %c0
// CHECK-NEXT:    %[[BLOCKS:.*]] = arith.index_cast %[[FEW]]
// CHECK:         mla_tile.launch @any_heads_kernels::@mlac_any_heads_0 blocks(%[[BLOCKS]]) ({{.*}}, %[[OUT]], %[[WORK]],
// CHECK:         %[[MANY:.*]] = arith.select %{{.*}}, %[[MORE]], %c0
// CHECK-NEXT:    %[[BLOCKS:.*]] = arith.index_cast %[[MANY]]
// CHECK:         mla_tile.launch @any_heads_kernels::@mlac_any_heads_1 blocks(%[[BLOCKS]]) ({{.*}}, %[[MORE_WORK]],
// CHECK:         return %[[OUT]]

// CHECK-LABEL: mla_tile.kernel @mlac_any_heads_0
// CHECK-SAME:    mla_tile.preset = "few (to 8 heads)"
// CHECK:         mla_tile.for_each_item
// CHECK:           mla_tile.stage "query" -> tensor<8x128xf16>
// CHECK:           %[[TRIPS:.*]] = mla_tile.count_tiles %{{.*}} by 32
// CHECK:           scf.for {{.*}} to %[[TRIPS]] {{.*}} -> (tensor<8x64xf32>, tensor<8xf32>, tensor<8xf32>)
// CHECK:             mla_tile.stage "index" -> tensor<32xi32>
// CHECK:             mla_tile.stage "locate" -> tensor<32xi32>
// CHECK:             mla_tile.stage "gather" -> tensor<32x128xf16>
// CHECK:               rows %locate along 0
// CHECK:             mla_tile.stage "score"
// CHECK-NEXT:          mla_tile.contract %query, %gather transposed
// CHECK:             mla_tile.stage "mask.keys"
// CHECK-NEXT:          mla_tile.map tiles(%locate :
// CHECK:             mla_tile.stage "mask.scores"
// CHECK-NEXT:          %[[FINITE:.*]] = mla_tile.map tiles(%score :
// CHECK:                 math.fma
// CHECK:               %[[SCALED:.*]] = mla_tile.map tiles(%[[FINITE]] :
// CHECK:               mla_tile.map tiles(%[[SCALED]] : {{.*}}) columns(%mask.keys : {{.*}} {unless_in_range}
// CHECK:             mla_tile.stage "softmax"
// CHECK-NEXT:          mla.online_softmax %mask
// CHECK:             mla_tile.stage "round" -> tensor<8x32xf16>
// CHECK:             mla_tile.stage "accumulate"
// CHECK-NEXT:          mla.accumulate %{{.*}} scale(%softmax#1 : tensor<8xf32>), %round, %gather
// CHECK:           mla_tile.stage "normalize"
// CHECK:           mla_tile.stage "output"
// CHECK:             mla_tile.scatter
// Nobody asks for `lse`.
// CHECK:           mla_tile.stage "statistics" {
// CHECK-NEXT:      }
// CHECK-LABEL: mla_tile.kernel @mlac_any_heads_1
// CHECK:           mla_tile.stage "score" -> tensor<64x16xf32>

// Only the variant with `resident` limits its blocks by the chip's size.
// GRID-LABEL: func.func @any_heads(
// GRID:         mla_tile.processors
// GRID:         %[[RESIDENT:.*]] = arith.minsi
// GRID:         %[[TEAMS:.*]] = arith.muli %[[RESIDENT]],
// GRID:         %[[MANY:.*]] = arith.select %{{.*}}, %[[TEAMS]], %c0
// GRID-NEXT:    %[[BLOCKS:.*]] = arith.index_cast %[[MANY]]
// GRID:         mla_tile.launch @any_heads_kernels::@mlac_any_heads_1 blocks(%[[BLOCKS]])
func.func @any_heads(%q: tensor<?x?x128xf16> {mla.name = "q"}, %kv: tensor<?x1x128xf16>,
                     %indices: tensor<?x1x?xi32> {mla.name = "indices"}, %scale: f32)
    -> tensor<?x?x64xf16> {
  %view = mla.gather_kv %kv[%indices] : tensor<?x1x128xf16>, tensor<?x1x?xi32> -> !mla.kv<128xf16>
  %out, %lse = mla.attention %q, %view scale(%scale) schedule([#few, #many])
      : tensor<?x?x128xf16>, !mla.kv<128xf16> -> tensor<?x?x64xf16>, tensor<?x?xf32>
  return %out : tensor<?x?x64xf16>
}

// A static head count leaves one variant. What counts is the heads to a KV head.
// The score region lands in the mask, where a read is a checked load. A tile
// with no hidden key still skips the mask itself.
// CHECK-LABEL: module @grouped_kernels
// CHECK-NEXT:    mla_tile.kernel {{.*}}mla_tile.preset = "few (to 8 heads)"
// CHECK:           mla_tile.stage "mask.scores"
// CHECK:             %[[BIAS:.*]] = mla_tile.load %{{.*}} : memref<?xf32
// CHECK-NEXT:        arith.addf %{{.*}}, %[[BIAS]]
// CHECK:             mla_tile.map {{.*}} columns(%mask.keys : {{.*}} {unless_in_range}
// CHECK:           mla_tile.stage "softmax"
// CHECK-NOT:     mla_tile.kernel
func.func @grouped(%q: tensor<?x16x64xf16>, %kv: tensor<?x2x64xf16>, %indices: tensor<?x2x?xi32>,
                   %scale: f32, %biases: tensor<?xf32>) -> tensor<?x16x64xf16> {
  %view = mla.gather_kv %kv[%indices] : tensor<?x2x64xf16>, tensor<?x2x?xi32> -> !mla.kv<64xf16>
  %out, %lse = mla.attention %q, %view scale(%scale) schedule([#few, #many])
      : tensor<?x16x64xf16>, !mla.kv<64xf16> -> tensor<?x16x64xf16>, tensor<?x16xf32> score {
  ^bb0(%s: f32, %request: index, %head: index, %query: index, %key: index):
    %bias = tensor.extract %biases[%key] : tensor<?xf32>
    %biased = arith.addf %s, %bias : f32
    mla.yield %biased : f32
  }
  return %out : tensor<?x16x64xf16>
}

}
