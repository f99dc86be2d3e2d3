// RUN: mla-opt --mla-commute --split-input-file --verify-diagnostics %s | FileCheck %s

!acc = tensor<16x64xf32>
!alpha = tensor<16xf32>
!weights = tensor<16x32xf16>
!values = tensor<32x64xf16>

//   accumulate(accumulate(O, a0, P0, V0), a1, P1, V1)
// = accumulate(accumulate(O, a0 * a1, P1, V1), 1, a1 * P0, V0)
// CHECK-LABEL: @identity
// CHECK-SAME:  (%[[O:[^:]*]]: {{[^%]*}}%[[A0:[^:]*]]: {{[^%]*}}%[[EXACT:[^:]*]]: {{[^%]*}}%[[V0:[^:]*]]:
// CHECK-SAME:  %[[A1:[^:]*]]: {{[^%]*}}%[[P1:[^:]*]]: {{[^%]*}}%[[V1:[^:]*]]:
// CHECK:       stage "accumulate.odd"
// CHECK-NEXT:    %[[BOTH:.*]] = mla_tile.map tiles(%[[A0]], %[[A1]] :
// CHECK:           arith.mulf
// CHECK:         mla.accumulate %[[O]] scale(%[[BOTH]] : tensor<16xf32>), %[[P1]], %[[V1]]
// P0 is scaled from its f32 source, so that it is rounded only once.
// CHECK:       stage "reweigh.even"
// CHECK-NEXT:    mla_tile.map tiles(%[[EXACT]] : tensor<16x32xf32>) rows(%[[A1]] :
// CHECK:           arith.mulf
// CHECK-NEXT:      arith.truncf
// CHECK:       stage "accumulate.even"
// CHECK-NEXT:    mla.accumulate %accumulate.odd, %reweigh.even, %[[V0]]
// CHECK:       mla_tile.reduce add %accumulate.even
mla_tile.kernel @identity(%o: !acc, %a0: !alpha, %exact: tensor<16x32xf32>, %v0: !values,
                          %a1: !alpha, %p1: !weights, %v1: !values) attributes {
    schedule = #mla_tile.schedule<heads = 16, tokens = 32, commute = [accumulate.odd]>} {
  %p0 = mla_tile.stage "round.even" -> !weights {
    %tile = mla_tile.map tiles(%exact : tensor<16x32xf32>) -> !weights {
    ^bb0(%i: i32, %j: i32, %weight: f32):
      %rounded = arith.truncf %weight : f32 to f16
      mla_tile.yield %rounded : f16
    }
    mla_tile.yield %tile : !weights
  }
  %even = mla_tile.stage "accumulate.even" -> !acc {
    %tile = mla.accumulate %o scale(%a0 : !alpha), %p0, %v0 : !acc, !weights, !values
    mla_tile.yield %tile : !acc
  }
  %odd = mla_tile.stage "accumulate.odd" -> !acc {
    %tile = mla.accumulate %even scale(%a1 : !alpha), %p1, %v1 : !acc, !weights, !values
    mla_tile.yield %tile : !acc
  }
  %use = mla_tile.reduce add %odd : !acc -> !alpha
}

// -----

!factor = tensor<16x16xf16>
!sum = tensor<16x16xf32>

// Plain sums trade places, and the one that now comes first starts from zero.
// CHECK-LABEL: @chain
// CHECK:       stage "score.right"
// CHECK-NEXT:    mla_tile.contract %arg1, %arg1 :
// CHECK:       stage "score.left"
// CHECK-NEXT:    mla_tile.contract %arg0, %arg0 into %score.right :
// CHECK:       mla_tile.reduce add %score.left
mla_tile.kernel @chain(%a: !factor, %b: !factor) attributes {
    schedule = #mla_tile.schedule<heads = 16, tokens = 16, commute = [score.right]>} {
  %left = mla_tile.stage "score.left" -> !sum {
    %tile = mla_tile.contract %a, %a : !factor, !factor -> !sum
    mla_tile.yield %tile : !sum
  }
  %right = mla_tile.stage "score.right" -> !sum {
    %tile = mla_tile.contract %b, %b into %left : !factor, !factor -> !sum
    mla_tile.yield %tile : !sum
  }
  %use = mla_tile.reduce add %right : !sum -> tensor<16xf32>
}

// -----

// expected-error @below {{the schedule commutes 'score.odd', which is no stage}}
mla_tile.kernel @no_stage() attributes {
    schedule = #mla_tile.schedule<heads = 16, tokens = 16, commute = [score.odd]>} {
  mla_tile.stage "score.even" {}
}

// -----

mla_tile.kernel @no_predecessor(%a: tensor<16x16xf32>) attributes {
    schedule = #mla_tile.schedule<heads = 16, tokens = 16, commute = [score]>} {
  // expected-error @below {{cannot commute stage 'score': it does not add to an earlier stage's sum in its trip}}
  %score = mla_tile.stage "score" -> tensor<16x16xf32> {
    %tile = mla_tile.contract %a, %a : tensor<16x16xf32>, tensor<16x16xf32> -> tensor<16x16xf32>
    mla_tile.yield %tile : tensor<16x16xf32>
  }
}
