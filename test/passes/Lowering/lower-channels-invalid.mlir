// RUN: mla-opt --mla-lower-channels --split-input-file --verify-diagnostics %s

module attributes {mla_tile.target = "sm_80"} {
  mla_tile.kernel @unplaced() {
    %ring = mla_tile.ring "keys" at 0 : <1 x <64xf32>>
    // expected-error @below {{has no offset; run mla-allocate first}}
    %keys = mla_tile.channel "keys"(%ring) : !mla_tile.ring<1 x <64xf32>>
  }
}

// -----

module attributes {mla_tile.target = "sm_80"} {
  mla_tile.kernel @no_reader(%n: i32) {
    %ring = mla_tile.ring "keys" at 0 : <1 x <64xf32>>
    // expected-error @below {{needs both a writer and a reader}}
    %keys = mla_tile.channel "keys"(%ring) at 256 : !mla_tile.ring<1 x <64xf32>>
    mla_tile.role "writer" warps 4 {
      mla_tile.commit %keys[%n]
    }
  }
}

// -----

!ring = !mla_tile.ring<1 x <64x64xf16>>
module attributes {mla_tile.target = "sm_80"} {
  mla_tile.kernel @mixed(%in: memref<?x64xf16>, %rows: tensor<64xi32>, %origin: index,
      %tile: tensor<64x64xf16>, %n: i32) {
    %ring = mla_tile.ring "keys" at 0 : !ring
    // expected-error @below {{cannot carry both copies and writes}}
    %keys = mla_tile.channel "keys"(%ring) at 8192 : !ring
    mla_tile.role "all" warps 4 {
      %slot = mla_tile.slot %ring[%n] : !ring
      mla_tile.copy %in[%origin, %origin] rows %rows along 0 to %slot
          : memref<?x64xf16>, tensor<64xi32>, <64x64xf16>
      mla_tile.write %tile to %slot : tensor<64x64xf16>, <64x64xf16>
      mla_tile.commit %keys[%n]
      mla_tile.wait %keys[%n]
    }
  }
}
