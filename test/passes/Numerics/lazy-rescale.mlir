// RUN: mla-opt --mla-lazy-rescale %s | FileCheck %s

// Without `slack`, nothing changes.
// RUN: sed 's/, slack = 3>/>/' %s > %t
// RUN: mla-opt --mla-lazy-rescale %t | FileCheck %s --check-prefix=EAGER --implicit-check-not='{{slack|unless_one}}'
// EAGER: mla.online_softmax %{{[^ ]*}}, %{{[^ ]*}}, %{{[^ ]*}} :
// EAGER-NEXT: mla.accumulate %{{[^ ]*}} scale(%alpha : tensor<16xf32>), %weights, %arg1 :

// Only a product with one number moves into the softmax.
// RUN: sed 's/arith.mulf %x/arith.addf %x/' %s | mla-opt --mla-lazy-rescale | FileCheck %s --check-prefix=BIAS
// BIAS: arith.addf
// BIAS: mla.online_softmax %{{[^ ]*}}, %{{[^ ]*}}, %{{[^ ]*}} {slack = 3 : i32}

!row = tensor<16xf32>
!scores = tensor<16x32xf32>
!values = tensor<32x64xf32>
!acc = tensor<16x64xf32>

// A positive scale goes to the softmax. Any other stays, in a map that a factor of 1 skips.
// CHECK-LABEL: @scaled
// CHECK-SAME:    %[[SCALE:[^:]*]]: f32
// CHECK:       %[[ONE:.*]] = arith.constant 1.000000e+00
// CHECK:       %[[POSITIVE:.*]] = arith.cmpf olt, %{{.*}}, %[[SCALE]]
// CHECK-NEXT:  %[[EARLY:.*]] = arith.select %[[POSITIVE]], %[[ONE]], %[[SCALE]]
// CHECK-NEXT:  %[[LATE:.*]] = arith.select %[[POSITIVE]], %[[SCALE]], %[[ONE]]
// CHECK-NEXT:  scf.for
// CHECK-NEXT:    %[[FACTORS:.*]] = mla_tile.map -> tensor<16xf32>
// CHECK:           mla_tile.yield %[[EARLY]]
// CHECK:         mla_tile.map tiles(%arg0 : {{.*}}) rows(%[[FACTORS]] : {{.*}} {unless_one}
// CHECK:         mla.online_softmax {{.*}} scale(%[[LATE]]) {slack = 3 : i32}
// CHECK-NEXT:    mla.accumulate {{.*}}lazy
mla_tile.kernel @scaled(%scores: !scores, %values: !values, %keys: tensor<32xi32>, %zeros: !acc,
                        %start: !row, %scale: f32, %n: index)
    attributes {schedule = #mla_tile.schedule<heads = 16, tokens = 32, slack = 3>} {
  %state:3 = scf.for %trip = %n to %n step %n iter_args(%acc = %zeros, %max = %start, %sum = %start)
      -> (!acc, !row, !row) {
    %scaled = mla_tile.map tiles(%scores : !scores) -> !scores {
    ^bb0(%i: i32, %j: i32, %x: f32):
      %y = arith.mulf %x, %scale : f32
      mla_tile.yield %y : f32
    }
    %masked = mla_tile.map tiles(%scaled : !scores) columns(%keys : tensor<32xi32>) -> !scores
        attributes {unless_in_range} {
    ^bb0(%i: i32, %j: i32, %x: f32, %key: i32):
      %zero = arith.constant 0 : i32
      %hidden = arith.constant 0xFF800000 : f32
      %is_seen = arith.cmpi sge, %key, %zero : i32
      %y = arith.select %is_seen, %x, %hidden : f32
      mla_tile.yield %y : f32
    }
    %weights, %alpha, %new_max, %new_sum = mla.online_softmax %masked, %max, %sum : !scores, !row
    %next = mla.accumulate %acc scale(%alpha : !row), %weights, %values : !acc, !scores, !values
    scf.yield %next, %new_max, %new_sum : !acc, !row, !row
  }
}
