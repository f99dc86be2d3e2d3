// A shared ring lies over one that each block has to itself. A block knows that its
// own reader has finished with the latter, but it writes to its neighbour's too.
// RUN: mla-opt --mla-verify-sync --verify-diagnostics %s

// The same is sound in a block alone, or if the first channel also waits for both.
// RUN: sed 's/, cluster = 2, share = .keys.//' %s | mla-opt --mla-verify-sync
// RUN: sed 's/"own"(%%own_ring)/& shared/' %s | mla-opt --mla-verify-sync

!slot = !mla_tile.shared<64xf32>
!ring = !mla_tile.ring<1 x !slot>

mla_tile.kernel @overlap(%tile: tensor<64xf32>) attributes {
    schedule = #mla_tile.schedule<heads = 64, tokens = 64, cluster = 2, share = [keys]>} {
  %own_ring = mla_tile.ring "own" at 0 : !ring
  %keys_ring = mla_tile.ring "keys" at 0 : !ring
  %own = mla_tile.channel "own"(%own_ring) : !ring
  %keys = mla_tile.channel "keys"(%keys_ring) shared : !ring
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %own_slot = mla_tile.slot %own_ring[%c0] : !ring
  %keys_slot = mla_tile.slot %keys_ring[%c0] : !ring
  mla_tile.role "writer" warps 4 {
    mla_tile.write %tile to %own_slot : tensor<64xf32>, !slot
    mla_tile.commit %own[%c0]
    mla_tile.acquire %own[%c1]
    // expected-error @below {{role 'writer' writes message 0 of 'keys' in a race with another access}}
    mla_tile.write %tile to %keys_slot : tensor<64xf32>, !slot
    mla_tile.commit %keys[%c0]
  }
  mla_tile.role "reader" warps 4 {
    mla_tile.wait %own[%c0]
    // expected-note @below {{role 'reader' reads message 0 of 'own'}}
    %first = mla_tile.read %own_slot : !slot -> tensor<64xf32>
    mla_tile.release %own[%c0]
    mla_tile.wait %keys[%c0]
    %second = mla_tile.read %keys_slot : !slot -> tensor<64xf32>
  }
}
