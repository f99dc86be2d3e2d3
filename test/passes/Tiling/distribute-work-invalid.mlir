// RUN: mla-opt --mla-distribute-work --split-input-file --verify-diagnostics %s

func.func @twice(%blocks: index) {
  mla_tile.launch @kernels::@empty blocks(%blocks) (%blocks) : index
  // expected-error @below {{launches a kernel that another launch does}}
  mla_tile.launch @kernels::@empty blocks(%blocks) (%blocks) : index
  return
}
module @kernels {
  mla_tile.kernel @empty(%unused: index) {
    mla_tile.yield
  }
}

// -----

func.func @unplanned(%blocks: index, %work: !mla_tile.work, %n: i32) {
  mla_tile.launch @kernels::@items blocks(%blocks) (%work, %n) : !mla_tile.work, i32
  return
}
module @kernels {
  mla_tile.kernel @items(%work: !mla_tile.work, %n: i32) {
    // expected-error @below {{expects its launch to pass the result of 'mla_tile.plan_work'}}
    mla_tile.for_each_item %work sequences(%n) length(%n) measure {
    ^bb0(%sequence: i32):
      mla_tile.yield %n, %n : i32, i32
    } do {
    ^bb0(%sequence: i32, %first_row: i32, %last_row: i32, %begin: i32, %end: i32, %is_whole: i1, %partial_row: i32):
    }
  }
}
