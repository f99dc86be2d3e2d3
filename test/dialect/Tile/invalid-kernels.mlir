// RUN: mla-opt --split-input-file --verify-diagnostics %s

// expected-error @below {{'mla_tile.kernel' op expects no results: a kernel writes to its arguments}}
mla_tile.kernel @result() -> i32 {
  mla_tile.yield
}

// -----

func.func @stray_yield() {
  // expected-error @below {{'mla_tile.yield' op expects parent op to be one of}}
  mla_tile.yield
}

// -----

mla_tile.kernel @block_id_type() {
  // expected-error @below {{'mla_tile.block_id' op result #0 must be 32-bit signless integer}}
  %value = "mla_tile.block_id"() : () -> index
}

// -----

mla_tile.kernel @block_count_type() {
  // expected-error @below {{'mla_tile.block_count' op result #0 must be 32-bit signless integer}}
  %value = "mla_tile.block_count"() : () -> index
}

// -----

mla_tile.kernel @empty_tiles(%length: i32) {
  // expected-error @below {{'mla_tile.count_tiles' op attribute 'size' failed to satisfy constraint}}
  %trips = mla_tile.count_tiles %length by 0
}

// -----

mla_tile.kernel @stage_results(%tile: tensor<4xf32>) {
  // expected-error @below {{'mla_tile.stage' op yields ('tensor<4xf32>'), but its results are ('tensor<8xf32>')}}
  %result = mla_tile.stage "a" -> tensor<8xf32> {
    mla_tile.yield %tile : tensor<4xf32>
  }
}

// -----

mla_tile.kernel @nested_stages() {
  mla_tile.stage "outer" {
    // expected-error @below {{'mla_tile.stage' op is inside another stage}}
    mla_tile.stage "inner" {}
  }
}

// -----

mla_tile.kernel @awaited_at_earlier_step() {
  // expected-error @below {{'mla_tile.stage' op is awaited before it runs}}
  mla_tile.stage "a" order 2 awaited 1 {}
}

// -----

mla_tile.kernel @awaited_in_earlier_trip() {
  // expected-error @below {{'mla_tile.stage' op is awaited before it runs}}
  mla_tile.stage "a" order 1 awaited 2 lead 1 {}
}

// -----

func.func @role_outside_kernel() {
  // expected-error @below {{'mla_tile.role' op expects parent op 'mla_tile.kernel'}}
  mla_tile.role "all" warps 4 {}
  return
}

// -----

mla_tile.kernel @odd_warps() {
  // expected-error @below {{'mla_tile.role' op attribute 'warps' failed to satisfy constraint}}
  mla_tile.role "all" warps 3 {}
}

// -----

mla_tile.kernel @block_rank_type() {
  // expected-error @below {{'mla_tile.block_rank' op result #0 must be 32-bit signless integer}}
  %value = "mla_tile.block_rank"() : () -> index
}

// -----

mla_tile.kernel @seek_argument(%n: i32) {
  // expected-error @below {{'mla_tile.seek' op expects each region to take one i32}}
  %total, %found:3 = mla_tile.seek %n -> i32, i32, i32 measure {
  ^bb0(%i: index):
    mla_tile.yield %n : i32
  } targets {
  ^bb0(%all: i32):
    mla_tile.yield %n : i32
  }
}

// -----

mla_tile.kernel @seek_yield(%n: i32, %x: f32) {
  // expected-error @below {{'mla_tile.seek' op expects each region to yield one or more i32}}
  %total, %found:3 = mla_tile.seek %n -> i32, i32, i32 measure {
  ^bb0(%i: i32):
    mla_tile.yield %i : i32
  } targets {
  ^bb0(%all: i32):
    mla_tile.yield %x : f32
  }
}

// -----

mla_tile.kernel @seek_results(%n: i32) {
  // expected-error @below {{'mla_tile.seek' op expects 6 results after the total, but found 3}}
  %total, %found:3 = mla_tile.seek %n -> i32, i32, i32 measure {
  ^bb0(%i: i32):
    mla_tile.yield %i : i32
  } targets {
  ^bb0(%all: i32):
    mla_tile.yield %n, %all : i32, i32
  }
}

// -----

func.func @turn_yields(%n: i32) {
  // expected-error @below {{'mla_tile.in_turns' op expects its region to yield nothing}}
  mla_tile.in_turns 2 {
    mla_tile.yield %n : i32
  }
  return
}

// -----

func.func @three_turns() {
  // expected-error @below {{'mla_tile.in_turns' op attribute 'turns' failed to satisfy constraint}}
  mla_tile.in_turns 3 {
  }
  return
}

// -----

func.func @outer_tile(%tile: tensor<16x64xf32>) {
  mla_tile.in_turns 2 {
    // expected-error @below {{'mla_tile.reduce' op takes a tile from outside its turn}}
    %sums = mla_tile.reduce add %tile : tensor<16x64xf32> -> tensor<16xf32>
  }
  return
}

// -----

// expected-error @below {{'mla_tile.kernel' op expects the schedule to have 'heads' and 'tokens'}}
mla_tile.kernel @incomplete() attributes {schedule = #mla_tile.schedule<heads = 16>} {
  mla_tile.yield
}

// -----

// expected-error @below {{'mla_tile.kernel' op expects its schedule to give its 'cluster'}}
mla_tile.kernel @two_clusters() attributes {
    cluster = 2, schedule = #mla_tile.schedule<heads = 64, tokens = 64>} {
  mla_tile.yield
}
