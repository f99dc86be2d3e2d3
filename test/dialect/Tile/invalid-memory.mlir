// RUN: mla-opt --split-input-file --verify-diagnostics %s

func.func @load_indices(%table: memref<?x?xi32>, %i: index) {
  // expected-error @below {{'mla_tile.load' op expects 2 indices into 'memref<?x?xi32>', but found 1}}
  %value = mla_tile.load %table[%i] : memref<?x?xi32>
  return
}

// -----

func.func @origin(%cache: memref<?x64xf16>, %rows: tensor<16xi32>, %i: index) {
  // expected-error @below {{'mla_tile.gather' op expects 2 indices into}}
  %keys = mla_tile.gather %cache[%i] rows %rows along 0
      : memref<?x64xf16>, tensor<16xi32> -> tensor<16x64xf16>
  return
}

// -----

func.func @element_type(%cache: memref<?x64xbf16>, %rows: tensor<16xi32>, %i: index) {
  // expected-error @below {{'mla_tile.gather' op expects a tile of 'bf16'}}
  %keys = mla_tile.gather %cache[%i, %i] rows %rows along 0
      : memref<?x64xbf16>, tensor<16xi32> -> tensor<16x64xf16>
  return
}

// -----

func.func @row_count(%cache: memref<?x64xf16>, %rows: tensor<8xi32>, %i: index) {
  // expected-error @below {{'mla_tile.gather' op expects 16 'rows'}}
  %keys = mla_tile.gather %cache[%i, %i] rows %rows along 0
      : memref<?x64xf16>, tensor<8xi32> -> tensor<16x64xf16>
  return
}

// -----

func.func @along_columns(%cache: memref<?x64xf16>, %rows: tensor<16xi32>, %i: index) {
  // expected-error @below {{'mla_tile.gather' op expects an axis below 1, but found 1}}
  %keys = mla_tile.gather %cache[%i, %i] rows %rows along 1
      : memref<?x64xf16>, tensor<16xi32> -> tensor<16x64xf16>
  return
}

// -----

func.func @strided_rows(%cache: memref<?x64xf16, strided<[?, 2]>>, %rows: tensor<16xi32>, %i: index) {
  // expected-error @below {{'mla_tile.gather' op expects contiguous rows}}
  %keys = mla_tile.gather %cache[%i, %i] rows %rows along 0
      : memref<?x64xf16, strided<[?, 2]>>, tensor<16xi32> -> tensor<16x64xf16>
  return
}

// -----

func.func @scatter_axis(%lse: memref<?xf32>, %tile: tensor<16xf32>, %rows: tensor<16xi32>, %i: index) {
  // expected-error @below {{'mla_tile.scatter' op expects an axis below 1, but found 1}}
  mla_tile.scatter %tile to %lse[%i] rows %rows along 1
      : tensor<16xf32>, memref<?xf32>, tensor<16xi32>
  return
}

// -----

func.func @copy_to_vector(%cache: memref<?x64xf16>, %rows: tensor<16xi32>, %i: index,
    %slot: !mla_tile.shared<16xf16>) {
  // expected-error @below {{'mla_tile.copy' op expects a 2D slot}}
  mla_tile.copy %cache[%i, %i] rows %rows along 0 to %slot
      : memref<?x64xf16>, tensor<16xi32>, <16xf16>
  return
}

// -----

func.func @copy_threads(%cache: memref<?x64xf16>, %rows: tensor<16xi32>, %i: index,
    %slot: !mla_tile.shared<16x64xf16>) {
  // expected-error @below {{'mla_tile.copy' op expects each thread bit to select nothing, or its own bit of an axis that it divides evenly}}
  mla_tile.copy %cache[%i, %i] rows %rows along 0 to %slot
      by(#mla_tile.threads<lanes = [(16, 0)], warps = []>)
      : memref<?x64xf16>, tensor<16xi32>, <16x64xf16>
  return
}

// -----

func.func @read_shape(%slot: !mla_tile.shared<4xf32>) {
  // expected-error @below {{'mla_tile.read' op failed to verify that all of {slot, tile} have same shape}}
  %tile = mla_tile.read %slot : <4xf32> -> tensor<8xf32>
  return
}

// -----

func.func @write_type(%tile: tensor<4xi32>, %slot: !mla_tile.shared<4xf32>) {
  // expected-error @below {{'mla_tile.write' op failed to verify that all of {slot, tile} have same element type}}
  mla_tile.write %tile to %slot : tensor<4xi32>, <4xf32>
  return
}

// -----

func.func @outer_axis(%cache: memref<?x64xf16>, %rows: tensor<16xi32>, %i: index) {
  // expected-error @below {{'mla_tile.gather' op has no axis for 'outer' to move along}}
  %keys = mla_tile.gather %cache[%i, %i] rows %rows of %rows along 0
      : memref<?x64xf16>, tensor<16xi32> -> tensor<16x64xf16>
  return
}

// -----

// expected-note @below {{prior use here}}
func.func @outer_count(%cache: memref<?x?x64xf16>, %rows: tensor<16xi32>, %pages: tensor<8xi32>,
    %i: index) {
  // expected-error @below {{use of value '%pages' expects different type than prior uses}}
  %keys = mla_tile.gather %cache[%i, %i, %i] rows %rows of %pages along 1
      : memref<?x?x64xf16>, tensor<16xi32> -> tensor<16x64xf16>
  return
}
