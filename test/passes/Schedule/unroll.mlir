// RUN: mla-opt --mla-unroll --split-input-file --verify-diagnostics %s | FileCheck %s

#schedule = #mla_tile.schedule<heads = 16, tokens = 32, unroll = [even, odd]>

// A trip covers twice the tokens, and there is no remainder loop. Copy c works on
// the old trip 2 * trip + c, and takes what the copy before it would have carried.
// CHECK-LABEL: @two_copies
// CHECK:       %[[TRIPS:.*]] = mla_tile.count_tiles %{{.*}} by 64
// CHECK-NEXT:  scf.for %[[TRIP:.*]] = %{{.*}} to %[[TRIPS]] {{.*}} iter_args(%[[SUM:.*]] = %
// CHECK-NEXT:    stage "add.even"
// CHECK:           %[[EVEN:.*]] = arith.muli %[[TRIP]], %c2
// CHECK:           tiles(%[[SUM]] :
// CHECK:             arith.addi %{{.*}}, %[[EVEN]]
// CHECK:         stage "add.odd"
// CHECK:           %[[TWICE:.*]] = arith.muli %[[TRIP]], %c2
// CHECK:           %[[ODD:.*]] = arith.addi %[[TWICE]], %c1
// CHECK:           tiles(%add.even :
// CHECK:             arith.addi %{{.*}}, %[[ODD]]
// CHECK:         scf.yield %add.odd
// CHECK-NOT:   scf.for
mla_tile.kernel @two_copies(%length: i32, %initial: tensor<16xi32>)
    attributes {schedule = #schedule} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %trips = mla_tile.count_tiles %length by 32
  scf.for %trip = %c0 to %trips step %c1 iter_args(%sum = %initial) -> tensor<16xi32> : i32 {
    %next = mla_tile.stage "add" -> tensor<16xi32> {
      %tile = mla_tile.map tiles(%sum : tensor<16xi32>) -> tensor<16xi32> {
      ^bb0(%i: i32, %old: i32):
        %new = arith.addi %old, %trip : i32
        mla_tile.yield %new : i32
      }
      mla_tile.yield %tile : tensor<16xi32>
    }
    scf.yield %next : tensor<16xi32>
  }
}

// -----

#schedule = #mla_tile.schedule<heads = 16, tokens = 32, unroll = [even, odd]>
mla_tile.kernel @late_start(%length: i32) attributes {schedule = #schedule} {
  %c1 = arith.constant 1 : i32
  %trips = mla_tile.count_tiles %length by 32
  // expected-error @below {{a token loop must count from 0 in steps of 1}}
  scf.for %trip = %c1 to %trips step %c1 : i32 {}
}

// -----

#schedule = #mla_tile.schedule<heads = 16, tokens = 32, unroll = [even, odd]>
mla_tile.kernel @loose_op(%length: i32) attributes {schedule = #schedule} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %trips = mla_tile.count_tiles %length by 32
  scf.for %trip = %c0 to %trips step %c1 : i32 {
    // expected-error @below {{is in a token loop, but not in a stage}}
    %next = arith.addi %trip, %c1 : i32
  }
}
