// RUN: mla-opt --mla-distribute --split-input-file --verify-diagnostics %s

module attributes {mla_tile.target = "sm_80"} {
  // expected-error @below {{has no roles; run mla-specialize-warps first}}
  mla_tile.kernel @no_roles() {
    mla_tile.yield
  }
}

// -----

module attributes {mla_tile.target = "sm_80"} {
  mla_tile.kernel @stage() {
    mla_tile.role "all" warps 4 {
      // expected-error @below {{must be lowered before mla-distribute}}
      mla_tile.stage "score" {}
    }
  }
}

// -----

module attributes {mla_tile.target = "sm_80"} {
  mla_tile.kernel @no_layout(%slot: !mla_tile.shared<64xf32>) {
    mla_tile.role "all" warps 4 {
      // expected-error @below {{has no layout; run mla-assign-layouts first}}
      %tile = mla_tile.read %slot : <64xf32> -> tensor<64xf32>
    }
  }
}

// -----

module attributes {mla_tile.target = "sm_80"} {
  mla_tile.kernel @trading() {
    // expected-error @below {{trades registers, which 'sm_80' cannot do}}
    mla_tile.role "all" warps 4 registers 72 {}
  }
}

// -----

!tile = tensor<32x2xf32, #mla_tile.threads<
  lanes = [(1, 0), (2, 0), (4, 0), (8, 0), (16, 0)], warps = [(0, 1)]>>
module attributes {mla_tile.target = "sm_80"} {
  mla_tile.kernel @foreign_atom(%a: tensor<32x16xf16>, %b: tensor<16x2xf16>) {
    mla_tile.role "all" warps 2 {
      // expected-error @below {{names an atom that 'sm_80' lacks}}
      %future = mla_tile.mma "wgmma" %a, %b : tensor<32x16xf16>, tensor<16x2xf16> -> <!tile>
    }
  }
}

// -----

!tile = tensor<32x2xf32, #mla_tile.threads<
  lanes = [(1, 0), (2, 0), (4, 0), (8, 0), (16, 0)], warps = [(0, 1)]>>
!vector = tensor<32xf32, #mla_tile.threads<
  lanes = [(1, 0), (2, 0), (4, 0), (8, 0), (16, 0)], warps = [(0, 0)]>>
module attributes {mla_tile.target = "sm_80"} {
  mla_tile.kernel @split_rows(%tile: !tile) {
    mla_tile.role "all" warps 2 {
      // expected-error @below {{cannot reduce rows that span warps}}
      %max = mla_tile.reduce max %tile : !tile -> !vector
    }
  }
}

// -----

module attributes {mla_tile.target = "sm_80"} {
  // expected-error @below {{can take only memrefs and scalars}}
  mla_tile.kernel @tile_argument(%tile: tensor<64xf32>) {
    mla_tile.role "all" warps 1 {}
  }
}
