// RUN: mla-opt %s --mla-repeat-items --split-input-file --verify-diagnostics | FileCheck %s

// Messages go on from where the last attempt left them, and all else starts again.
// CHECK-LABEL: mla_tile.kernel @again
// CHECK:         mla_tile.set %[[REQUESTS:[0-9]+]][
// CHECK:         mla_tile.sync
// CHECK:         scf.while (%[[SENT:.*]] = %{{.*}})
// CHECK:           %[[LAST:.*]]:2 = scf.for {{.*}} iter_args(%{{.*}} = %arg1, %{{.*}} = %[[SENT]])
// CHECK:             %[[ATTEMPT:.*]] = mla_tile.get %[[REQUESTS]][
// CHECK:             memref.store %[[ATTEMPT]],
// CHECK:           mla_tile.sync
// CHECK:           mla_tile.set %[[REQUESTS]][
// CHECK:           scf.condition(%{{.*}}) %[[LAST]]#1
mla_tile.kernel @again(%out: memref<i32>, %count: i32) {
  %requests = mla_tile.table 2
  %ring = mla_tile.ring "gather" : <2 x <64xi32>>
  %channel = mla_tile.channel "gather" (%ring) : !mla_tile.ring<2 x <64xi32>>
  mla_tile.role "all" warps 4 {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %last:2 = scf.for %item = %zero to %count step %one iter_args(%kept = %count, %sent = %zero) -> (i32, i32) : i32 {
      %attempt = mla_tile.attempt %requests
      memref.store %attempt, %out[] : memref<i32>
      mla_tile.acquire %channel[%sent]
      %next = arith.addi %sent, %one : i32
      scf.yield %zero, %next : i32, i32
    }
    mla_tile.yield
  }
}

// -----

mla_tile.kernel @no_loop() {
  %requests = mla_tile.table 2
  // expected-error @below {{expects each role to have one loop over items}}
  %attempt = mla_tile.attempt %requests
}
