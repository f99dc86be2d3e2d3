// RUN: mla-opt --mla-specialize-warps --split-input-file --verify-diagnostics %s
// Mistakes in the kernel. Those in the schedule are in impossible-schedules.mlir.

mla_tile.kernel @loose_write(%out: memref<?xi32>, %rows: tensor<64xi32>, %origin: index)
    attributes {schedule = #mla_tile.schedule<heads = 64, tokens = 64>} {
  // expected-error @below {{'mla_tile.scatter' op moves data, but is not in a stage}}
  mla_tile.scatter %rows to %out[%origin] rows %rows along 0
      : tensor<64xi32>, memref<?xi32>, tensor<64xi32>
}

// -----

mla_tile.kernel @nested_items(%n: index)
    attributes {schedule = #mla_tile.schedule<heads = 64, tokens = 64>} {
  scf.for %i = %n to %n step %n {
    // expected-error @below {{only a token loop can be inside another loop}}
    scf.for %j = %n to %n step %n {}
  }
}
