// RUN: mla-opt --mla-select-atoms --split-input-file --verify-diagnostics %s

module attributes {mla_tile.target = "sm_90a"} {
  mla_tile.kernel @few_rows(%a: !mla_tile.shared<16x64xf16>) {
    mla_tile.role "all" warps 4 {
      // expected-error @below {{the 4 warps of role 'all' cannot multiply 16x16x64 on 'sm_90a'; wgmma needs multiples of 64x8x16}}
      %sum = mla_tile.contract %a, %a transposed
          : !mla_tile.shared<16x64xf16>, !mla_tile.shared<16x64xf16> -> tensor<16x16xf32>
    }
  }
}

// -----

module attributes {mla_tile.target = "sm_90a"} {
  mla_tile.kernel @across_warpgroups(%a: !mla_tile.shared<64x64xf16>) {
    mla_tile.role "first" warps 2 {}
    mla_tile.role "second" warps 4 {
      // expected-error @below {{wgmma needs 4 warps, after a multiple of 4 others}}
      %sum = mla_tile.contract %a, %a transposed
          : !mla_tile.shared<64x64xf16>, !mla_tile.shared<64x64xf16> -> tensor<64x64xf32>
    }
  }
}

// -----

module attributes {mla_tile.target = "sm_90a"} {
  mla_tile.kernel @in_registers(%a: tensor<64x64xf16>) {
    mla_tile.role "all" warps 4 {
      // expected-error @below {{wgmma needs 'rhs' in shared memory}}
      %sum = mla_tile.contract %a, %a transposed
          : tensor<64x64xf16>, tensor<64x64xf16> -> tensor<64x64xf32>
    }
  }
}

// -----

module attributes {mla_tile.target = "sm_80"} {
  mla_tile.kernel @floats(%a: !mla_tile.shared<64x64xf32>) {
    mla_tile.role "all" warps 4 {
      // expected-error @below {{no instruction takes f32}}
      %sum = mla_tile.contract %a, %a transposed
          : !mla_tile.shared<64x64xf32>, !mla_tile.shared<64x64xf32> -> tensor<64x64xf32>
    }
  }
}

// -----

module attributes {mla_tile.target = "sm_80"} {
  mla_tile.kernel @no_role(%a: !mla_tile.shared<64x64xf16>) {
    // expected-error @below {{'mla_tile.contract' op is in no role}}
    %sum = mla_tile.contract %a, %a transposed
        : !mla_tile.shared<64x64xf16>, !mla_tile.shared<64x64xf16> -> tensor<64x64xf32>
  }
}

// -----

module attributes {mla_tile.target = "sm_80"} {
  // expected-error @below {{the schedule swaps 'mask', which names no product}}
  mla_tile.kernel @no_product(%tile: tensor<8x64xf32>) attributes {
      schedule = #mla_tile.schedule<heads = 8, tokens = 64, swap = [mask]>} {
    mla_tile.stage "mask" {
      %max = mla_tile.reduce max %tile : tensor<8x64xf32> -> tensor<8xf32>
    }
  }
}

// -----

module attributes {mla_tile.target = "gfx942"} {
  mla_tile.kernel @copy(%in: memref<?x64xf16>, %rows: tensor<64xi32>, %origin: index,
      %slot: !mla_tile.shared<64x64xf16>) {
    mla_tile.role "all" warps 4 {
      // expected-error @below {{'gfx942' cannot copy into shared memory asynchronously; gather 'in registers'}}
      mla_tile.copy %in[%origin, %origin] rows %rows along 0 to %slot
          : memref<?x64xf16>, tensor<64xi32>, <64x64xf16>
    }
  }
}

// -----

module attributes {mla_tile.target = "cpu"} {
  // expected-error @below {{this pass needs a GPU, but the target is 'cpu'}}
  mla_tile.kernel @host() {
    mla_tile.yield
  }
}
