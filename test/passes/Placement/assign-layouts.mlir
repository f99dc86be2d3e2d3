// RUN: mla-opt --mla-assign-layouts --mlir-print-local-scope --split-input-file --verify-diagnostics %s \
// RUN:   | FileCheck %s

!slot = !mla_tile.shared<64x64xf16>
!values = !mla_tile.shared<64x128xf16>
!acc = tensor<64x64xf32>
!wide = tensor<64x128xf32>

module attributes {mla_tile.target = "sm_90a"} {
  // A row is one line of banks, and its number swizzles its 8-element chunks.
  // CHECK-LABEL: @spreading
  // CHECK:      mla_tile.ring "keys"
  // CHECK-SAME:   offsets<rows = [72, 144, 288, 512, 1024, 2048], columns = [1, 2, 4, 8, 16, 32]>
  mla_tile.kernel @spreading(%n: i32) {
    %ring = mla_tile.ring "keys" : <1 x !slot>
    mla_tile.role "all" warps 4 {
      %keys = mla_tile.slot %ring[%n] : <1 x !slot>
      // The instruction dictates its result's layout.
      // CHECK:      mla_tile.await
      // CHECK-SAME:   threads<lanes = [(0, 2), (0, 4), (1, 0), (2, 0), (4, 0)], warps = [(16, 0), (32, 0)]>
      %future = mla_tile.mma "wgmma" %keys, %keys : !slot, !slot -> <!acc>
      %scores = mla_tile.await %future : <!acc>
      // The four lanes that share a row each hold its maximum.
      // CHECK:      mla_tile.reduce max {{.*}} -> tensor<64xf32,
      // CHECK-SAME:   threads<lanes = [(0, 0), (0, 0), (1, 0), (2, 0), (4, 0)], warps = [(16, 0), (32, 0)]>
      %max = mla_tile.reduce max %scores : !acc -> tensor<64xf32>
      // A vector that is used by column follows the columns.
      // CHECK:      mla_tile.map -> tensor<64xf32,
      // CHECK-SAME:   threads<lanes = [(2, 0), (4, 0), (0, 0), (0, 0), (0, 0)], warps = [(0, 0), (0, 0)]>
      %biases = mla_tile.map -> tensor<64xf32> {
      ^bb0(%i: i32):
        %bias = arith.sitofp %i : i32 to f32
        mla_tile.yield %bias : f32
      }
      %biased = mla_tile.map tiles(%scores : !acc) columns(%biases : tensor<64xf32>) -> !acc {
      ^bb0(%i: i32, %j: i32, %score: f32, %bias: f32):
        %sum = arith.addf %score, %bias : f32
        mla_tile.yield %sum : f32
      }
    }
  }

  // Spare warps take columns, unless a row is to be reduced. Then they repeat the work.
  // CHECK-LABEL: @spare_warps
  // CHECK:       mla_tile.await {{.*}} warps = [(16, 0), (32, 0), (0, 64)]>
  // CHECK:       mla_tile.await {{.*}} warps = [(16, 0), (32, 0), (0, 0)]>
  mla_tile.kernel @spare_warps(%keys: !slot, %values: !values) {
    mla_tile.role "all" warps 8 {
      %first = mla_tile.mma "wgmma" %keys, %values : !slot, !values -> <!wide>
      %kept = mla_tile.await %first : <!wide>
      %second = mla_tile.mma "wgmma" %keys, %values : !slot, !values -> <!wide>
      %reduced = mla_tile.await %second : <!wide>
      %max = mla_tile.reduce max %reduced : !wide -> tensor<64xf32>
    }
  }

  // Eight neighbours copy one line, 16 bytes each.
  // CHECK-LABEL: @copy
  // CHECK:       by(#mla_tile.threads<lanes = [(0, 8), (0, 16), (0, 32), (1, 0), (2, 0)], warps = [(4, 0), (8, 0)]>)
  mla_tile.kernel @copy(%in: memref<?x64xf16>, %origin: index, %keys: !slot) {
    mla_tile.role "all" warps 4 {
      %rows = mla_tile.map -> tensor<64xi32> {
      ^bb0(%i: i32):
        mla_tile.yield %i : i32
      }
      mla_tile.copy %in[%origin, %origin] rows %rows along 0 to %keys
          : memref<?x64xf16>, tensor<64xi32>, !slot
    }
  }
}

// -----

!slot = !mla_tile.shared<64x64xf16>
!acc = tensor<64x64xf32>

module attributes {mla_tile.target = "sm_90a"} {
  mla_tile.kernel @conflict(%keys: !slot) {
    mla_tile.role "all" warps 4 {
      %first = mla_tile.mma "wgmma" %keys, %keys : !slot, !slot -> <!acc>
      // expected-error @below {{in two layouts; pass it through a channel}}
      // expected-note @below {{one is #mla_tile.threads<lanes = [(0, 2), (0, 4), (1, 0)}}
      // expected-note @below {{the other is #mla_tile.threads<lanes = [(2, 0), (4, 0), (0, 1)}}
      %second = mla_tile.mma "wgmma" swapped %keys, %keys into(%first : !mla_tile.future<!acc>)
          : !slot, !slot -> <!acc>
    }
  }
}

// -----

!slot = !mla_tile.shared<64x64xf16>

module attributes {mla_tile.target = "sm_80"} {
  mla_tile.kernel @foreign_atom(%keys: !slot) {
    mla_tile.role "all" warps 4 {
      // expected-error @below {{names an atom that 'sm_80' lacks}}
      %future = mla_tile.mma "wgmma" %keys, %keys : !slot, !slot -> <tensor<64x64xf32>>
    }
  }
}
