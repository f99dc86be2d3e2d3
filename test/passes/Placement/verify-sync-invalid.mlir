// RUN: mla-opt --mla-verify-sync --split-input-file --verify-diagnostics %s
// What cannot be checked is refused.

mla_tile.kernel @unplaced() {
  // expected-error @below {{has no offset; run mla-allocate first}}
  %ring = mla_tile.ring "keys" : <1 x <64xf32>>
}

// -----

mla_tile.kernel @staged() {
  mla_tile.role "all" warps 4 {
    // expected-error @below {{cannot check synchronisation before mla-pipeline}}
    mla_tile.stage "score" {}
  }
}

// -----

mla_tile.kernel @branch(%condition: i1) {
  %ring = mla_tile.ring "keys" at 0 : <1 x <64xf32>>
  mla_tile.role "all" warps 4 {
    // expected-error @below {{cannot check synchronisation: this branch depends on more than the trip}}
    scf.if %condition {
      %first = arith.constant 0 : i32
      %slot = mla_tile.slot %ring[%first] : <1 x <64xf32>>
    }
  }
}

// -----

mla_tile.kernel @inner_loop(%n: i32) {
  %ring = mla_tile.ring "keys" at 0 : <1 x <64xf32>>
  mla_tile.role "all" warps 4 {
    scf.for %item = %n to %n step %n : i32 {
      // expected-error @below {{cannot check synchronisation: this loop counts neither work items nor trips}}
      scf.for %other = %n to %n step %n : i32 {
        %slot = mla_tile.slot %ring[%other] : <1 x <64xf32>>
      }
    }
  }
}

// -----

mla_tile.kernel @foreign_slot(%slot: !mla_tile.shared<64xf32>) {
  mla_tile.role "all" warps 4 {
    // expected-error @below {{cannot check synchronisation: an operand does not come from 'mla_tile.slot'}}
    %tile = mla_tile.read %slot : <64xf32> -> tensor<64xf32>
  }
}

// -----

mla_tile.kernel @unknown_message(%n: i32) {
  %ring = mla_tile.ring "keys" at 0 : <1 x <64xf32>>
  %keys = mla_tile.channel "keys"(%ring) : !mla_tile.ring<1 x <64xf32>>
  mla_tile.role "all" warps 4 {
    // expected-error @below {{cannot check synchronisation: this message's number is not a count of items and trips}}
    mla_tile.wait %keys[%n]
  }
}

// -----

mla_tile.kernel @unknown_region(%n: i32) {
  %ring = mla_tile.ring "keys" at 0 : <1 x <64xf32>>
  mla_tile.role "all" warps 4 {
    // expected-error @below {{cannot check synchronisation inside this op}}
    scf.execute_region {
      %slot = mla_tile.slot %ring[%n] : <1 x <64xf32>>
      scf.yield
    }
  }
}

// -----

// Control flow that touches no ring or channel needs no checking.
mla_tile.kernel @unrelated(%condition: i1, %n: i32) {
  mla_tile.role "all" warps 4 {
    scf.for %item = %n to %n step %n : i32 {
      scf.for %other = %n to %n step %n : i32 {
        scf.if %condition {}
      }
    }
  }
}

// -----

!slot = !mla_tile.shared<64x64xf32>

mla_tile.kernel @pending_in_branch(%condition: i1) {
  %ring = mla_tile.ring "keys" at 0 : <1 x !slot>
  %first = arith.constant 0 : i32
  %slot = mla_tile.slot %ring[%first] : <1 x !slot>
  mla_tile.role "all" warps 4 {
    // expected-error @below {{this branch depends on more than the trip}}
    scf.if %condition {
      %future = mla_tile.mma "wgmma" %slot, %slot : !slot, !slot -> <tensor<64x64xf32>>
    }
  }
}
