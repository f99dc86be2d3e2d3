// RUN: mla-opt --split-input-file --verify-diagnostics %s

func.func @epilogue(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>, %zero: f32) {
  // expected-error @below {{'mla.online_reduce' op ends its step in 'mla.emit', so expects no 'merge' and no 'epilogue'}}
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x1x?xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    mla.yield %row : tensor<128xbf16>
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    %sums = mla.sum_heads %products by %zero : tensor<?xf32>
    mla.emit %sums : tensor<?xf32>
  } epilogue {
    mla.yield
  }
  return
}

// -----

func.func @result_type(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>, %zero: f32) {
  // expected-error @below {{'mla.online_reduce' op ends its step in 'mla.emit', so expects scores of f32 or bf16, and optionally lengths of i32}}
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x1x?xf16>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    mla.yield %row : tensor<128xbf16>
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    %sums = mla.sum_heads %products by %zero : tensor<?xf32>
    mla.emit %sums : tensor<?xf32>
  }
  return
}

// -----

func.func @result_rank(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>, %zero: f32) {
  // expected-error @below {{'mla.online_reduce' op expects 'scores' of shape [queries, groups, columns]}}
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x?xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    mla.yield %row : tensor<128xbf16>
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    %sums = mla.sum_heads %products by %zero : tensor<?xf32>
    mla.emit %sums : tensor<?xf32>
  }
  return
}

// -----

func.func @parts(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>, %zero: f32) {
  %parts = mla.split_k %view : !mla.kv<128xbf16>
  // expected-error @below {{'mla.online_reduce' op expects a view of one 'mla.gather_kv', with no 'values'}}
  %out = mla.online_reduce %q, %parts
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x1x?xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    mla.yield %row : tensor<128xbf16>
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    %sums = mla.sum_heads %products by %zero : tensor<?xf32>
    mla.emit %sums : tensor<?xf32>
  }
  return
}

// -----

func.func @relative(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>, %zero: f32) {
  // expected-error @below {{'mla.online_reduce' op expects 'starts' for its columns to be 'relative' to}}
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x1x?xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    mla.yield %row : tensor<128xbf16>
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    %sums = mla.sum_heads %products by %zero : tensor<?xf32>
    mla.emit %sums relative : tensor<?xf32>
  }
  return
}

// -----

func.func @block(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>) {
  // expected-error @below {{'mla.online_reduce' op expects a 'block' that is a power of two up to 128, but found 24}}
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x1x?xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    mla.yield %row : tensor<128xbf16>
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    mla.emit %products block(24) : tensor<?xf32>
  }
  return
}

// -----

func.func @block_starts(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>,
    %starts: tensor<?xi32>) {
  // expected-error @below {{'mla.online_reduce' op cannot have 'starts' or 'ends' with scores for each head}}
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x1x?xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    mla.yield %row : tensor<128xbf16>
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    mla.emit %products block(16) starts(%starts : tensor<?xi32>) : tensor<?xf32>
  }
  return
}

// -----

func.func @reduction(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>, %zero: f32) {
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x1x?xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    mla.yield %row : tensor<128xbf16>
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    // expected-error @below {{'mla.reduce' op cannot be in a step that ends in 'mla.emit'}}
    %max = mla.reduce max %products : tensor<?xf32> -> f32
    %sums = mla.sum_heads %products by %zero : tensor<?xf32>
    mla.emit %sums : tensor<?xf32>
  }
  return
}

// -----

func.func @no_key_scale(%q: tensor<?x8x128xbf16>, %zero: f32, %cache: tensor<?x1x128xbf16>) {
  %own = mla.gather_kv %cache : tensor<?x1x128xbf16> -> !mla.kv<128xbf16>
  %out = mla.online_reduce %q, %own
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x1x?xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    mla.yield %row : tensor<128xbf16>
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>):
    // expected-error @below {{'mla.dot' op returns scales, so expects a format with one f32 for the whole key}}
    %products, %scales = mla.dot %row, %keys
        : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>, tensor<?xf32>
    %sums = mla.sum_heads %products by %zero : tensor<?xf32>
    mla.emit %sums : tensor<?xf32>
  }
  return
}

// -----

func.func @summed_twice(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>, %zero: f32) {
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x1x?xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    mla.yield %row : tensor<128xbf16>
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    %sums = mla.sum_heads %products by %zero : tensor<?xf32>
    // expected-error @below {{'mla.sum_heads' op expects terms that are not yet summed over heads}}
    %again = mla.sum_heads %sums by %zero : tensor<?xf32>
    mla.emit %again : tensor<?xf32>
  }
  return
}

// -----

func.func @sums_and_products(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>, %zero: f32) {
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x1x?xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    mla.yield %row : tensor<128xbf16>
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    %sums = mla.sum_heads %products by %zero : tensor<?xf32>
    // expected-error @below {{'mla.map' op maps sums over heads, so can use only other sums, the keys' scales and the function's scalars}}
    %mapped = mla.map %sums, %products : tensor<?xf32>, tensor<?xf32> -> tensor<?xf32> {
    ^bb0(%a: f32, %b: f32):
      mla.yield %b : f32
    }
    mla.emit %mapped : tensor<?xf32>
  }
  return
}

// -----

func.func @sums_and_own_scalar(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>, %zero: f32) {
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x1x?xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    mla.yield %row, %zero : tensor<128xbf16>, f32
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>, %own: f32):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    %sums = mla.sum_heads %products by %zero : tensor<?xf32>
    // expected-error @below {{'mla.map' op maps sums over heads, so can use only other sums, the keys' scales and the function's scalars}}
    %mapped = mla.map %sums : tensor<?xf32> -> tensor<?xf32> {
    ^bb0(%a: f32):
      mla.yield %own : f32
    }
    mla.emit %mapped : tensor<?xf32>
  }
  return
}

// -----

func.func @window(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>) {
  // expected-error @below {{'mla.online_reduce' op writes scores, so cannot have a 'window'; give it 'starts'}}
  %out = mla.online_reduce %q, %view causal window(4)
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x8x?xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    mla.yield %row : tensor<128xbf16>
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    mla.emit %products : tensor<?xf32>
  }
  return
}

// -----

func.func @own_columns(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>, %zero: f32) {
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x1x?xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    mla.yield %row : tensor<128xbf16>
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    %sums = mla.sum_heads %products by %zero : tensor<?xf32>
    %head = mla.coordinate head
    %count = arith.index_cast %head : index to i32
    // expected-error @below {{'mla.emit' op expects 'columns' to be a scalar of the function, and not of one row}}
    mla.emit %sums columns(%count) : tensor<?xf32>
  }
  return
}

// -----

func.func @prologue(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>, %list: tensor<?xf32>) {
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x1x?xf32>
  prologue {
    // expected-error @below {{'mla.emit' op can end only a 'step'}}
    mla.emit %list block(16) : tensor<?xf32>
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>):
    mla.yield
  }
  return
}
