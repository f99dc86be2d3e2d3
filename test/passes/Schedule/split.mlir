// RUN: mla-opt --mla-split --split-input-file --verify-diagnostics %s | FileCheck %s

!acc = tensor<16x192xf32>
!keys = tensor<16x256xf16>

// 192 columns of values split as 128 + 64. The keys have 64 more, for the last part.
// CHECK-LABEL: @attention
// CHECK:       stage "zero.left" -> tensor<16x128xf32>
// CHECK:       stage "zero.right" -> tensor<16x64xf32>
// CHECK:       %[[OUT:.*]]:2 = scf.for {{.*}} iter_args(%[[LEFT:.*]] = %zero.left, %[[RIGHT:.*]] = %zero.right)
// CHECK:         stage "gather.left" -> tensor<16x128xf16>
// CHECK:         stage "gather.right" -> tensor<16x128xf16>
// CHECK:           %[[START:.*]] = arith.constant 128 : index
// CHECK:           mla_tile.gather %{{.*}}[%c0, %[[START]]]
// The sum over the columns is a chain.
// CHECK:         contract %gather.left, %gather.left transposed :
// CHECK:         contract %gather.right, %gather.right transposed into %score.left :
// CHECK:         stage "round" ->
// CHECK-NEXT:      tiles(%score.right :
// CHECK:         mla.accumulate %[[LEFT]], %round, %gather.left
// CHECK:         mla.accumulate %[[RIGHT]], %round, %gather.right
// CHECK:         scf.yield %accumulate.left, %accumulate.right
// CHECK:       stage "output.left"
// CHECK:         scatter %[[OUT]]#0
// CHECK:       stage "output.right"
// CHECK:         scatter %[[OUT]]#1 to %{{.*}}[%c0, %c128]
mla_tile.kernel @attention(%cache: memref<?x256xf16>, %out: memref<?x192xf32>,
                           %rows: tensor<16xi32>, %trips: index)
    attributes {schedule = #mla_tile.schedule<heads = 16, tokens = 16, split = [left, right]>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = mla_tile.stage "zero" -> !acc {
    %tile = mla_tile.map -> !acc {
    ^bb0(%i: i32, %j: i32):
      %element = arith.constant 0.0 : f32
      mla_tile.yield %element : f32
    }
    mla_tile.yield %tile : !acc
  }
  %result = scf.for %trip = %c0 to %trips step %c1 iter_args(%acc = %zero) -> !acc {
    %keys = mla_tile.stage "gather" -> !keys {
      %tile = mla_tile.gather %cache[%c0, %c0] rows %rows along 0
          : memref<?x256xf16>, tensor<16xi32> -> !keys
      mla_tile.yield %tile : !keys
    }
    %scores = mla_tile.stage "score" -> tensor<16x16xf32> {
      %tile = mla_tile.contract %keys, %keys transposed : !keys, !keys -> tensor<16x16xf32>
      mla_tile.yield %tile : tensor<16x16xf32>
    }
    %weights = mla_tile.stage "round" -> tensor<16x16xf16> {
      %tile = mla_tile.map tiles(%scores : tensor<16x16xf32>) -> tensor<16x16xf16> {
      ^bb0(%i: i32, %j: i32, %score: f32):
        %rounded = arith.truncf %score : f32 to f16
        mla_tile.yield %rounded : f16
      }
      mla_tile.yield %tile : tensor<16x16xf16>
    }
    %next = mla_tile.stage "accumulate" -> !acc {
      %tile = mla.accumulate %acc, %weights, %keys : !acc, tensor<16x16xf16>, !keys
      mla_tile.yield %tile : !acc
    }
    scf.yield %next : !acc
  }
  mla_tile.stage "output" {
    mla_tile.scatter %result to %out[%c0, %c0] rows %rows along 0
        : !acc, memref<?x192xf32>, tensor<16xi32>
  }
}

// -----

#fp8 = #mla.format<planes = [192], segments = [<width = 192, type = f8E4M3FN, offset = 0>]>
!tile = tensor<16x192xf16>
!acc = tensor<16x192xf32>

// Each part fetches and decodes its own columns, which its type names.
// CHECK-LABEL: @packed
// CHECK:       stage "gather.left"
// CHECK:         %[[LEFT:.*]] = mla_tile.fetch {{.*}} -> <tensor<16x128xf16>, #{{.*}} from 0>
// CHECK-NEXT:    mla_tile.decode %[[LEFT]]
// CHECK:       stage "gather.right"
// CHECK:         %[[RIGHT:.*]] = mla_tile.fetch %{{.*}}[%c0, %c0] {{.*}} -> <tensor<16x64xf16>, #{{.*}} from 128>
// CHECK-NEXT:    mla_tile.decode %[[RIGHT]]
mla_tile.kernel @packed(%cache: memref<?x192xi8>, %in: memref<?x192xf32>, %out: memref<?x192xf32>,
                        %rows: tensor<16xi32>, %weights: tensor<16x16xf16>)
    attributes {schedule = #mla_tile.schedule<heads = 16, tokens = 16, split = [left, right]>} {
  %c0 = arith.constant 0 : index
  %keys = mla_tile.stage "gather" -> !tile {
    %packed = mla_tile.fetch %cache[%c0, %c0] rows %rows along 0
        : memref<?x192xi8>, tensor<16xi32> -> <!tile, #fp8 from 0>
    %tile = mla_tile.decode %packed : <!tile, #fp8 from 0>
    mla_tile.yield %tile : !tile
  }
  %old = mla_tile.gather %in[%c0, %c0] rows %rows along 0 : memref<?x192xf32>, tensor<16xi32> -> !acc
  %sum = mla.accumulate %old, %weights, %keys : !acc, tensor<16x16xf16>, !tile
  mla_tile.scatter %sum to %out[%c0, %c0] rows %rows along 0 : !acc, memref<?x192xf32>, tensor<16xi32>
}

// -----

#schedule = #mla_tile.schedule<heads = 16, tokens = 16, split = [left, right]>
// expected-error @below {{cannot split 64 columns into 2 parts of at least 64}}
mla_tile.kernel @narrow(%tile: tensor<64x64xf32>) attributes {schedule = #schedule} {
  %sum = mla.accumulate %tile, %tile, %tile
      : tensor<64x64xf32>, tensor<64x64xf32>, tensor<64x64xf32>
}

// -----

#schedule = #mla_tile.schedule<heads = 16, tokens = 16, split = [left, right]>
// expected-error @below {{the schedule splits, but nothing is multiplied}}
mla_tile.kernel @no_output() attributes {schedule = #schedule} {
  mla_tile.yield
}

// -----

#schedule = #mla_tile.schedule<heads = 16, tokens = 16, split = [left, right]>
!tile = tensor<16x128xf32>
// Each part counts its columns from its own first.
// CHECK-LABEL: @by_column
// CHECK:         ^bb0(%{{.*}}: i32, %[[COLUMN:.*]]: i32):
// CHECK-NEXT:      arith.sitofp %[[COLUMN]]
// CHECK:         ^bb0(%{{.*}}: i32, %[[COLUMN:.*]]: i32):
// CHECK:           %[[MOVED:.*]] = arith.addi %[[COLUMN]], %c64
// CHECK-NEXT:      arith.sitofp %[[MOVED]]
mla_tile.kernel @by_column(%weights: tensor<16x16xf32>, %out: memref<?x128xf32>, %rows: tensor<16xi32>,
                           %origin: index) attributes {schedule = #schedule} {
  %ramp = mla_tile.map -> !tile {
  ^bb0(%i: i32, %j: i32):
    %element = arith.sitofp %j : i32 to f32
    mla_tile.yield %element : f32
  }
  %sum = mla.accumulate %ramp, %weights, %ramp : !tile, tensor<16x16xf32>, !tile
  mla_tile.scatter %sum to %out[%origin, %origin] rows %rows along 0 : !tile, memref<?x128xf32>, tensor<16xi32>
}

// -----

#schedule = #mla_tile.schedule<heads = 16, tokens = 16, split = [left, right]>
!tile = tensor<16x128xf32>
mla_tile.kernel @column_vector(%weights: tensor<16x16xf32>, %biases: tensor<128xf32>)
    attributes {schedule = #schedule} {
  // expected-error @below {{cannot be split: it depends on the column}}
  %spread = mla_tile.map columns(%biases : tensor<128xf32>) -> !tile {
  ^bb0(%i: i32, %j: i32, %bias: f32):
    mla_tile.yield %bias : f32
  }
  %sum = mla.accumulate %spread, %weights, %spread : !tile, tensor<16x16xf32>, !tile
}

// -----

// A kernel with no schedule stays whole.
// CHECK-LABEL: @unscheduled
// CHECK-NEXT:    mla.accumulate {{.*}} : tensor<128x128xf32>,
!tile = tensor<128x128xf32>
mla_tile.kernel @unscheduled(%tile: !tile, %slot: !mla_tile.shared<128x128xf32>) {
  %sum = mla.accumulate %tile, %tile, %tile : !tile, !tile, !tile
  mla_tile.write %sum to %slot : !tile, <128x128xf32>
}

// -----

// With nothing to accumulate, the product's rows are split.
// CHECK-LABEL: @rows
// CHECK:         ^bb0(%[[ROW:.*]]: i32, %{{.*}}: i32):
// CHECK-NEXT:      arith.sitofp %[[ROW]]
// CHECK:         ^bb0(%[[ROW:.*]]: i32, %{{.*}}: i32):
// CHECK:           %[[MOVED:.*]] = arith.addi %[[ROW]], %c16
// CHECK-NEXT:      arith.sitofp %[[MOVED]]
// CHECK-COUNT-2: contract {{.*}} : tensor<16x64xf16>, tensor<8x64xf16> -> tensor<16x8xf32>
// CHECK-COUNT-2: mla_tile.map tiles({{.*}} : tensor<16x8xf32>)
#schedule = #mla_tile.schedule<heads = 32, tokens = 16, split = [left, right]>
mla_tile.kernel @rows(%keys: tensor<8x64xf16>, %out: memref<f32>) attributes {schedule = #schedule} {
  %queries = mla_tile.map -> tensor<32x64xf16> {
  ^bb0(%i: i32, %j: i32):
    %element = arith.sitofp %i : i32 to f16
    mla_tile.yield %element : f16
  }
  %scores = mla_tile.contract %queries, %keys transposed
      : tensor<32x64xf16>, tensor<8x64xf16> -> tensor<32x8xf32>
  %stored = mla_tile.map tiles(%scores : tensor<32x8xf32>) -> tensor<32x8xf32> {
  ^bb0(%i: i32, %j: i32, %score: f32):
    memref.store %score, %out[] : memref<f32>
    mla_tile.yield %score : f32
  }
}

// -----

#schedule = #mla_tile.schedule<heads = 16, tokens = 16, split = [left, middle, right]>
mla_tile.kernel @uneven(%keys: tensor<8x64xf16>) attributes {schedule = #schedule} {
  // expected-error @below {{cannot be split: its 16 rows do not make 3 equal parts}}
  %queries = mla_tile.map -> tensor<16x64xf16> {
  ^bb0(%i: i32, %j: i32):
    %element = arith.sitofp %i : i32 to f16
    mla_tile.yield %element : f16
  }
  %scores = mla_tile.contract %queries, %keys transposed
      : tensor<16x64xf16>, tensor<8x64xf16> -> tensor<16x8xf32>
}
