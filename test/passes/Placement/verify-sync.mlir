// RUN: mla-opt --mla-verify-sync --split-input-file --verify-diagnostics %s

!slot = !mla_tile.shared<64x64xf32>
!ring = !mla_tile.ring<1 x !slot>

// Two messages take turns in one slot. The cases below each break this.
mla_tile.kernel @sound(%tile: tensor<64x64xf32>) {
  %ring = mla_tile.ring "keys" at 0 : !ring
  %keys = mla_tile.channel "keys"(%ring) : !ring
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %slot0 = mla_tile.slot %ring[%c0] : !ring
  %slot1 = mla_tile.slot %ring[%c1] : !ring
  mla_tile.role "writer" warps 4 {
    mla_tile.write %tile to %slot0 : tensor<64x64xf32>, !slot
    mla_tile.commit %keys[%c0]
    mla_tile.acquire %keys[%c1]
    mla_tile.write %tile to %slot1 : tensor<64x64xf32>, !slot
  }
  mla_tile.role "reader" warps 4 {
    mla_tile.wait %keys[%c0]
    %future = mla_tile.mma "wgmma" %slot0, %slot0 : !slot, !slot -> <tensor<64x64xf32>>
    %sum = mla_tile.await %future : <tensor<64x64xf32>>
    mla_tile.release %keys[%c0]
  }
}

// -----

!slot = !mla_tile.shared<64x64xf32>
!ring = !mla_tile.ring<1 x !slot>

mla_tile.kernel @no_wait(%tile: tensor<64x64xf32>) {
  %ring = mla_tile.ring "keys" at 0 : !ring
  %keys = mla_tile.channel "keys"(%ring) : !ring
  %c0 = arith.constant 0 : i32
  %slot0 = mla_tile.slot %ring[%c0] : !ring
  mla_tile.role "writer" warps 4 {
    // expected-note @below {{role 'writer' writes message 0 of 'keys'}}
    mla_tile.write %tile to %slot0 : tensor<64x64xf32>, !slot
    mla_tile.commit %keys[%c0]
  }
  mla_tile.role "reader" warps 4 {
    // expected-error @below {{role 'reader' reads message 0 of 'keys' in a race with another access}}
    %read = mla_tile.read %slot0 : !slot -> tensor<64x64xf32>
  }
}

// -----

!slot = !mla_tile.shared<64x64xf32>
!ring = !mla_tile.ring<1 x !slot>

// A product reads its factors until it is awaited.
mla_tile.kernel @release_before_await(%tile: tensor<64x64xf32>) {
  %ring = mla_tile.ring "keys" at 0 : !ring
  %keys = mla_tile.channel "keys"(%ring) : !ring
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %slot0 = mla_tile.slot %ring[%c0] : !ring
  %slot1 = mla_tile.slot %ring[%c1] : !ring
  mla_tile.role "writer" warps 4 {
    mla_tile.write %tile to %slot0 : tensor<64x64xf32>, !slot
    mla_tile.commit %keys[%c0]
    mla_tile.acquire %keys[%c1]
    // expected-error @below {{role 'writer' writes message 1 of 'keys' in a race with another access}}
    mla_tile.write %tile to %slot1 : tensor<64x64xf32>, !slot
  }
  mla_tile.role "reader" warps 4 {
    mla_tile.wait %keys[%c0]
    // expected-note @below {{role 'reader' reads message 0 of 'keys'}}
    %future = mla_tile.mma "wgmma" %slot0, %slot0 : !slot, !slot -> <tensor<64x64xf32>>
    mla_tile.release %keys[%c0]
    %sum = mla_tile.await %future : <tensor<64x64xf32>>
  }
}

// -----

!slot = !mla_tile.shared<64x64xf32>
!ring = !mla_tile.ring<1 x !slot>

// A role's warps are not in step, so it can race with itself.
mla_tile.kernel @one_role(%tile: tensor<64x64xf32>) {
  %ring = mla_tile.ring "keys" at 0 : !ring
  %keys = mla_tile.channel "keys"(%ring) : !ring
  %c0 = arith.constant 0 : i32
  %slot0 = mla_tile.slot %ring[%c0] : !ring
  mla_tile.role "writer" warps 4 {
    // expected-note @below {{role 'writer' writes message 0 of 'keys'}}
    mla_tile.write %tile to %slot0 : tensor<64x64xf32>, !slot
    // expected-error @below {{role 'writer' reads message 0 of 'keys' in a race with another access}}
    %read = mla_tile.read %slot0 : !slot -> tensor<64x64xf32>
  }
}

// -----

!slot = !mla_tile.shared<64x64xf32>
!ring = !mla_tile.ring<1 x !slot>

mla_tile.kernel @unwritten(%tile: tensor<64x64xf32>) {
  %ring = mla_tile.ring "keys" at 0 : !ring
  %keys = mla_tile.channel "keys"(%ring) : !ring
  %c0 = arith.constant 0 : i32
  %slot0 = mla_tile.slot %ring[%c0] : !ring
  mla_tile.role "writer" warps 4 {
    mla_tile.commit %keys[%c0]
  }
  mla_tile.role "reader" warps 4 {
    mla_tile.wait %keys[%c0]
    // expected-error @below {{role 'reader' reads message 0 of 'keys' before it is written}}
    %read = mla_tile.read %slot0 : !slot -> tensor<64x64xf32>
  }
}

// -----

!slot = !mla_tile.shared<64x64xf32>
!ring = !mla_tile.ring<1 x !slot>

// Every access is ordered, but the reader asks for a message that is gone.
mla_tile.kernel @overwritten(%tile: tensor<64x64xf32>) {
  %ring = mla_tile.ring "keys" at 0 : !ring
  %keys = mla_tile.channel "keys"(%ring) : !ring
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %slot0 = mla_tile.slot %ring[%c0] : !ring
  %slot1 = mla_tile.slot %ring[%c1] : !ring
  mla_tile.role "writer" warps 4 {
    mla_tile.write %tile to %slot0 : tensor<64x64xf32>, !slot
    mla_tile.commit %keys[%c0]
    mla_tile.acquire %keys[%c1]
    // expected-note @below {{role 'writer' writes message 1 of 'keys'}}
    mla_tile.write %tile to %slot1 : tensor<64x64xf32>, !slot
    mla_tile.commit %keys[%c1]
  }
  mla_tile.role "reader" warps 4 {
    mla_tile.wait %keys[%c0]
    mla_tile.release %keys[%c0]
    mla_tile.wait %keys[%c1]
    // expected-error @below {{role 'reader' reads message 0 of 'keys' after it is overwritten}}
    %read = mla_tile.read %slot0 : !slot -> tensor<64x64xf32>
  }
}

// -----

!slot = !mla_tile.shared<64x64xf32>
!ring = !mla_tile.ring<1 x !slot>

// expected-error @below {{the roles deadlock on work items of 1, 1, 1 trips}}
mla_tile.kernel @no_release(%tile: tensor<64x64xf32>) {
  %ring = mla_tile.ring "keys" at 0 : !ring
  %keys = mla_tile.channel "keys"(%ring) : !ring
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  mla_tile.role "writer" warps 4 {
    mla_tile.commit %keys[%c0]
    // expected-note @below {{role 'writer' waits for role 'reader' to release message 0 of 'keys'}}
    mla_tile.acquire %keys[%c1]
    mla_tile.commit %keys[%c1]
  }
  mla_tile.role "reader" warps 4 {
    mla_tile.wait %keys[%c0]
    // expected-note @below {{role 'reader' waits for message 1 of 'keys'}}
    mla_tile.wait %keys[%c1]
  }
}

// -----

!slot = !mla_tile.shared<64x64xf32>
!ring = !mla_tile.ring<1 x !slot>

// The fault shows only once the token loop has two trips.
// expected-error @below {{the roles deadlock on work items of 2, 1, 2 trips}}
mla_tile.kernel @one_message_only(%tile: tensor<64x64xf32>, %length: i32) {
  %ring = mla_tile.ring "keys" at 0 : !ring
  %keys = mla_tile.channel "keys"(%ring) : !ring
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  mla_tile.role "writer" warps 4 {
    mla_tile.commit %keys[%c0]
  }
  mla_tile.role "reader" warps 4 {
    %trips = mla_tile.count_tiles %length by 64
    scf.for %trip = %c0 to %trips step %c1 : i32 {
      // expected-note @below {{role 'reader' waits for message 1 of 'keys'}}
      mla_tile.wait %keys[%trip]
    }
  }
}

// -----

!slot = !mla_tile.shared<64x64xf32>
!ring = !mla_tile.ring<1 x !slot>

// A product that may or may not run counts as a read.
mla_tile.kernel @branch_before_wait(%tile: tensor<64x64xf32>, %condition: i1) {
  %ring = mla_tile.ring "keys" at 0 : !ring
  %keys = mla_tile.channel "keys"(%ring) : !ring
  %c0 = arith.constant 0 : i32
  %slot0 = mla_tile.slot %ring[%c0] : !ring
  mla_tile.role "writer" warps 4 {
    // expected-note @below {{role 'writer' writes message 0 of 'keys'}}
    mla_tile.write %tile to %slot0 : tensor<64x64xf32>, !slot
    mla_tile.commit %keys[%c0]
  }
  mla_tile.role "reader" warps 4 {
    // expected-error @below {{role 'reader' reads message 0 of 'keys' in a race with another access}}
    scf.if %condition {
      %future = mla_tile.mma "wgmma" %slot0, %slot0 : !slot, !slot -> <tensor<64x64xf32>>
      %sum = mla_tile.await %future : <tensor<64x64xf32>>
    }
    mla_tile.wait %keys[%c0]
  }
}
