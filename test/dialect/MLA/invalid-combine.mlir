// RUN: mla-opt --split-input-file --verify-diagnostics %s

func.func @no_maxima(%outs: tensor<?x?x?x64xf32>, %lses: tensor<?x?x?xf32>) {
  // expected-error @below {{'mla.combine' op expects both 'maxima' and 'max_logits', or neither}}
  %results:3 = mla.combine %outs, %lses
      : tensor<?x?x?x64xf32>, tensor<?x?x?xf32> -> tensor<?x?x64xf16>, tensor<?x?xf32>, tensor<?x?xf32>
  return
}

// -----

func.func @outs_rank(%outs: tensor<?x?x64xf32>, %lses: tensor<?x?x?xf32>) {
  // expected-error @below {{'mla.combine' op expects 'outs' of shape [parts, queries, heads, d_v]}}
  %results:2 = mla.combine %outs, %lses
      : tensor<?x?x64xf32>, tensor<?x?x?xf32> -> tensor<?x?x64xf16>, tensor<?x?xf32>
  return
}

// -----

func.func @lses_rank(%outs: tensor<?x?x?x64xf32>, %lses: tensor<?x?xf32>) {
  // expected-error @below {{'mla.combine' op expects 'lses' of shape [parts, queries, heads]}}
  %results:2 = mla.combine %outs, %lses
      : tensor<?x?x?x64xf32>, tensor<?x?xf32> -> tensor<?x?x64xf16>, tensor<?x?xf32>
  return
}

// -----

func.func @out_rank(%outs: tensor<?x?x?x64xf32>, %lses: tensor<?x?x?xf32>) {
  // expected-error @below {{'mla.combine' op expects 'out' of shape [queries, heads, d_v]}}
  %results:2 = mla.combine %outs, %lses
      : tensor<?x?x?x64xf32>, tensor<?x?x?xf32> -> tensor<?x?x?x64xf16>, tensor<?x?xf32>
  return
}

// -----

func.func @narrow(%outs: tensor<?x?x?x24xf32>, %lses: tensor<?x?x?xf32>) {
  // expected-error @below {{'mla.combine' op expects the width of 'out' to be a multiple of 16 up to 1088}}
  %results:2 = mla.combine %outs, %lses
      : tensor<?x?x?x24xf32>, tensor<?x?x?xf32> -> tensor<?x?x24xf16>, tensor<?x?xf32>
  return
}

// -----

func.func @widths(%outs: tensor<?x?x?x128xf32>, %lses: tensor<?x?x?xf32>) {
  // expected-error @below {{'mla.combine' op expects 'outs' to be 64 wide, as 'out' is}}
  %results:2 = mla.combine %outs, %lses
      : tensor<?x?x?x128xf32>, tensor<?x?x?xf32> -> tensor<?x?x64xf16>, tensor<?x?xf32>
  return
}

// -----

func.func @parts(%outs: tensor<2x?x?x64xf32>, %lses: tensor<3x?x?xf32>) {
  // expected-error @below {{'mla.combine' op 'lses' has 3 parts, but 'outs' has 2}}
  %results:2 = mla.combine %outs, %lses
      : tensor<2x?x?x64xf32>, tensor<3x?x?xf32> -> tensor<?x?x64xf16>, tensor<?x?xf32>
  return
}

// -----

func.func @sink_heads(%outs: tensor<?x?x8x64xf32>, %lses: tensor<?x?x?xf32>, %sink: tensor<4xf32>) {
  // expected-error @below {{'mla.combine' op 'sink' has 4 heads, but 'outs' has 8}}
  %results:2 = mla.combine %outs, %lses sink(%sink : tensor<4xf32>)
      : tensor<?x?x8x64xf32>, tensor<?x?x?xf32> -> tensor<?x?x64xf16>, tensor<?x?xf32>
  return
}
