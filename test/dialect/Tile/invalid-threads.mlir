// RUN: mla-opt --split-input-file --verify-diagnostics %s

func.func @wide_id() {
  // expected-error @below {{'mla_tile.thread_id' op result #0 must be 32-bit signless integer}}
  %id = "mla_tile.thread_id"() : () -> i64
  return
}

// -----

func.func @mask(%value: i32) {
  // expected-error @below {{'mla_tile.exchange' op attribute 'mask' failed to satisfy constraint}}
  %other = mla_tile.exchange %value by 3
  return
}

// -----

func.func @lanes(%value: i32) {
  // expected-error @below {{'mla_tile.sum_lanes' op attribute 'lanes' failed to satisfy constraint}}
  %total = mla_tile.sum_lanes %value over 24
  return
}

// -----

func.func @sync_operand(%table: !mla_tile.table) {
  // expected-error @below {{'mla_tile.sync' op requires zero operands}}
  "mla_tile.sync"(%table) : (!mla_tile.table) -> ()
  return
}

// -----

func.func @empty_table() {
  // expected-error @below {{'mla_tile.table' op attribute 'size' failed to satisfy constraint}}
  %table = mla_tile.table 0
  return
}

// -----

func.func @get_from_memory(%memory: memref<4xi32>, %index: i32) {
  // expected-error @below {{'mla_tile.get' op operand #0 must be table}}
  %entry = "mla_tile.get"(%memory, %index) : (memref<4xi32>, i32) -> i32
  return
}

// -----

func.func @set_float(%table: !mla_tile.table, %index: i32, %value: f32) {
  // expected-error @below {{'mla_tile.set' op operand #2 must be 32-bit signless integer}}
  "mla_tile.set"(%table, %index, %value) : (!mla_tile.table, i32, f32) -> ()
  return
}

// -----

func.func @tally_index(%table: !mla_tile.table, %index: index) {
  // expected-error @below {{'mla_tile.tally' op operand #1 must be 32-bit signless integer}}
  "mla_tile.tally"(%table, %index) : (!mla_tile.table, index) -> ()
  return
}

// -----

func.func @set_bits_index(%table: !mla_tile.table, %index: index, %bits: i32) {
  // expected-error @below {{'mla_tile.set_bits' op operand #1 must be 32-bit signless integer}}
  %old = "mla_tile.set_bits"(%table, %index, %bits) : (!mla_tile.table, index, i32) -> i32
  return
}

// -----

mla_tile.kernel @no_cluster(%n: i32) {
  %table = mla_tile.table 8
  // expected-error @below {{'mla_tile.all_gather' op expects a cluster, and a result for each of its blocks}}
  %values:2 = mla_tile.all_gather %n round %n through %table : i32, i32
}

// -----

mla_tile.kernel @small_table(%n: i32) attributes {cluster = 2} {
  %table = mla_tile.table 7
  // expected-error @below {{'mla_tile.all_gather' op expects an 'mla_tile.table' of at least 8 entries}}
  %values:2 = mla_tile.all_gather %n round %n through %table : i32, i32
}
