// RUN: mla-opt --split-input-file --verify-diagnostics %s

func.func @rows_of_vector(%v: tensor<4xf32>) {
  // expected-error @below {{'mla_tile.map' op expects no 'rows' or 'columns' for a 1D result}}
  %map = mla_tile.map rows(%v : tensor<4xf32>) -> tensor<4xf32> {
  ^bb0(%i: i32, %x: f32):
    mla_tile.yield %x : f32
  }
  return
}

// -----

func.func @tile_shape(%v: tensor<8x4xf32>) {
  // expected-error @below {{'mla_tile.map' op expects 'tiles' of shape [4, 8]}}
  %map = mla_tile.map tiles(%v : tensor<8x4xf32>) -> tensor<4x8xf32> {
  ^bb0(%i: i32, %j: i32, %x: f32):
    mla_tile.yield %x : f32
  }
  return
}

// -----

func.func @row_shape(%v: tensor<8xf32>) {
  // expected-error @below {{'mla_tile.map' op expects 'rows' of shape [4]}}
  %map = mla_tile.map rows(%v : tensor<8xf32>) -> tensor<4x8xf32> {
  ^bb0(%i: i32, %j: i32, %x: f32):
    mla_tile.yield %x : f32
  }
  return
}

// -----

func.func @column_shape(%v: tensor<4xf32>) {
  // expected-error @below {{'mla_tile.map' op expects 'columns' of shape [8]}}
  %map = mla_tile.map columns(%v : tensor<4xf32>) -> tensor<4x8xf32> {
  ^bb0(%i: i32, %j: i32, %x: f32):
    mla_tile.yield %x : f32
  }
  return
}

// -----

func.func @no_coordinate(%v: tensor<4xf32>) {
  // expected-error @below {{'mla_tile.map' op expects its region to take ('i32', 'f32'), but found ('f32')}}
  %map = mla_tile.map tiles(%v : tensor<4xf32>) -> tensor<4xf32> {
  ^bb0(%x: f32):
    mla_tile.yield %x : f32
  }
  return
}

// -----

func.func @yielded_type(%v: tensor<4xf32>) {
  // expected-error @below {{'mla_tile.map' op expects its region to yield one 'f32'}}
  %map = mla_tile.map tiles(%v : tensor<4xf32>) -> tensor<4xf32> {
  ^bb0(%i: i32, %x: f32):
    mla_tile.yield %i : i32
  }
  return
}

// -----

func.func @reduced_axis(%tile: tensor<4x8xf32>) {
  // expected-error @below {{'mla_tile.reduce' op expects a result of 4 elements}}
  %max = mla_tile.reduce max %tile : tensor<4x8xf32> -> tensor<8xf32>
  return
}

// -----

func.func @vector_factor(%lhs: !mla_tile.shared<16xf16>, %rhs: tensor<16x32xf16>) {
  // expected-error @below {{'mla_tile.contract' op expects 2D operands and a 2D result}}
  %product = mla_tile.contract %lhs, %rhs
      : !mla_tile.shared<16xf16>, tensor<16x32xf16> -> tensor<16x32xf32>
  return
}

// -----

func.func @lhs_rows(%lhs: tensor<8x64xf16>, %rhs: tensor<64x32xf16>) {
  // expected-error @below {{'mla_tile.contract' op expects 'lhs' to have 16 rows}}
  %product = mla_tile.contract %lhs, %rhs
      : tensor<8x64xf16>, tensor<64x32xf16> -> tensor<16x32xf32>
  return
}

// -----

func.func @rhs_columns(%lhs: tensor<16x64xf16>, %rhs: tensor<64x16xf16>) {
  // expected-error @below {{'mla_tile.contract' op expects 'rhs' to have 64 rows and at least 32 columns}}
  %product = mla_tile.contract %lhs, %rhs
      : tensor<16x64xf16>, tensor<64x16xf16> -> tensor<16x32xf32>
  return
}

// -----

func.func @transposed_rhs(%lhs: tensor<16x64xf16>, %rhs: tensor<64x32xf16>) {
  // expected-error @below {{'mla_tile.contract' op expects 'rhs' to have 32 rows and at least 64 columns}}
  %product = mla_tile.contract %lhs, %rhs transposed
      : tensor<16x64xf16>, tensor<64x32xf16> -> tensor<16x32xf32>
  return
}

// -----

func.func @factor_types(%lhs: tensor<16x64xf16>, %rhs: tensor<64x32xbf16>) {
  // expected-error @below {{'mla_tile.contract' op expects factors of one type, or an 'rhs' of FP8 or FP4}}
  %product = mla_tile.contract %lhs, %rhs
      : tensor<16x64xf16>, tensor<64x32xbf16> -> tensor<16x32xf32>
  return
}

// -----

func.func @acc_shape(%a: tensor<64x64xf16>, %acc: tensor<64x32xf32>) {
  // expected-error @below {{'mla_tile.mma' op expects 'acc' to be a 'tensor<64x64xf32>'}}
  %future = mla_tile.mma "wgmma" %a, %a into(%acc : tensor<64x32xf32>)
      : tensor<64x64xf16>, tensor<64x64xf16> -> <tensor<64x64xf32>>
  return
}

// -----

func.func @too_many_pending(%a: tensor<64x64xf16>) {
  %first = mla_tile.mma "wgmma" %a, %a
      : tensor<64x64xf16>, tensor<64x64xf16> -> <tensor<64x64xf32>>
  %second = mla_tile.mma "wgmma" %a, %a
      : tensor<64x64xf16>, tensor<64x64xf16> -> <tensor<64x64xf32>>
  // expected-error @below {{'mla_tile.await' op leaves 2 products pending, but only 1 start after the one that it awaits}}
  %tile = mla_tile.await %first pending 2 : <tensor<64x64xf32>>
  return
}

// -----

func.func @fold_weights(%tile: tensor<64x16xf32>, %weights: tensor<32xf32>) {
  // expected-error @below {{'mla_tile.fold' op expects 64 weights}}
  %sums = mla_tile.fold %tile by %weights : tensor<64x16xf32>, tensor<32xf32> -> tensor<2x16xf32>
  return
}

// -----

func.func @fold_columns(%tile: tensor<64x16xf32>, %weights: tensor<64xf32>) {
  // expected-error @below {{'mla_tile.fold' op expects to divide the rows by a power of two, and to keep the columns}}
  %sums = mla_tile.fold %tile by %weights : tensor<64x16xf32>, tensor<64xf32> -> tensor<2x8xf32>
  return
}

// -----

func.func @nothing_to_keep(%v: tensor<4xf32>) {
  // expected-error @below {{'mla_tile.map' op may be skipped, so expects one tile, of its result's type}}
  %map = mla_tile.map rows(%v : tensor<4xf32>) -> tensor<4x8xf32> attributes {unless_one} {
  ^bb0(%i: i32, %j: i32, %x: f32):
    mla_tile.yield %x : f32
  }
  return
}

// -----

func.func @no_factor(%t: tensor<4x8xf32>) {
  // expected-error @below {{'mla_tile.map' op expects 'unless_one' alone, and with 'rows' of f32}}
  %map = mla_tile.map tiles(%t : tensor<4x8xf32>) -> tensor<4x8xf32> attributes {unless_one} {
  ^bb0(%i: i32, %j: i32, %x: f32):
    mla_tile.yield %x : f32
  }
  return
}

// -----

func.func @no_positions(%t: tensor<4x8xf32>) {
  // expected-error @below {{'mla_tile.map' op expects 'unless_in_range' to have 'columns', and any 'rows', of i32}}
  %map = mla_tile.map tiles(%t : tensor<4x8xf32>) -> tensor<4x8xf32> attributes {unless_in_range} {
  ^bb0(%i: i32, %j: i32, %x: f32):
    mla_tile.yield %x : f32
  }
  return
}

// -----

func.func @reduce_groups(%tile: tensor<16x64xf32>) {
  // expected-error @below {{'mla_tile.reduce' op expects the same rows, and groups of a power of two of columns, but found 'tensor<16x64xf32>' and 'tensor<16x3xf32>'}}
  %sums = mla_tile.reduce add %tile : tensor<16x64xf32> -> tensor<16x3xf32>
  return
}

// -----

func.func @repeat_thrice(%tile: tensor<16x64xf32>) {
  // expected-error @below {{'mla_tile.repeat' op expects the same rows, and groups of a power of two of columns, but found 'tensor<16x192xf32>' and 'tensor<16x64xf32>'}}
  %wide = mla_tile.repeat %tile : tensor<16x64xf32> -> tensor<16x192xf32>
  return
}

// -----

func.func @repeat_rows(%tile: tensor<16x64xf32>) {
  // expected-error @below {{'mla_tile.repeat' op expects the same rows, and groups of a power of two of columns, but found }}
  %wide = mla_tile.repeat %tile : tensor<16x64xf32> -> tensor<32x128xf32>
  return
}

// -----

func.func @swap_far(%tile: tensor<16x64xf32>) {
  // expected-error @below {{'mla_tile.swap_columns' op expects to keep a shape with a multiple of twice 64 columns}}
  %swapped = mla_tile.swap_columns %tile by 64 : tensor<16x64xf32> -> tensor<16x64xf32>
  return
}

// -----

func.func @swap_overflow(%tile: tensor<16x64xf32>) {
  // expected-error @below {{'mla_tile.swap_columns' op expects to keep a shape with a multiple of twice 9223372036854775808 columns}}
  %swapped = mla_tile.swap_columns %tile by 0x8000000000000000
      : tensor<16x64xf32> -> tensor<16x64xf32>
  return
}

// -----

func.func @swap_shape(%tile: tensor<16x64xf32>) {
  // expected-error @below {{'mla_tile.swap_columns' op expects to keep a shape}}
  %swapped = mla_tile.swap_columns %tile by 1 : tensor<16x64xf32> -> tensor<16x32xf32>
  return
}

// -----

func.func @slice_past_end(%tile: tensor<16x64xf32>) {
  // expected-error @below {{'mla_tile.slice' op expects all rows and some columns of 'tensor<16x64xf32>', but found 'tensor<16x32xf32>' from 48}}
  %part = mla_tile.slice %tile from 48 : tensor<16x64xf32> -> tensor<16x32xf32>
  return
}

// -----

func.func @slice_rows(%tile: tensor<16x64xf32>) {
  // expected-error @below {{'mla_tile.slice' op expects all rows and some columns}}
  %part = mla_tile.slice %tile from 0 : tensor<16x64xf32> -> tensor<8x32xf32>
  return
}
