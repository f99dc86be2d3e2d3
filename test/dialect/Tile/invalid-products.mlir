// RUN: mla-opt --split-input-file --verify-diagnostics %s

func.func @uneven_scales(%q: tensor<16x32xi8>, %scales: tensor<16x3xf8E8M0FNU>) {
  // expected-error @below {{'mla_tile.contract' op expects scales of f8E8M0FNU or f8E4M3FN that divide their factor}}
  %s = mla_tile.contract %q, %q transposed lhs_scales(%scales : tensor<16x3xf8E8M0FNU>)
      : tensor<16x32xi8>, tensor<16x32xi8> -> tensor<16x16xf32>
  return
}

// -----

// A byte of FP4 is two columns.
func.func @short_pairs(%q: tensor<16x128xf8E4M3FN>, %k: tensor<16x32xi8>) {
  // expected-error @below {{'mla_tile.contract' op expects 'rhs' to have 16 rows and at least 128 columns}}
  %s = mla_tile.contract %q, %k transposed : tensor<16x128xf8E4M3FN>, tensor<16x32xi8> -> tensor<16x16xf32>
  return
}

// -----

mla_tile.kernel @issue_to_shared(%message: i32, %again: i1, %q: !mla_tile.shared<64x64xbf16>) {
  %scores = mla_tile.ring "score" : <1 x <64x64xf32>>
  %s = mla_tile.slot %scores[%message] : <1 x <64x64xf32>>
  // expected-error @below {{'mla_tile.issue' op expects a slot in tensor memory}}
  mla_tile.issue %q, %q transposed to %s accumulates %again
      : !mla_tile.shared<64x64xbf16>, !mla_tile.shared<64x64xbf16>, <64x64xf32>
}

// -----

mla_tile.kernel @too_few_factors(%message: i32, %alpha: tensor<32xf32>) {
  %sums = mla_tile.ring "sums" in_tensor_memory : <1 x <64x64xf32>>
  %slot = mla_tile.slot %sums[%message] : <1 x <64x64xf32>>
  // expected-error @below {{'mla_tile.rescale' op expects 64 factors}}
  mla_tile.rescale %slot by %alpha : <64x64xf32>, tensor<32xf32>
}

// -----

mla_tile.kernel @write_to_tensor_memory(%message: i32, %tile: tensor<64x64xf32>) {
  %sums = mla_tile.ring "sums" in_tensor_memory : <1 x <64x64xf32>>
  // expected-error @below {{'mla_tile.slot' op is in tensor memory, so can only be issued to, rescaled and read}}
  %slot = mla_tile.slot %sums[%message] : <1 x <64x64xf32>>
  mla_tile.write %tile to %slot : tensor<64x64xf32>, <64x64xf32>
}

// -----

mla_tile.kernel @narrow_sums() {
  // expected-error @below {{'mla_tile.ring' op expects tensor memory to hold 2D tiles of f32}}
  %sums = mla_tile.ring "sums" in_tensor_memory : <1 x <64x64xbf16>>
}

// -----

mla_tile.kernel @atom_in_shared() {
  // expected-error @below {{'mla_tile.ring' op has an 'atom' only in tensor memory}}
  %sums = mla_tile.ring "sums" atom "tcgen05" : <1 x <64x64xf32>>
}

// -----

func.func @exact_rows(%tile: tensor<16x64xf32>, %few: i1, %flags: tensor<8xi1>) {
  // expected-error @below {{'mla_tile.exact_if' op expects 16 'rows', but found 'tensor<8xi1>'}}
  %right = mla_tile.exact_if %few, %tile rows(%flags : tensor<8xi1>) : tensor<16x64xf32>
  return
}
