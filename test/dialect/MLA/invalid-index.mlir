// RUN: mla-opt --split-input-file --verify-diagnostics %s

func.func @two_weights(%q: tensor<?x4x64xbf16>, %keys: !mla.kv<64xbf16>, %weights: tensor<?x4xf32>) {
  // expected-error @below {{'mla.index_scores' op cannot have both 'weights' and 'unit_weights'}}
  %scores = mla.index_scores %q, %keys weights(%weights : tensor<?x4xf32>) unit_weights
      : tensor<?x4x64xbf16>, !mla.kv<64xbf16> -> tensor<?x1x?xf32>
  return
}

// -----

func.func @block_size(%q: tensor<?x4x64xbf16>, %keys: !mla.kv<64xbf16>) {
  // expected-error @below {{'mla.index_scores' op expects a 'block' that is a power of two up to 128, but found 48}}
  %scores = mla.index_scores %q, %keys block(48)
      : tensor<?x4x64xbf16>, !mla.kv<64xbf16> -> tensor<?x4x?xf32>
  return
}

// -----

func.func @block_range(%q: tensor<?x4x64xbf16>, %keys: !mla.kv<64xbf16>, %ends: tensor<?xi32>) {
  // expected-error @below {{'mla.index_scores' op cannot have 'starts' or 'ends' with scores for each head}}
  %scores = mla.index_scores %q, %keys block(64) ends(%ends : tensor<?xi32>)
      : tensor<?x4x64xbf16>, !mla.kv<64xbf16> -> tensor<?x4x?xf32>
  return
}

// -----

func.func @relative_to_nothing(%q: tensor<?x4x64xbf16>, %keys: !mla.kv<64xbf16>) {
  // expected-error @below {{'mla.index_scores' op expects 'starts' for its columns to be 'relative' to}}
  %scores = mla.index_scores %q, %keys block(64) relative
      : tensor<?x4x64xbf16>, !mla.kv<64xbf16> -> tensor<?x4x?xf32>
  return
}

// -----

func.func @indexed(%q: tensor<?x4x64xbf16>, %cache: tensor<?x1x64xbf16>, %indices: tensor<?x1x?xi32>) {
  %keys = mla.gather_kv %cache[%indices] : tensor<?x1x64xbf16>, tensor<?x1x?xi32> -> !mla.kv<64xbf16>
  // expected-error @below {{'mla.index_scores' op scores a view with 'indices', so expects sums over heads, with no 'block' and not 'relative'}}
  %scores = mla.index_scores %q, %keys block(64)
      : tensor<?x4x64xbf16>, !mla.kv<64xbf16> -> tensor<?x4x?xf32>
  return
}

// -----

func.func @scores_rank(%q: tensor<?x4x64xbf16>, %keys: !mla.kv<64xbf16>) {
  // expected-error @below {{'mla.index_scores' op expects 'scores' of shape [queries, groups, columns]}}
  %scores = mla.index_scores %q, %keys block(64)
      : tensor<?x4x64xbf16>, !mla.kv<64xbf16> -> tensor<?x?xf32>
  return
}

// -----

func.func @weights_heads(%q: tensor<?x4x64xbf16>, %keys: !mla.kv<64xbf16>, %weights: tensor<?x8xf32>) {
  // expected-error @below {{'mla.index_scores' op 'weights' has 8 heads, but 'query' has 4}}
  %scores = mla.index_scores %q, %keys weights(%weights : tensor<?x8xf32>)
      : tensor<?x4x64xbf16>, !mla.kv<64xbf16> -> tensor<?x4x?xf32>
  return
}

// -----

func.func @query_width(%q: tensor<?x4x128xbf16>, %keys: !mla.kv<64xbf16>) {
  // expected-error @below {{'mla.index_scores' op expects 'query' to have rows of 64}}
  %scores = mla.index_scores %q, %keys block(64)
      : tensor<?x4x128xbf16>, !mla.kv<64xbf16> -> tensor<?x4x?xf32>
  return
}

// -----

func.func @query_type(%q: tensor<?x4x64xf16>, %keys: !mla.kv<64xbf16>) {
  // expected-error @below {{'mla.index_scores' op expects 'query' to have the rows of}}
  %scores = mla.index_scores %q, %keys block(64)
      : tensor<?x4x64xf16>, !mla.kv<64xbf16> -> tensor<?x4x?xf32>
  return
}

// -----

func.func @two_column_counts(%q: tensor<?x4x64xbf16>, %keys: !mla.kv<64xbf16>, %n: i32) {
  // expected-error @below {{'mla.index_scores' op has 'columns', so expects a dynamic last axis}}
  %scores = mla.index_scores %q, %keys block(64) columns(%n)
      : tensor<?x4x64xbf16>, !mla.kv<64xbf16> -> tensor<?x4x8xf32>
  return
}

// -----

func.func @one_row(%scores: tensor<?xf32>) {
  // expected-error @below {{'mla.topk' op expects 'scores' of 2 to 4 axes}}
  %indices = mla.topk %scores : tensor<?xf32> -> tensor<8xi32>
  return
}

// -----

func.func @no_k(%scores: tensor<?x?xf32>) {
  // expected-error @below {{'mla.topk' op expects 'k', or a last axis of at most 4096}}
  %indices = mla.topk %scores : tensor<?x?xf32> -> tensor<?x?xi32>
  return
}

// -----

func.func @large_k(%scores: tensor<?x?xf32>) {
  // expected-error @below {{'mla.topk' op expects 'k', or a last axis of at most 4096}}
  %indices = mla.topk %scores : tensor<?x?xf32> -> tensor<?x4097xi32>
  return
}

// -----

func.func @two_ks(%scores: tensor<?x?xf32>, %k: i32) {
  // expected-error @below {{'mla.topk' op has 'k', so expects a dynamic last axis}}
  %indices = mla.topk %scores k(%k) : tensor<?x?xf32> -> tensor<?x8xi32>
  return
}

// -----

func.func @lengths_rank(%scores: tensor<?x?xf32>, %lengths: tensor<?x?xi32>) {
  // expected-error @below {{'mla.topk' op expects 'lengths' to have the first 1 to 1 axes of 'scores'}}
  %indices = mla.topk %scores lengths(%lengths : tensor<?x?xi32>) : tensor<?x?xf32> -> tensor<?x8xi32>
  return
}

// -----

func.func @no_page_size(%scores: tensor<?x?xf32>, %table: tensor<?x?xi32>) {
  // expected-error @below {{'mla.topk' op expects both 'table' and 'page_size', or neither}}
  %indices = mla.topk %scores table(%table : tensor<?x?xi32>) : tensor<?x?xf32> -> tensor<?x8xi32>
  return
}

// -----

func.func @rows(%scores: tensor<3x?xf32>) {
  // expected-error @below {{'mla.topk' op 'indices' has 4 rows, but 'scores' has 3}}
  %indices = mla.topk %scores : tensor<3x?xf32> -> tensor<4x8xi32>
  return
}

// -----

func.func @hidden(%q: tensor<?x4x128xbf16>, %keys: !mla.kv<128xbf16>) {
  %scores = mla.index_scores %q, %keys block(16) : tensor<?x4x128xbf16>, !mla.kv<128xbf16> -> tensor<?x4x?xf32>
  // expected-error @below {{'mla.topk' op cannot have 'keep_hidden' over 'mla.index_scores'}}
  %indices = mla.topk %scores keep_hidden : tensor<?x4x?xf32> -> tensor<?x4x8xi32>
  return
}

// -----

func.func @slots_of_no_cache(%scores: tensor<?x?xf32>) {
  // expected-error @below {{'mla.topk' op can have 'slots' only over an op's scores for each key}}
  %indices = mla.topk %scores slots : tensor<?x?xf32> -> tensor<?x8xi32>
  return
}

// -----

func.func @slots_twice(%q: tensor<?x4x128xbf16>, %keys: !mla.kv<128xbf16>, %w: tensor<?x4xf32>, %k: tensor<?x1x128xbf16>, %o: tensor<?xi32>) {
  %scores = mla.index_scores %q, %keys weights(%w : tensor<?x4xf32>) : tensor<?x4x128xbf16>, !mla.kv<128xbf16> -> tensor<?x1x?xf32>
  %slots = mla.topk %scores slots : tensor<?x1x?xf32> -> tensor<?x1x8xi32>
  // expected-error @below {{has a 'table' or 'offsets', but its indices are 'slots' already}}
  %view = mla.gather_kv %k[%slots] offsets(%o : tensor<?xi32>) : tensor<?x1x128xbf16>, tensor<?x1x8xi32> -> !mla.kv<128xbf16>
  return
}

// -----

func.func @relative(%q: tensor<?x4x128xbf16>, %k: tensor<?x1x128xbf16>, %w: tensor<?x4xf32>, %s: tensor<?xi32>) {
  %keys = mla.gather_kv %k : tensor<?x1x128xbf16> -> !mla.kv<128xbf16>
  %scores = mla.index_scores %q, %keys weights(%w : tensor<?x4xf32>) starts(%s : tensor<?xi32>) relative
      : tensor<?x4x128xbf16>, !mla.kv<128xbf16> -> tensor<?x1x?xf32>
  %indices = mla.topk %scores : tensor<?x1x?xf32> -> tensor<?x1x8xi32>
  // A view with a stretch for each request counts from its start too.
  %own = mla.gather_kv %k[%indices] offsets(%s : tensor<?xi32>) : tensor<?x1x128xbf16>, tensor<?x1x8xi32> -> !mla.kv<128xbf16>
  // expected-error @below {{its indices count from each query's start; drop 'relative'}}
  %view = mla.gather_kv %k[%indices] : tensor<?x1x128xbf16>, tensor<?x1x8xi32> -> !mla.kv<128xbf16>
  return
}

// -----

func.func @window(%q: tensor<?x4x128xbf16>, %k: tensor<?x1x128xbf16>, %w: tensor<?x4xf32>, %s: tensor<?xi32>) {
  %keys = mla.gather_kv %k : tensor<?x1x128xbf16> -> !mla.kv<128xbf16>
  %scores = mla.index_scores %q, %keys weights(%w : tensor<?x4xf32>)
      : tensor<?x4x128xbf16>, !mla.kv<128xbf16> -> tensor<?x1x?xf32>
  %indices = mla.topk %scores starts(%s : tensor<?xi32>) : tensor<?x1x?xf32> -> tensor<?x1x8xi32>
  // expected-error @below {{its indices count from each query's start; drop the 'starts' of 'mla.topk'}}
  %view = mla.gather_kv %k[%indices] : tensor<?x1x128xbf16>, tensor<?x1x8xi32> -> !mla.kv<128xbf16>
  return
}

// -----

func.func @starts_twice(%q: tensor<?x4x128xbf16>, %keys: !mla.kv<128xbf16>, %w: tensor<?x4xf32>, %s: tensor<?xi32>) {
  %scores = mla.index_scores %q, %keys weights(%w : tensor<?x4xf32>) starts(%s : tensor<?xi32>) relative
      : tensor<?x4x128xbf16>, !mla.kv<128xbf16> -> tensor<?x1x?xf32>
  // expected-error @below {{'mla.topk' op would apply 'starts' a second time}}
  %indices = mla.topk %scores starts(%s : tensor<?xi32>) : tensor<?x1x?xf32> -> tensor<?x1x8xi32>
  return
}

// -----

func.func @other_blocks(%q: tensor<?x1x128xbf16>, %keys: !mla.kv<128xbf16>, %k: tensor<?x1x128xbf16>) {
  %scores = mla.index_scores %q, %keys block(128) : tensor<?x1x128xbf16>, !mla.kv<128xbf16> -> tensor<?x1x?xf32>
  %indices = mla.topk %scores : tensor<?x1x?xf32> -> tensor<?x1x8xi32>
  // expected-error @below {{reads blocks of 64, but its indices were chosen among blocks of 128}}
  %view = mla.gather_kv %k[%indices] block(64) : tensor<?x1x128xbf16>, tensor<?x1x8xi32> -> !mla.kv<128xbf16>
  return
}

// -----

func.func @score_arguments(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>) {
  // expected-error @below {{'mla.index_scores' op expects the score region to take (f32, index, index, index, index)}}
  %scores = mla.index_scores %q, %view block(16)
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x8x?xf32> score {
  ^bb0(%s: f32):
    mla.yield %s : f32
  }
  return
}

// -----

func.func @score_result(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>) {
  // expected-error @below {{'mla.index_scores' op expects the score region to end in 'mla.yield' of one f32}}
  %scores = mla.index_scores %q, %view block(16)
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x8x?xf32> score {
  ^bb0(%s: f32, %request: index, %head: index, %query: index, %key: index):
    mla.yield %s, %s : f32, f32
  }
  return
}

// -----

func.func @score_op(%q: tensor<?x8x128xbf16>, %view: !mla.kv<128xbf16>) {
  %scores = mla.index_scores %q, %view block(16)
      : tensor<?x8x128xbf16>, !mla.kv<128xbf16> -> tensor<?x8x?xf32> score {
  ^bb0(%s: f32, %request: index, %head: index, %query: index, %key: index):
    // expected-error @below {{'tensor.splat' op is not allowed in a score region}}
    %both = tensor.splat %s : tensor<2xf32>
    mla.yield %s : f32
  }
  return
}

// -----

func.func @narrow_blocks(%q: tensor<?x4x64xbf16>, %keys: !mla.kv<64xbf16>) {
  // expected-error @below {{'mla.index_scores' op expects scores of f32 for a 'block'}}
  %scores = mla.index_scores %q, %keys unit_weights block(8)
      : tensor<?x4x64xbf16>, !mla.kv<64xbf16> -> tensor<?x1x?xbf16>
  return
}

// -----

func.func @tail_of_tokens(%q: tensor<?x4x64xbf16>, %keys: !mla.kv<64xbf16>) {
  %scores = mla.index_scores %q, %keys unit_weights causal
      : tensor<?x4x64xbf16>, !mla.kv<64xbf16> -> tensor<?x1x?xf32>
  // expected-error @below {{'mla.topk' op can have a 'tail' only over an op's scores for each key, which are 'causal' with a 'key_stride'}}
  %indices = mla.topk %scores tail : tensor<?x1x?xf32> -> tensor<?x1x9xi32>
  return
}

// -----

func.func @tail_of_slots(%q: tensor<?x4x64xbf16>, %keys: !mla.kv<64xbf16>) {
  %scores = mla.index_scores %q, %keys unit_weights causal key_stride(4)
      : tensor<?x4x64xbf16>, !mla.kv<64xbf16> -> tensor<?x1x?xf32>
  // expected-error @below {{'mla.topk' op cannot have a 'tail' with candidates, 'slots' or 'starts' of its own}}
  %indices = mla.topk %scores tail slots : tensor<?x1x?xf32> -> tensor<?x1x9xi32>
  return
}

// -----

func.func @no_room_for_tail(%q: tensor<?x4x64xbf16>, %keys: !mla.kv<64xbf16>) {
  %scores = mla.index_scores %q, %keys unit_weights causal key_stride(4)
      : tensor<?x4x64xbf16>, !mla.kv<64xbf16> -> tensor<?x1x?xf32>
  // expected-error @below {{'mla.topk' op expects a column for its 'tail'}}
  %indices = mla.topk %scores tail : tensor<?x1x?xf32> -> tensor<?x1x0xi32>
  return
}

// -----

func.func @columns_as_keys(%q: tensor<?x4x64xbf16>, %cache: tensor<?x1x64xbf16>, %candidates: tensor<?x1x9xi32>) {
  %keys = mla.gather_kv %cache[%candidates] : tensor<?x1x64xbf16>, tensor<?x1x9xi32> -> !mla.kv<64xbf16>
  %scores = mla.index_scores %q, %keys unit_weights : tensor<?x4x64xbf16>, !mla.kv<64xbf16> -> tensor<?x1x?xf32>
  %indices = mla.topk %scores : tensor<?x1x?xf32> -> tensor<?x1x4xi32>
  // expected-error @below {{'mla.gather_kv' op takes its indices for positions, but they count candidates}}
  %view = mla.gather_kv %cache[%indices] : tensor<?x1x64xbf16>, tensor<?x1x4xi32> -> !mla.kv<64xbf16>
  return
}

// -----

func.func @no_rows(%indices: tensor<?xi32>) {
  // expected-error @below {{'mla.sort_indices' op expects 'indices' of 2 to 4 axes}}
  %sorted = mla.sort_indices %indices : tensor<?xi32> -> tensor<?xi32>
  return
}

// -----

func.func @length_of_each_slot(%indices: tensor<?x?xi32>, %lengths: tensor<?x?xi32>) {
  // expected-error @below {{'mla.sort_indices' op expects 'lengths' to have the first 1 to 1 axes of 'indices'}}
  %sorted = mla.sort_indices %indices lengths(%lengths : tensor<?x?xi32>) : tensor<?x?xi32> -> tensor<?x?xi32>
  return
}

// -----

func.func @other_slots(%indices: tensor<?x8xi32>) {
  // expected-error @below {{'mla.sort_indices' op 'sorted' has 4 slots, but 'indices' has 8}}
  %sorted = mla.sort_indices %indices : tensor<?x8xi32> -> tensor<?x4xi32>
  return
}

// -----

func.func @huge_blocks(%q: tensor<?x4x64xbf16>, %keys: !mla.kv<64xbf16>) {
  // expected-error @below {{'mla.index_scores' op expects a 'block' of at most 1073741824 keys}}
  %scores = mla.index_scores %q, %keys unit_weights block(1073741825)
      : tensor<?x4x64xbf16>, !mla.kv<64xbf16> -> tensor<?x1x?xf32>
  return
}
