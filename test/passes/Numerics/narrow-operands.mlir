// RUN: mla-opt --mla-narrow-operands --split-input-file --verify-diagnostics %s \
// RUN:   | FileCheck %s --implicit-check-not=may_narrow

#fp8 = #mla.format<planes = [64], segments = [<width = 64, type = f8E4M3FN, offset = 0>]>
#schedule = #mla_tile.schedule<heads = 64, tokens = 64>
!bytes = memref<?x64xf8E4M3FN>
!tile = tensor<64x64xbf16>
!sums = tensor<64x64xf32>

// Queries and keys that are both FP8 are gathered as they are stored.
// CHECK-LABEL: @stored
// CHECK:       stage "query" -> tensor<64x64xf8E4M3FN>
// CHECK:         mla_tile.gather %arg0
// CHECK-NOT:   mla_tile.{{fetch|decode}}
// CHECK:       stage "gather" -> tensor<64x64xf8E4M3FN>
// CHECK:         mla_tile.gather %arg1
// CHECK-NOT:   mla_tile.{{fetch|decode}}
// CHECK:       mla_tile.contract %query, %gather transposed : tensor<64x64xf8E4M3FN>, tensor<64x64xf8E4M3FN>

// They are still decoded if the chip has no such product, or the op does not permit it.
// RUN: sed '/^module/s/sm_90a/sm_80/' %s | mla-opt --mla-narrow-operands --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s --check-prefix=DECODED
// RUN: sed '/%q, %k/s/may_narrow stored//' %s | mla-opt --mla-narrow-operands --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s --check-prefix=DECODED
// DECODED-COUNT-2: mla_tile.decode
// DECODED:         mla_tile.contract %query, %gather transposed : tensor<64x64xbf16>, tensor<64x64xbf16>
module attributes {mla_tile.target = "sm_90a"} {
  mla_tile.kernel @stored(%queries: !bytes, %keys: !bytes, %rows: tensor<64xi32>, %origin: index,
                          %slot: !mla_tile.shared<64x64xf32>) attributes {schedule = #schedule} {
    %q = mla_tile.stage "query" -> !tile {
      %packed = mla_tile.fetch %queries[%origin, %origin] rows %rows along 0
          : !bytes, tensor<64xi32> -> <!tile, #fp8 from 0>
      %tile = mla_tile.decode %packed : <!tile, #fp8 from 0>
      mla_tile.yield %tile : !tile
    }
    %k = mla_tile.stage "gather" -> !tile {
      %packed = mla_tile.fetch %keys[%origin, %origin] rows %rows along 0
          : !bytes, tensor<64xi32> -> <!tile, #fp8 from 0>
      %tile = mla_tile.decode %packed : <!tile, #fp8 from 0>
      mla_tile.yield %tile : !tile
    }
    %product = mla_tile.contract %q, %k transposed may_narrow stored : !tile, !tile -> !sums
    mla_tile.write %product to %slot : !sums, <64x64xf32>
  }
}

// -----

!tile = tensor<64x64xbf16>
module attributes {mla_tile.target = "gfx950"} {
  mla_tile.kernel @no_codes(%tile: !tile)
      attributes {schedule = #mla_tile.schedule<heads = 64, tokens = 64, factors = scaled>} {
    mla_tile.stage "score" {
      // expected-error @below {{stage 'score' has no stored FP4 for its 'factors'}}
      %product = mla_tile.contract %tile, %tile transposed may_narrow stored : !tile, !tile -> tensor<64x64xf32>
    }
  }
}

// -----

!tile = tensor<64x64xbf16>
module attributes {mla_tile.target = "gfx950"} {
  mla_tile.kernel @no_cache(%tile: !tile)
      attributes {schedule = #mla_tile.schedule<heads = 64, tokens = 64, factors = fp8>} {
    mla_tile.stage "score" {
      // expected-error @below {{stage 'score' has no stored rows for its 'factors'}}
      %product = mla_tile.contract %tile, %tile transposed may_narrow fp8 : !tile, !tile -> tensor<64x64xf32>
    }
  }
}
