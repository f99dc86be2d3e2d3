// RUN: mla-opt --split-input-file --verify-diagnostics %s

func.func @query_rank(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>, %zero: f32,
    %flat: tensor<?x128xbf16>) {
  // expected-error @below {{'mla.online_reduce' op expects 'query' of shape [queries, heads, width]}}
  %out = mla.online_reduce %flat, %view
      : tensor<?x128xbf16>, !mla.kv<128xbf16> -> tensor<?x8xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    mla.yield %row, %zero : tensor<128xbf16>, f32
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>, %sum: f32):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    %next = mla.reduce add %products : tensor<?xf32> -> f32
    mla.yield %next : f32
  } epilogue {
  ^bb0(%sum: f32):
    mla.yield %sum : f32
  }
  return
}

// -----

func.func @prologue_arguments(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>, %zero: f32) {
  // expected-error @below {{'mla.online_reduce' op expects 'prologue' to take (), but found ('f32')}}
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x8xf32>
  prologue {
  ^bb0(%extra: f32):
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    mla.yield %row, %zero : tensor<128xbf16>, f32
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>, %sum: f32):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    %next = mla.reduce add %products : tensor<?xf32> -> f32
    mla.yield %next : f32
  } epilogue {
  ^bb0(%sum: f32):
    mla.yield %sum : f32
  }
  return
}

// -----

func.func @step_arguments(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>, %zero: f32) {
  // expected-error @below {{'mla.online_reduce' op expects 'step' to take ('!mla.kv<128xbf16>', 'tensor<128xbf16>', 'f32'), but found}}
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x8xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    mla.yield %row, %zero : tensor<128xbf16>, f32
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    %next = mla.reduce add %products : tensor<?xf32> -> f32
    mla.yield %next : f32
  } epilogue {
  ^bb0(%sum: f32):
    mla.yield %sum : f32
  }
  return
}

// -----

func.func @step_yields(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>, %zero: f32) {
  // expected-error @below {{'mla.online_reduce' op expects 'step' to yield its last arguments' types, ('f32'), but found ('index')}}
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x8xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    mla.yield %row, %zero : tensor<128xbf16>, f32
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>, %sum: f32):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    %head = mla.coordinate head
    mla.yield %head : index
  } epilogue {
  ^bb0(%sum: f32):
    mla.yield %sum : f32
  }
  return
}

// -----

func.func @no_epilogue(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>, %zero: f32) {
  // expected-error @below {{'mla.online_reduce' op expects an 'epilogue', or a step that ends in 'mla.emit'}}
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x8xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    mla.yield %row, %zero : tensor<128xbf16>, f32
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>, %sum: f32):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    %next = mla.reduce add %products : tensor<?xf32> -> f32
    mla.yield %next : f32
  }
  return
}

// -----

func.func @epilogue_arguments(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>, %zero: f32) {
  // expected-error @below {{'mla.online_reduce' op expects 'epilogue' to take ('f32'), but found ()}}
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x8xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    mla.yield %row, %zero : tensor<128xbf16>, f32
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>, %sum: f32):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    %next = mla.reduce add %products : tensor<?xf32> -> f32
    mla.yield %next : f32
  } epilogue {
    mla.yield %zero : f32
  }
  return
}

// -----

func.func @result_type(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>, %zero: f32) {
  // expected-error @below {{'mla.online_reduce' op yields 'f32' for result 0, so expects 2 axes of those, but found 'tensor<?x8xf16>'}}
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x8xf16>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    mla.yield %row, %zero : tensor<128xbf16>, f32
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>, %sum: f32):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    %next = mla.reduce add %products : tensor<?xf32> -> f32
    mla.yield %next : f32
  } epilogue {
  ^bb0(%sum: f32):
    mla.yield %sum : f32
  }
  return
}

// -----

func.func @result_heads(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>, %zero: f32) {
  // expected-error @below {{'mla.online_reduce' op 'result' has 4 heads, but 'query' has 8}}
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x4xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    mla.yield %row, %zero : tensor<128xbf16>, f32
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>, %sum: f32):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    %next = mla.reduce add %products : tensor<?xf32> -> f32
    mla.yield %next : f32
  } epilogue {
  ^bb0(%sum: f32):
    mla.yield %sum : f32
  }
  return
}

// -----

func.func @read_heads(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>, %zero: f32,
    %bias: tensor<4xf32>) {
  // expected-error @below {{'mla.online_reduce' op 'tensor' has 4 heads, but 'query' has 8}}
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x8xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    mla.yield %row, %zero : tensor<128xbf16>, f32
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>, %sum: f32):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    %own = mla.row %bias along [1] : tensor<4xf32> -> f32
    %next = mla.reduce add %products : tensor<?xf32> -> f32
    mla.yield %next : f32
  } epilogue {
  ^bb0(%sum: f32):
    mla.yield %sum : f32
  }
  return
}

// -----

func.func @parts(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>, %zero: f32) {
  %parts = mla.split_k %view : !mla.kv<128xbf16>
  // expected-error @below {{'mla.online_reduce' op reads a view in parts, so expects a 'merge'}}
  %out = mla.online_reduce %q, %parts
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x8xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    mla.yield %row, %zero : tensor<128xbf16>, f32
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>, %sum: f32):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    %next = mla.reduce add %products : tensor<?xf32> -> f32
    mla.yield %next : f32
  } epilogue {
  ^bb0(%sum: f32):
    mla.yield %sum : f32
  }
  return
}

// -----

func.func @merge_arguments(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>, %zero: f32) {
  // expected-error @below {{'mla.online_reduce' op expects 'merge' to take ('f32', 'f32'), but found ('f32')}}
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x8xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    mla.yield %row, %zero : tensor<128xbf16>, f32
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>, %sum: f32):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    %next = mla.reduce add %products : tensor<?xf32> -> f32
    mla.yield %next : f32
  } merge {
  ^bb0(%sum: f32):
    mla.yield %sum : f32
  } epilogue {
  ^bb0(%sum: f32):
    mla.yield %sum : f32
  }
  return
}

// -----

func.func @merge_yields(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>, %zero: f32) {
  // expected-error @below {{'mla.online_reduce' op expects 'merge' to yield ('f32'), but found ()}}
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x8xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    mla.yield %row, %zero : tensor<128xbf16>, f32
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>, %sum: f32):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    %next = mla.reduce add %products : tensor<?xf32> -> f32
    mla.yield %next : f32
  } merge {
  ^bb0(%a: f32, %b: f32):
    mla.yield
  } epilogue {
  ^bb0(%sum: f32):
    mla.yield %sum : f32
  }
  return
}

// -----

func.func @resident_view(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>, %zero: f32) {
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x8xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    // expected-error @below {{'mla.yield' op expects scalars and vectors, but found '!mla.kv<128xbf16>'}}
    mla.yield %row, %view, %zero : tensor<128xbf16>, !mla.kv<128xbf16>, f32
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>, %other: !mla.kv<128xbf16>, %sum: f32):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    %next = mla.reduce add %products : tensor<?xf32> -> f32
    mla.yield %next : f32
  } epilogue {
  ^bb0(%sum: f32):
    mla.yield %sum : f32
  }
  return
}

// -----

func.func @loop(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>, %zero: f32) {
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x8xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    mla.yield %row, %zero : tensor<128xbf16>, f32
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>, %sum: f32):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    %head = mla.coordinate head
    // expected-error @below {{'scf.for' op is not allowed in a row program}}
    scf.for %i = %head to %head step %head {
    }
    %next = mla.reduce add %products : tensor<?xf32> -> f32
    mla.yield %next : f32
  } epilogue {
  ^bb0(%sum: f32):
    mla.yield %sum : f32
  }
  return
}

// -----

func.func @state_type(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>, %zero: f32) {
  // expected-error @below {{'mla.online_reduce' op expects a state of f32 scalars, and of vectors like that of its 'mla.accumulate', but found 'index'}}
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x8xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    %head = mla.coordinate head
    mla.yield %row, %head : tensor<128xbf16>, index
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>, %count: index):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    %next = arith.addi %count, %count : index
    mla.yield %next : index
  } epilogue {
  ^bb0(%count: index):
    mla.yield %zero : f32
  }
  return
}

// -----

func.func @unchanged_state(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>, %zero: f32) {
  // expected-error @below {{'mla.online_reduce' op expects 'step' to compute all that it yields}}
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x8xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    mla.yield %row, %zero : tensor<128xbf16>, f32
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>, %sum: f32):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    mla.yield %sum : f32
  } epilogue {
  ^bb0(%sum: f32):
    mla.yield %sum : f32
  }
  return
}

// -----

func.func @vector_result(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>, %zero: f32) {
  // expected-error @below {{'mla.online_reduce' op has no 'mla.accumulate', so can give only scalars}}
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x8x64xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    mla.yield %row, %zero : tensor<128xbf16>, f32
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>, %sum: f32):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    %next = mla.reduce add %products : tensor<?xf32> -> f32
    mla.yield %next : f32
  } epilogue {
  ^bb0(%sum: f32):
    %ones = arith.constant dense<1.0> : tensor<64xf32>
    mla.yield %ones : tensor<64xf32>
  }
  return
}

// -----

func.func @no_dot(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>, %zero: f32) {
  // expected-error @below {{'mla.online_reduce' op expects 'step' to have one 'mla.dot', and at most one 'mla.accumulate'}}
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x8xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    mla.yield %row, %zero : tensor<128xbf16>, f32
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>, %sum: f32):
    %next = arith.negf %sum : f32
    mla.yield %next : f32
  } epilogue {
  ^bb0(%sum: f32):
    mla.yield %sum : f32
  }
  return
}

// -----

func.func @two_sums(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>) {
  // expected-error @below {{'mla.online_reduce' op expects 'step' to have one 'mla.dot', and at most one 'mla.accumulate'}}
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x8x128xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    %zeros = arith.constant dense<0.0> : tensor<128xf32>
    mla.yield %row, %zeros : tensor<128xbf16>, tensor<128xf32>
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>, %sum: tensor<128xf32>):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    %spare = mla.accumulate %sum, %products, %keys : tensor<128xf32>, tensor<?xf32>, !mla.kv<128xbf16>
    %next = mla.accumulate %sum, %products, %keys : tensor<128xf32>, tensor<?xf32>, !mla.kv<128xbf16>
    mla.yield %next : tensor<128xf32>
  } epilogue {
  ^bb0(%sum: tensor<128xf32>):
    mla.yield %sum : tensor<128xf32>
  }
  return
}

// -----

func.func @outer_keys(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>, %zero: f32) {
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x8xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    mla.yield %row, %zero : tensor<128xbf16>, f32
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>, %sum: f32):
    // expected-error @below {{'mla.dot' op expects a row that the prologue yields and the step does not, and the step's keys}}
    %products = mla.dot %row, %view : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    %next = mla.reduce add %products : tensor<?xf32> -> f32
    mla.yield %next : f32
  } epilogue {
  ^bb0(%sum: f32):
    mla.yield %sum : f32
  }
  return
}

// -----

func.func @resident_vector(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>, %zero: f32) {
  // expected-error @below {{'mla.online_reduce' op expects only 'mla.dot' to take a resident vector}}
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x8xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    mla.yield %row, %zero : tensor<128xbf16>, f32
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>, %sum: f32):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    %copy = mla.map %row : tensor<128xbf16> -> tensor<128xbf16> {
    ^bb0(%element: bf16):
      mla.yield %element : bf16
    }
    %next = mla.reduce add %products : tensor<?xf32> -> f32
    mla.yield %next : f32
  } epilogue {
  ^bb0(%sum: f32):
    mla.yield %sum : f32
  }
  return
}

// -----

func.func @features_in_step(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>, %zero: f32,
    %x: tensor<?x8x128xf32>) {
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x8xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    mla.yield %row, %zero : tensor<128xbf16>, f32
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>, %sum: f32):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    // expected-error @below {{'mla.row' op cannot read features in a 'step'}}
    %other = mla.row %x : tensor<?x8x128xf32> -> tensor<128xf32>
    %next = mla.reduce add %products : tensor<?xf32> -> f32
    mla.yield %next : f32
  } epilogue {
  ^bb0(%sum: f32):
    mla.yield %sum : f32
  }
  return
}

// -----

func.func @lossy(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>, %zero: f32) {
  // expected-error @below {{'mla.online_reduce' op can be 'lossy' only if its state is that of one 'mla.online_softmax' and its 'mla.accumulate'}}
  %out = mla.online_reduce %q, %view lossy(fp8)
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x8xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    mla.yield %row, %zero : tensor<128xbf16>, f32
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>, %sum: f32):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    %next = mla.reduce add %products : tensor<?xf32> -> f32
    mla.yield %next : f32
  } epilogue {
  ^bb0(%sum: f32):
    mla.yield %sum : f32
  }
  return
}

// -----

func.func @causal_parts(%q: tensor<?x8x128xbf16>, %zero: f32, %cache: tensor<?x1x128xbf16>) {
  %own = mla.gather_kv %cache : tensor<?x1x128xbf16> -> !mla.kv<128xbf16>
  %both = mla.concat_kv %own, %own : !mla.kv<128xbf16>
  // expected-error @below {{'mla.online_reduce' op cannot be 'causal' over several views, whose keys have no common positions}}
  %out = mla.online_reduce %q, %both causal
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x8xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    mla.yield %row, %zero : tensor<128xbf16>, f32
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>, %sum: f32):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    %next = mla.reduce add %products : tensor<?xf32> -> f32
    mla.yield %next : f32
  } epilogue {
  ^bb0(%sum: f32):
    mla.yield %sum : f32
  }
  return
}

// -----

func.func @whole_row(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>) {
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x8x128xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    %zeros = arith.constant dense<0.0> : tensor<128xf32>
    mla.yield %row, %zeros : tensor<128xbf16>, tensor<128xf32>
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>, %sum: tensor<128xf32>):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    %next = mla.accumulate %sum, %products, %keys : tensor<128xf32>, tensor<?xf32>, !mla.kv<128xbf16>
    mla.yield %next : tensor<128xf32>
  } epilogue {
  ^bb0(%sum: tensor<128xf32>):
    // expected-error @below {{'mla.reduce' op cannot reduce whole rows of the state, whose columns are shared out; apply it to the result}}
    %total = mla.reduce add %sum : tensor<128xf32> -> f32
    mla.yield %sum : tensor<128xf32>
  }
  return
}

// -----

func.func @far_swap(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>) {
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x8x128xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    %zeros = arith.constant dense<0.0> : tensor<128xf32>
    mla.yield %row, %zeros : tensor<128xbf16>, tensor<128xf32>
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>, %sum: tensor<128xf32>):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    %next = mla.accumulate %sum, %products, %keys : tensor<128xf32>, tensor<?xf32>, !mla.kv<128xbf16>
    mla.yield %next : tensor<128xf32>
  } epilogue {
  ^bb0(%sum: tensor<128xf32>):
    // expected-error @below {{'mla.swap_features' op must keep each of the accumulator's 128 columns among its own 64, but has 'tensor<128xf32>'}}
    %swapped = mla.swap_features %sum by 64 : tensor<128xf32>
    mla.yield %sum : tensor<128xf32>
  }
  return
}

// -----

func.func @large_group(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>) {
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x8x128xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    %zeros = arith.constant dense<0.0> : tensor<128xf32>
    mla.yield %row, %zeros : tensor<128xbf16>, tensor<128xf32>
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>, %sum: tensor<128xf32>):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    %next = mla.accumulate %sum, %products, %keys : tensor<128xf32>, tensor<?xf32>, !mla.kv<128xbf16>
    mla.yield %next : tensor<128xf32>
  } epilogue {
  ^bb0(%sum: tensor<128xf32>):
    // expected-error @below {{'mla.reduce' op must keep each of the accumulator's 128 columns among its own 64, but has 'tensor<1xf32>'}}
    %total = mla.reduce add %sum : tensor<128xf32> -> tensor<1xf32>
    mla.yield %sum : tensor<128xf32>
  }
  return
}

// -----

func.func @no_features(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>, %zero: f32) {
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x8x128xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    %zeros = arith.constant dense<0.0> : tensor<128xf32>
    mla.yield %row, %zeros : tensor<128xbf16>, tensor<128xf32>
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>, %sum: tensor<128xf32>):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    %next = mla.accumulate %sum, %products, %keys : tensor<128xf32>, tensor<?xf32>, !mla.kv<128xbf16>
    mla.yield %next : tensor<128xf32>
  } epilogue {
  ^bb0(%sum: tensor<128xf32>):
    // expected-error @below {{'mla.map' op expects feature vectors of 1 to 2048 elements}}
    %none = mla.map -> tensor<0xf32> {
      mla.yield %zero : f32
    }
    mla.yield %sum : tensor<128xf32>
  }
  return
}

// -----

func.func @dot_width(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>, %zero: f32) {
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x8xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    mla.yield %row, %zero : tensor<128xbf16>, f32
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>, %sum: f32):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    %short = arith.constant dense<0.0> : tensor<64xbf16>
    // expected-error @below {{'mla.dot' op expects a row like those of '!mla.kv<128xbf16>', but found 'tensor<64xbf16>'}}
    %more = mla.dot %short, %keys : tensor<64xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    %next = mla.reduce add %products : tensor<?xf32> -> f32
    mla.yield %next : f32
  } epilogue {
  ^bb0(%sum: f32):
    mla.yield %sum : f32
  }
  return
}

// -----

func.func @as_stored(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>, %zero: f32) {
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x8xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    mla.yield %row, %zero : tensor<128xbf16>, f32
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>, %sum: f32):
    // expected-error @below {{'mla.dot' op can return scales, or be 'as_stored', only in a step that ends in 'mla.emit'}}
    %products = mla.dot %row, %keys as_stored : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    %next = mla.reduce add %products : tensor<?xf32> -> f32
    mla.yield %next : f32
  } epilogue {
  ^bb0(%sum: f32):
    mla.yield %sum : f32
  }
  return
}

// -----

func.func @sum_without_emit(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>, %zero: f32) {
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x8xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    mla.yield %row, %zero : tensor<128xbf16>, f32
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>, %sum: f32):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    // expected-error @below {{'mla.sum_heads' op can be only in a step that ends in 'mla.emit'}}
    %sums = mla.sum_heads %products by %zero : tensor<?xf32>
    %next = mla.reduce add %products : tensor<?xf32> -> f32
    mla.yield %next : f32
  } epilogue {
  ^bb0(%sum: f32):
    mla.yield %sum : f32
  }
  return
}

// -----

func.func @key_groups(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>, %zero: f32) {
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x8xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    mla.yield %row, %zero : tensor<128xbf16>, f32
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>, %sum: f32):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    // expected-error @below {{'mla.reduce' op expects groups of a power of two of features}}
    %sums = mla.reduce add %products : tensor<?xf32> -> tensor<2xf32>
    %next = mla.reduce add %products : tensor<?xf32> -> f32
    mla.yield %next : f32
  } epilogue {
  ^bb0(%sum: f32):
    mla.yield %sum : f32
  }
  return
}

// -----

func.func @keys_and_features(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>, %zero: f32) {
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x8xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    mla.yield %row, %zero : tensor<128xbf16>, f32
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>, %sum: f32):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    // expected-error @below {{'mla.map' op cannot compute 'tensor<?xf32>' from 'tensor<128xbf16>'}}
    %mixed = mla.map %row : tensor<128xbf16> -> tensor<?xf32> {
    ^bb0(%element: bf16):
      mla.yield %zero : f32
    }
    %next = mla.reduce add %products : tensor<?xf32> -> f32
    mla.yield %next : f32
  } epilogue {
  ^bb0(%sum: f32):
    mla.yield %sum : f32
  }
  return
}

// -----

func.func @tile_in_step(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>, %zero: f32,
    %tile: tensor<16x64xf32>, %maxima: tensor<16xf32>) {
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x8xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    mla.yield %row, %zero : tensor<128xbf16>, f32
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>, %sum: f32):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    // expected-error @below {{'mla.online_softmax' op expects a key vector in a 'step', and tiles outside row programs}}
    %results:4 = mla.online_softmax %tile, %maxima, %maxima : tensor<16x64xf32>, tensor<16xf32>
    %next = mla.reduce add %products : tensor<?xf32> -> f32
    mla.yield %next : f32
  } epilogue {
  ^bb0(%sum: f32):
    mla.yield %sum : f32
  }
  return
}

// -----

func.func @vector_max(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>, %zero: f32,
    %maxima: tensor<16xf32>) {
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x8xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    mla.yield %row, %zero : tensor<128xbf16>, f32
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>, %sum: f32):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    // expected-error @below {{'mla.online_softmax' op expects a scalar 'max' for a key vector, and a vector for a tile}}
    %results:4 = mla.online_softmax %products, %maxima, %maxima : tensor<?xf32>, tensor<16xf32>
    %next = mla.reduce add %products : tensor<?xf32> -> f32
    mla.yield %next : f32
  } epilogue {
  ^bb0(%sum: f32):
    mla.yield %sum : f32
  }
  return
}

// -----

func.func @scale_in_step(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>, %zero: f32) {
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x8xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    mla.yield %row, %zero : tensor<128xbf16>, f32
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>, %sum: f32):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    // expected-error @below {{'mla.online_softmax' op can have no 'scale', 'slack', 'rounding' or 'fall' in a 'step'}}
    %results:4 = mla.online_softmax %products, %sum, %sum scale(%zero) : tensor<?xf32>, f32
    %next = mla.reduce add %products : tensor<?xf32> -> f32
    mla.yield %next : f32
  } epilogue {
  ^bb0(%sum: f32):
    mla.yield %sum : f32
  }
  return
}

// -----

func.func @peak_type(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>, %zero: f32,
    %maxima: tensor<16xf32>) {
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x8xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    mla.yield %row, %zero : tensor<128xbf16>, f32
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>, %sum: f32):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    // expected-error @below {{'mla.online_softmax' op expects 'peak' and its result to have the type of 'max'}}
    %results:5 = mla.online_softmax %products, %sum, %sum peak(%maxima : tensor<16xf32> -> f32)
        : tensor<?xf32>, f32
    %next = mla.reduce add %products : tensor<?xf32> -> f32
    mla.yield %next : f32
  } epilogue {
  ^bb0(%sum: f32):
    mla.yield %sum : f32
  }
  return
}

// -----

func.func @outer_values(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>) {
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x8x128xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    %zeros = arith.constant dense<0.0> : tensor<128xf32>
    mla.yield %row, %zeros : tensor<128xbf16>, tensor<128xf32>
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>, %sum: tensor<128xf32>):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    // expected-error @below {{'mla.accumulate' op expects a feature vector, a scalar 'scale' if any, and the step's keys}}
    %next = mla.accumulate %sum, %products, %view : tensor<128xf32>, tensor<?xf32>, !mla.kv<128xbf16>
    mla.yield %next : tensor<128xf32>
  } epilogue {
  ^bb0(%sum: tensor<128xf32>):
    mla.yield %sum : tensor<128xf32>
  }
  return
}

// -----

func.func @own_values(%q: tensor<?x8x128xbf16>, %cache: tensor<?x1x128xbf16>,
    %values: tensor<?x1x64xbf16>) {
  %own = mla.gather_kv %cache values(%values : tensor<?x1x64xbf16>)
      : tensor<?x1x128xbf16> -> !mla.kv<128xbf16>
  %out = mla.online_reduce %q, %own
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x8x128xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    %zeros = arith.constant dense<0.0> : tensor<128xf32>
    mla.yield %row, %zeros : tensor<128xbf16>, tensor<128xf32>
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>, %sum: tensor<128xf32>):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    // expected-error @below {{'mla.accumulate' op expects 'acc' to be 64 wide, as the view's 'values' are, but found 'tensor<128xf32>'}}
    %next = mla.accumulate %sum, %products, %keys : tensor<128xf32>, tensor<?xf32>, !mla.kv<128xbf16>
    mla.yield %next : tensor<128xf32>
  } epilogue {
  ^bb0(%sum: tensor<128xf32>):
    mla.yield %sum : tensor<128xf32>
  }
  return
}

// -----

func.func @sum_width(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>, %zero: f32) {
  %out = mla.online_reduce %q, %view
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x8xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x128xbf16> -> tensor<128xbf16>
    mla.yield %row, %zero : tensor<128xbf16>, f32
  } step {
  ^bb0(%keys: !mla.kv<128xbf16>, %row: tensor<128xbf16>, %sum: f32):
    %products = mla.dot %row, %keys : tensor<128xbf16>, !mla.kv<128xbf16> -> tensor<?xf32>
    %wide = arith.constant dense<0.0> : tensor<192xf32>
    // expected-error @below {{'mla.accumulate' op expects the width of 'acc' to be a multiple of 16 up to 128, but found 'tensor<192xf32>'}}
    %more = mla.accumulate %wide, %products, %keys : tensor<192xf32>, tensor<?xf32>, !mla.kv<128xbf16>
    %next = mla.reduce add %products : tensor<?xf32> -> f32
    mla.yield %next : f32
  } epilogue {
  ^bb0(%sum: f32):
    mla.yield %sum : f32
  }
  return
}

// -----

func.func @keys_outside(%zero: f32, %list: tensor<?xf32>) {
  // expected-error @below {{'mla.online_softmax' op expects a key vector in a 'step', and tiles outside row programs}}
  %results:4 = mla.online_softmax %list, %zero, %zero : tensor<?xf32>, f32
  return
}

// -----

func.func @padded_query(%q: tensor<?x8x80xbf16>, %view: !mla.kv<80xbf16>) {
  %out = mla.online_reduce %q, %view : tensor<?x8x80xbf16>, !mla.kv<80xbf16> -> tensor<?x8x?xf32>
  prologue {
    %row = mla.row %q : tensor<?x8x80xbf16> -> tensor<80xbf16>
    // expected-error @below {{'mla.map' op needs keys and values whose widths are multiples of 64}}
    %grown = mla.map %row : tensor<80xbf16> -> tensor<80xbf16> {
    ^bb0(%element: bf16):
      %result = math.exp %element : bf16
      mla.yield %result : bf16
    }
    mla.yield %grown : tensor<80xbf16>
  } step {
  ^bb0(%keys: !mla.kv<80xbf16>, %row: tensor<80xbf16>):
    %products = mla.dot %row, %keys : tensor<80xbf16>, !mla.kv<80xbf16> -> tensor<?xf32>
    mla.emit %products : tensor<?xf32>
  }
  return
}
