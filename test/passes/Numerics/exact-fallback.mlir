// RUN: mla-opt --mla-exact-fallback %s | FileCheck %s --implicit-check-not=mla_tile.exact_if

// A chip whose sums are long enough only loses the markers.
// RUN: sed 's/"sm_90a"/"gfx950"/' %s | mla-opt --mla-exact-fallback \
// RUN:   | FileCheck %s --check-prefix=LONG --implicit-check-not='{{exact_if|scf.if|contract exact}}'
// LONG-COUNT-3: mla_tile.contract

!codes = tensor<64x64xf8E4M3FN>
!sums = tensor<64x64xf32>
!slot = !mla_tile.shared<64x64xf32>

module attributes {mla_tile.target = "sm_90a"} {

// The branch repeats the product, and the ops between it and the marker.
// CHECK-LABEL: @whole_tile
// CHECK-NEXT:  %[[PRODUCT:.*]] = mla_tile.contract %arg0, %arg1
// CHECK-NEXT:  %[[ROUGH:.*]] = mla_tile.map tiles(%[[PRODUCT]] :
// CHECK:       %[[RESULT:.*]] = scf.if %arg2
// CHECK-NEXT:    %[[AGAIN:.*]] = mla_tile.contract exact %arg0, %arg1
// CHECK-NEXT:    %[[EXACT:.*]] = mla_tile.map tiles(%[[AGAIN]] :
// CHECK:           math.absf
// CHECK:         scf.yield %[[EXACT]]
// CHECK-NEXT:  } else {
// CHECK-NEXT:    scf.yield %[[ROUGH]]
// CHECK:       mla_tile.write %[[RESULT]]
mla_tile.kernel @whole_tile(%q: !codes, %k: !codes, %few: i1, %slot: !slot) {
  %product = mla_tile.contract %q, %k transposed : !codes, !codes -> !sums
  %sizes = mla_tile.map tiles(%product : !sums) -> !sums {
  ^bb0(%i: i32, %j: i32, %x: f32):
    %size = math.absf %x : f32
    mla_tile.yield %size : f32
  }
  %right = mla_tile.exact_if %few, %sizes : !sums
  mla_tile.write %right to %slot : !sums, !slot
}

// Other rows keep their first result.
// CHECK-LABEL: @some_rows
// CHECK-NEXT:  %[[ROUGH:.*]] = mla_tile.contract
// CHECK-NEXT:  scf.if %arg2
// CHECK-NEXT:    %[[EXACT:.*]] = mla_tile.contract exact
// CHECK-NEXT:    mla_tile.map tiles(%[[EXACT]], %[[ROUGH]] : {{.*}}) rows(%arg3 :
// CHECK-NEXT:    ^bb0({{.*}}: i32, %[[NEW:[^:]*]]: f32, %[[OLD:[^:]*]]: f32, %[[IS_SHORT:[^:]*]]: i1):
// CHECK-NEXT:      arith.select %[[IS_SHORT]], %[[NEW]], %[[OLD]]
mla_tile.kernel @some_rows(%q: !codes, %k: !codes, %few: i1, %short: tensor<64xi1>, %slot: !slot) {
  %product = mla_tile.contract %q, %k transposed : !codes, !codes -> !sums
  %right = mla_tile.exact_if %few, %product rows(%short : tensor<64xi1>) : !sums
  mla_tile.write %right to %slot : !sums, !slot
}

// Products of f16 are always summed in f32.
// CHECK-LABEL: @halves
// CHECK-NEXT:  %[[PRODUCT:.*]] = mla_tile.contract %arg0
// CHECK-NEXT:  mla_tile.write %[[PRODUCT]]
mla_tile.kernel @halves(%q: tensor<64x64xf16>, %few: i1, %slot: !slot) {
  %product = mla_tile.contract %q, %q transposed : tensor<64x64xf16>, tensor<64x64xf16> -> !sums
  %right = mla_tile.exact_if %few, %product : !sums
  mla_tile.write %right to %slot : !sums, !slot
}

}

// RUN: sed 's/^module attributes.*/module {/' %s | not mla-opt --mla-exact-fallback 2>&1 \
// RUN:   | FileCheck %s --check-prefix=TARGET
// TARGET: error: no enclosing module has a 'mla_tile.target' attribute
