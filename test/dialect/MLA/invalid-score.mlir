// RUN: mla-opt --split-input-file --verify-diagnostics %s

func.func @arguments(%q: tensor<?x?x64xf16>, %scale: f32, %view: !mla.kv<64xf16>) {
  // expected-error @below {{'mla.attention' op expects the score region to take (f32, index, index, index, index)}}
  %results:2 = mla.attention %q, %view scale(%scale)
      : tensor<?x?x64xf16>, !mla.kv<64xf16> -> tensor<?x?x64xf16>, tensor<?x?xf32> score {
  ^bb0(%s: f32):
    mla.yield %s : f32
  }
  return
}

// -----

func.func @terminator(%q: tensor<?x?x64xf16>, %scale: f32, %view: !mla.kv<64xf16>) {
  // expected-error @below {{'mla.attention' op expects the score region to end in 'mla.yield'}}
  %results:2 = mla.attention %q, %view scale(%scale)
      : tensor<?x?x64xf16>, !mla.kv<64xf16> -> tensor<?x?x64xf16>, tensor<?x?xf32> score {
  ^bb0(%s: f32, %request: index, %head: index, %query: index, %key: index):
    llvm.unreachable
  }
  return
}

// -----

func.func @other_dialect(%q: tensor<?x?x64xf16>, %scale: f32, %view: !mla.kv<64xf16>) {
  %results:2 = mla.attention %q, %view scale(%scale)
      : tensor<?x?x64xf16>, !mla.kv<64xf16> -> tensor<?x?x64xf16>, tensor<?x?xf32> score {
  ^bb0(%s: f32, %request: index, %head: index, %query: index, %key: index):
    // expected-error @below {{'tensor.empty' op is not allowed in a score region}}
    %empty = tensor.empty() : tensor<4xf32>
    mla.yield %s : f32
  }
  return
}

// -----

func.func @not_scalar(%q: tensor<?x?x64xf16>, %scale: f32, %view: !mla.kv<64xf16>) {
  %results:2 = mla.attention %q, %view scale(%scale)
      : tensor<?x?x64xf16>, !mla.kv<64xf16> -> tensor<?x?x64xf16>, tensor<?x?xf32> score {
  ^bb0(%s: f32, %request: index, %head: index, %query: index, %key: index):
    // expected-error @below {{'arith.negf' op is not allowed in a score region}}
    %negated = arith.negf %q : tensor<?x?x64xf16>
    mla.yield %s : f32
  }
  return
}

// -----

func.func @yielded_type(%q: tensor<?x?x64xf16>, %scale: f32, %view: !mla.kv<64xf16>) {
  // expected-error @below {{'mla.attention' op expects the score region to end in 'mla.yield' of one f32}}
  %results:2 = mla.attention %q, %view scale(%scale)
      : tensor<?x?x64xf16>, !mla.kv<64xf16> -> tensor<?x?x64xf16>, tensor<?x?xf32> score {
  ^bb0(%s: f32, %request: index, %head: index, %query: index, %key: index):
    "mla.yield"(%key) : (index) -> ()
  }
  return
}

// -----

func.func @stray_yield(%s: f32) {
  // expected-error @below {{'mla.yield' op expects parent op to be one of 'mla.attention, mla.index_scores, mla.map, mla.map_rows, mla.online_reduce'}}
  mla.yield %s : f32
}
