// RUN: mla-opt --split-input-file --verify-diagnostics %s

func.func @rank(%rows: tensor<?x8x128xbf16>, %table: tensor<?x64xf32>,
    %positions: tensor<?x8x128xi32>) {
  // expected-error @below {{'mla.rope' op expects 'positions' to have the first one or more of the leading axes of 'rows'}}
  %rotated = mla.rope %rows, %table[%positions]
      : tensor<?x8x128xbf16>, tensor<?x64xf32>, tensor<?x8x128xi32>
  return
}

// -----

func.func @dynamic_width(%rows: tensor<?x8x?xbf16>, %table: tensor<?x64xf32>,
    %positions: tensor<?xi32>) {
  // expected-error @below {{'mla.rope' op expects rows of a static, even width of at most 2048}}
  %rotated = mla.rope %rows, %table[%positions]
      : tensor<?x8x?xbf16>, tensor<?x64xf32>, tensor<?xi32>
  return
}

// -----

func.func @wide(%rows: tensor<?x8x4096xbf16>, %table: tensor<?x64xf32>,
    %positions: tensor<?xi32>) {
  // expected-error @below {{'mla.rope' op expects rows of a static, even width of at most 2048}}
  %rotated = mla.rope %rows, %table[%positions]
      : tensor<?x8x4096xbf16>, tensor<?x64xf32>, tensor<?xi32>
  return
}

// -----

func.func @odd_table(%rows: tensor<?x8x128xbf16>, %table: tensor<?x63xf32>,
    %positions: tensor<?xi32>) {
  // expected-error @below {{'mla.rope' op expects 'table' to have a static, even width that fits in the rows from an even 'start'}}
  %rotated = mla.rope %rows, %table[%positions]
      : tensor<?x8x128xbf16>, tensor<?x63xf32>, tensor<?xi32>
  return
}

// -----

func.func @dynamic_table(%rows: tensor<?x8x128xbf16>, %table: tensor<?x?xf32>,
    %positions: tensor<?xi32>) {
  // expected-error @below {{'mla.rope' op expects 'table' to have a static, even width that fits in the rows from an even 'start'}}
  %rotated = mla.rope %rows, %table[%positions]
      : tensor<?x8x128xbf16>, tensor<?x?xf32>, tensor<?xi32>
  return
}

// -----

func.func @late_start(%rows: tensor<?x8x128xbf16>, %table: tensor<?x64xf32>,
    %positions: tensor<?xi32>) {
  // expected-error @below {{'mla.rope' op expects 'table' to have a static, even width that fits in the rows from an even 'start'}}
  %rotated = mla.rope %rows, %table[%positions] start(66)
      : tensor<?x8x128xbf16>, tensor<?x64xf32>, tensor<?xi32>
  return
}

// -----

func.func @odd_start(%rows: tensor<?x8x128xbf16>, %table: tensor<?x64xf32>,
    %positions: tensor<?xi32>) {
  // expected-error @below {{'mla.rope' op expects 'table' to have a static, even width that fits in the rows from an even 'start'}}
  %rotated = mla.rope %rows, %table[%positions] start(1)
      : tensor<?x8x128xbf16>, tensor<?x64xf32>, tensor<?xi32>
  return
}

// -----

func.func @halves(%rows: tensor<?x8x128xbf16>, %table: tensor<?x64xf32>,
    %positions: tensor<?xi32>) {
  // expected-error @below {{'mla.rope' op rotates 'halves', so expects a power of two of columns that divides 'start' and the width, but found 64}}
  %rotated = mla.rope %rows, %table[%positions] start(32) halves
      : tensor<?x8x128xbf16>, tensor<?x64xf32>, tensor<?xi32>
  return
}

// -----

func.func @positions(%rows: tensor<4x8x128xbf16>, %table: tensor<?x64xf32>,
    %positions: tensor<3xi32>) {
  // expected-error @below {{'mla.rope' op 'positions' has 3 rows, but 'rows' has 4}}
  %rotated = mla.rope %rows, %table[%positions]
      : tensor<4x8x128xbf16>, tensor<?x64xf32>, tensor<3xi32>
  return
}
