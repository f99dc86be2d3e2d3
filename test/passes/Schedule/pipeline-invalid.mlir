// RUN: mla-opt --mla-pipeline --split-input-file --verify-diagnostics %s

mla_tile.kernel @long_lead(%length: i32, %a: tensor<64x64xf16>) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %trips = mla_tile.count_tiles %length by 64
  // expected-error @below {{stage 'score' leads by 2, but a matrix product can lead by at most 1}}
  scf.for %trip = %c0 to %trips step %c1 : i32 {
    mla_tile.stage "score" order 0 lead 2 {
      %future = mla_tile.mma "wgmma" %a, %a
          : tensor<64x64xf16>, tensor<64x64xf16> -> <tensor<64x64xf32>>
      %sum = mla_tile.await %future : <tensor<64x64xf32>>
    }
  }
}

// -----

mla_tile.kernel @pending_across_trips(%length: i32, %a: tensor<64x64xf16>) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %trips = mla_tile.count_tiles %length by 64
  scf.for %trip = %c0 to %trips step %c1 : i32 {
    // expected-error @below {{stage 'score' leads by 1, so its product must be awaited with that lead}}
    mla_tile.stage "score" order 0 lead 1 awaited 1 {
      %future = mla_tile.mma "wgmma" %a, %a
          : tensor<64x64xf16>, tensor<64x64xf16> -> <tensor<64x64xf32>>
      %sum = mla_tile.await %future : <tensor<64x64xf32>>
    }
  }
}

// -----

mla_tile.kernel @constant_carry(%length: i32, %a: tensor<64xf32>) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %trips = mla_tile.count_tiles %length by 64
  // expected-error @below {{a token loop must compute all that it carries}}
  scf.for %trip = %c0 to %trips step %c1 iter_args(%same = %a) -> tensor<64xf32> : i32 {
    scf.yield %same : tensor<64xf32>
  }
}
