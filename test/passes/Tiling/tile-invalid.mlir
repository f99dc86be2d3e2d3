// RUN: mla-opt --mla-tile --split-input-file --verify-diagnostics %s
// Run too early, the tiler says which pass is missing.

!rows = tensor<?x1x64xf16>
module attributes {mla_tile.target = "cpu"} {
  func.func @no_schedule(%q: !rows, %kv: !rows, %scale: f32) -> !rows {
    %view = mla.gather_kv %kv : !rows -> !mla.kv<64xf16>
    // expected-error @below {{'mla.attention' op cannot be tiled; run mla-select-schedule first}}
    %out, %lse = mla.attention %q, %view scale(%scale) : !rows, !mla.kv<64xf16> -> !rows, tensor<?x1xf32>
    return %out : !rows
  }
}

// -----

module attributes {mla_tile.target = "cpu"} {
  func.func @whole_op(%outs: tensor<?x?x8x64xf32>, %lses: tensor<?x?x8xf32>) -> tensor<?x8xf32> {
    // expected-error @below {{'mla.combine' op cannot be tiled; run mla-decompose first}}
    %out, %lse = mla.combine %outs, %lses
        : tensor<?x?x8x64xf32>, tensor<?x?x8xf32> -> tensor<?x8x64xf16>, tensor<?x8xf32>
    return %lse : tensor<?x8xf32>
  }
}

// -----

module attributes {mla_tile.target = "cpu"} {
  func.func @arithmetic(%scores: tensor<?x?xf32>) -> tensor<?x16xi32> {
    // expected-error @below {{'arith.negf' op cannot be tiled; run mla-fuse first}}
    %negated = arith.negf %scores : tensor<?x?xf32>
    %indices = mla.topk %negated : tensor<?x?xf32> -> tensor<?x16xi32>
    return %indices : tensor<?x16xi32>
  }
}
