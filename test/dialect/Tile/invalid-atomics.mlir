// RUN: mla-opt --split-input-file --verify-diagnostics %s

func.func @kind(%t: memref<?xi32>, %i: index, %v: i32) {
  // expected-error @below {{'mla_tile.atomic_rmw' op expects a kind for i32 among xchg, add, max, min, umax, umin, _and, _or, _xor, but found fadd}}
  %old = mla_tile.atomic_rmw fadd monotonic %v, %t[%i] : memref<?xi32>
  return
}

// -----

func.func @float_kind(%t: memref<?xf32>, %i: index, %v: f32) {
  // expected-error @below {{'mla_tile.atomic_rmw' op expects a kind for f32 among fadd, fmaximum, but found max}}
  %old = mla_tile.atomic_rmw max monotonic %v, %t[%i] : memref<?xf32>
  return
}

// -----

func.func @ordering(%t: memref<?xi32>, %i: index, %v: i32) {
  // expected-error @below {{'mla_tile.atomic_rmw' op expects an ordering among monotonic, acquire, release, acq_rel, but found seq_cst}}
  %old = mla_tile.atomic_rmw add seq_cst %v, %t[%i] : memref<?xi32>
  return
}

// -----

func.func @word(%t: memref<?xi32>, %i: index, %v: i32) {
  // expected-error @below {{expects 'monotonic', 'acquire', 'release' or 'acq_rel', but found 'relaxed'}}
  %old = mla_tile.atomic_rmw add relaxed %v, %t[%i] : memref<?xi32>
  return
}

// -----

func.func @element(%t: memref<?xf16>, %i: index, %v: f16) {
  // expected-error @below {{'tensor' must be memref of 32-bit signless integer or 32-bit float}}
  %old = mla_tile.atomic_rmw fadd monotonic %v, %t[%i] : memref<?xf16>
  return
}

// -----

func.func @indices(%t: memref<?x?xi32>, %i: index, %v: i32) {
  // expected-error @below {{'mla_tile.atomic_rmw' op expects 2 indices}}
  %old = mla_tile.atomic_rmw add monotonic %v, %t[%i] : memref<?x?xi32>
  return
}

// -----

func.func @in_map(%t: memref<?xi32>, %i: index) {
  %tile = mla_tile.map -> tensor<4xi32> {
  ^bb0(%v: i32):
    // expected-error @below {{'mla_tile.atomic_rmw' op cannot be in a 'map' or a 'seek'}}
    %old = mla_tile.atomic_rmw add monotonic %v, %t[%i] : memref<?xi32>
    mla_tile.yield %old : i32
  }
  return
}

// -----

func.func @load_ordering(%t: memref<?xi32>, %i: index) {
  // expected-error @below {{'mla_tile.atomic_load' op expects an ordering among monotonic, acquire, but found release}}
  %v = mla_tile.atomic_load release %t[%i] : memref<?xi32>
  return
}

// -----

func.func @load_indices(%t: memref<?xi32>) {
  // expected-error @below {{'mla_tile.atomic_load' op expects 1 indices}}
  %v = mla_tile.atomic_load acquire %t[] : memref<?xi32>
  return
}

// -----

func.func @fence() {
  // expected-error @below {{'mla_tile.fence' op expects an ordering among acquire, release, acq_rel, but found monotonic}}
  mla_tile.fence monotonic
  return
}

// -----

func.func @tile_element(%t: memref<?xf32>, %tile: tensor<4xi32>, %i: index) {
  // expected-error @below {{'mla_tile.scatter_add' op expects a tile of 'f32'}}
  mla_tile.scatter_add %tile to %t[%i] rows %tile along 0 : tensor<4xi32>, memref<?xf32>, tensor<4xi32>
  return
}

// -----

func.func @narrow(%t: memref<?xbf16>, %tile: tensor<4xbf16>, %rows: tensor<4xi32>, %i: index) {
  // expected-error @below {{'mla_tile.scatter_add' op operand #1 must be memref of 32-bit}}
  mla_tile.scatter_add %tile to %t[%i] rows %rows along 0 : tensor<4xbf16>, memref<?xbf16>, tensor<4xi32>
  return
}

// -----

func.func @old_maximum(%t: memref<?xf32>, %i: index, %v: f32) -> f32 {
  // expected-error @below {{'mla_tile.atomic_rmw' op cannot give the old value for 'fmaximum'}}
  %old = mla_tile.atomic_rmw fmaximum monotonic %v, %t[%i] : memref<?xf32>
  return %old : f32
}
