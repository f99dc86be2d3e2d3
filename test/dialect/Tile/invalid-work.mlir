// RUN: mla-opt --split-input-file --verify-diagnostics %s

func.func @fixed_parts(%n: i32) {
  // expected-error @below {{'mla_tile.plan_work' op expects 'merged' and 'equal_rows' with 'parts_of'}}
  %results:6 = mla_tile.plan_work sequences(%n) rows(%n) length(%n) may_split parts_of(256)
      under <heads = 64, tokens = 64>
  return
}

// -----

mla_tile.kernel @no_mailbox() attributes {cluster = 2} {
  %requests = mla_tile.table 1
  // expected-error @below {{'mla_tile.attempt' op expects 'through' if, and only if, it is in a cluster}}
  %attempt = mla_tile.attempt %requests
}

// -----

func.func @merged(%n: i32) {
  // expected-error @below {{'mla_tile.plan_work' op expects 'may_split' with 'merged'}}
  %results:6 = mla_tile.plan_work sequences(%n) rows(%n) length(%n) merged
      under <heads = 64, tokens = 64>
  return
}

// -----

func.func @incomplete(%n: i32) {
  // expected-error @below {{'mla_tile.plan_work' op expects the schedule to have 'heads' and 'tokens'}}
  %results:6 = mla_tile.plan_work sequences(%n) rows(%n) length(%n) under <heads = 64>
  return
}

// -----

mla_tile.kernel @measure(%n: i32, %work: !mla_tile.work) {
  // expected-error @below {{'mla_tile.for_each_item' op expects 'measure' to take one i32, and to yield two}}
  mla_tile.for_each_item %work sequences(%n) length(%n) measure {
  ^bb0(%sequence: i32):
    mla_tile.yield %n : i32
  } do {
  ^bb0(%sequence: i32, %first_row: i32, %last_row: i32, %begin: i32, %end: i32,
       %is_whole: i1, %partial_row: i32):
    mla_tile.yield
  }
}

// -----

mla_tile.kernel @item_arguments(%n: i32, %work: !mla_tile.work) {
  // expected-error @below {{'mla_tile.for_each_item' op expects its body to take ('i32', 'i32', 'i32', 'i32', 'i32', 'i1', 'i32'), and to yield nothing}}
  mla_tile.for_each_item %work sequences(%n) length(%n) measure {
  ^bb0(%sequence: i32):
    mla_tile.yield %n, %n : i32, i32
  } do {
  ^bb0(%sequence: i32):
    mla_tile.yield
  }
}

// -----

mla_tile.kernel @item_yields(%n: i32, %work: !mla_tile.work) {
  // expected-error @below {{'mla_tile.for_each_item' op expects its body to take ('i32', 'i32', 'i32', 'i32', 'i32', 'i1', 'i32'), and to yield nothing}}
  mla_tile.for_each_item %work sequences(%n) length(%n) measure {
  ^bb0(%sequence: i32):
    mla_tile.yield %n, %n : i32, i32
  } do {
  ^bb0(%sequence: i32, %first_row: i32, %last_row: i32, %begin: i32, %end: i32,
       %is_whole: i1, %partial_row: i32):
    mla_tile.yield %n : i32
  }
}

// -----

func.func @merge_input(%q: memref<?x64xf16>, %splits: memref<?x8xi32>, %size: i32) {
  // expected-error @below {{'mla_tile.merge_splits' op expects its region to take each input, as a tensor}}
  mla_tile.merge_splits inputs(%q : memref<?x64xf16>) splits(%splits : memref<?x8xi32>) sizes(%size, %size, %size) {
  ^bb0(%rows: tensor<?x64xbf16>):
  }
  return
}

// -----

func.func @merge_output(%out: memref<?x64xf16>, %splits: memref<?x8xi32>, %size: i32) {
  // expected-error @below {{expects its region to yield a tensor for each output}}
  mla_tile.merge_splits outputs(%out : memref<?x64xf16>) splits(%splits : memref<?x8xi32>) sizes(%size, %size, %size) {
  }
  return
}
