// RUN: mla-opt --split-input-file --verify-diagnostics %s

func.func @ring_outside_kernel() {
  // expected-error @below {{'mla_tile.ring' op expects parent op 'mla_tile.kernel'}}
  %ring = mla_tile.ring "a" : <1 x <4xf32>>
  return
}

// -----

mla_tile.kernel @negative_offset() {
  // expected-error @below {{'mla_tile.ring' op attribute 'offset' failed to satisfy constraint}}
  %ring = mla_tile.ring "a" at -16 : <1 x <4xf32>>
}

// -----

func.func @foreign_ring(%ring: !mla_tile.ring<1 x <4xf32>>, %n: i32) {
  // expected-error @below {{'mla_tile.slot' op expects its ring to come from 'mla_tile.ring'}}
  %slot = mla_tile.slot %ring[%n] : <1 x <4xf32>>
  return
}

// -----

mla_tile.kernel @no_rings() {
  // expected-error @below {{'mla_tile.channel' op expects at least one ring}}
  %channel = "mla_tile.channel"() <{name = "a"}> : () -> !mla_tile.channel
}

// -----

mla_tile.kernel @two_depths() {
  %ring = mla_tile.ring "a" : <1 x <4xf32>>
  %deep = mla_tile.ring "b" : <2 x <4xf32>>
  // expected-error @below {{'mla_tile.channel' op expects rings of one depth, but found 1 and 2}}
  %channel = mla_tile.channel "a"(%ring, %deep)
      : !mla_tile.ring<1 x <4xf32>>, !mla_tile.ring<2 x <4xf32>>
}

// -----

mla_tile.kernel @two_writers(%n: i32) {
  %ring = mla_tile.ring "a" : <1 x <4xf32>>
  // expected-error @below {{'mla_tile.channel' op expects one writer, but found 'first' and 'second'}}
  %channel = mla_tile.channel "a"(%ring) : !mla_tile.ring<1 x <4xf32>>
  mla_tile.role "first" warps 1 {
    mla_tile.acquire %channel[%n]
  }
  mla_tile.role "second" warps 1 {
    mla_tile.commit %channel[%n]
  }
}

// -----

mla_tile.kernel @acquire_outside_role(%n: i32) {
  %ring = mla_tile.ring "a" : <1 x <4xf32>>
  %channel = mla_tile.channel "a"(%ring) : !mla_tile.ring<1 x <4xf32>>
  // expected-error @below {{'mla_tile.acquire' op expects to be inside a role}}
  mla_tile.acquire %channel[%n]
}

// -----

mla_tile.kernel @commit_outside_role(%n: i32) {
  %ring = mla_tile.ring "a" : <1 x <4xf32>>
  %channel = mla_tile.channel "a"(%ring) : !mla_tile.ring<1 x <4xf32>>
  // expected-error @below {{'mla_tile.commit' op expects to be inside a role}}
  mla_tile.commit %channel[%n]
}

// -----

func.func @wait_on_foreign_channel(%channel: !mla_tile.channel, %n: i32) {
  // expected-error @below {{'mla_tile.wait' op expects its channel to come from 'mla_tile.channel'}}
  mla_tile.wait %channel[%n]
  return
}

// -----

func.func @release_on_foreign_channel(%channel: !mla_tile.channel, %n: i32) {
  // expected-error @below {{'mla_tile.release' op expects its channel to come from 'mla_tile.channel'}}
  mla_tile.release %channel[%n]
  return
}
