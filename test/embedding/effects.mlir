// A write to a cache is neither merged nor removed, before outlining or after,
// and reads on its two sides stay apart. What only reads is merged and removed.

// RUN: mla-opt %s --cse --canonicalize --cse \
// RUN:   | FileCheck %s -DWRITE=mla.store_kv -DREAD=mla.load_kv
// RUN: mla-opt %s --mla-outline=keep=callers --cse --canonicalize --cse \
// RUN:   | FileCheck %s -DWRITE='writes(' -DREAD=mla_rt.call

!rows = tensor<?x1x64xf16>
!cache = memref<?x1x64xf16>
!slots = tensor<?xi32>

// CHECK-LABEL: @stores
// CHECK: [[WRITE]]
// CHECK-NEXT: [[WRITE]]
// CHECK-NEXT: [[WRITE]]
// CHECK-NEXT: return
func.func @stores(%a: !rows, %b: !rows, %cache: !cache, %slots: !slots) {
  mla.store_kv %a to %cache[%slots] : !rows, !cache, !slots
  mla.store_kv %b to %cache[%slots] : !rows, !cache, !slots
  mla.store_kv %a to %cache[%slots] : !rows, !cache, !slots
  return
}

// CHECK-LABEL: @in_a_loop
// CHECK: scf.for
// CHECK-NEXT: [[WRITE]]
func.func @in_a_loop(%rows: !rows, %cache: !cache, %slots: !slots, %one: index, %n: index) {
  scf.for %i = %one to %n step %one {
    mla.store_kv %rows to %cache[%slots] : !rows, !cache, !slots
  }
  return
}

// CHECK-LABEL: @reads
// CHECK-NEXT: %[[OLD:.*]] = bufferization.to_tensor
// CHECK-NEXT: [[READ]] {{.*}}%[[OLD]]
// CHECK-NEXT: [[WRITE]]
// CHECK-NEXT: %[[NEW:.*]] = bufferization.to_tensor
// CHECK-NEXT: [[READ]] {{.*}}%[[NEW]]
// CHECK-NEXT: return %{{.*}}, %[[AFTER:[a-z0-9_]+]], %[[AFTER]] :
func.func @reads(%rows: !rows, %cache: !cache, %slots: !slots) -> (!rows, !rows, !rows) {
  %old = bufferization.to_tensor %cache restrict : !cache to !rows
  %before = mla.load_kv %old[%slots] : !rows, !slots -> !rows
  mla.store_kv %rows to %cache[%slots] : !rows, !cache, !slots
  %new = bufferization.to_tensor %cache restrict : !cache to !rows
  %after = mla.load_kv %new[%slots] : !rows, !slots -> !rows
  %again = mla.load_kv %new[%slots] : !rows, !slots -> !rows
  %unused = mla.load_kv %rows[%slots] : !rows, !slots -> !rows
  return %before, %after, %again : !rows, !rows, !rows
}

#apart = #mla.format<planes = [64], segments = [
  <width = 128, type = f4E2M1FN, offset = 0,
   scale = <type = f8E8M0FNU, group = 32, offset = 0, apart = true, rule = exponent>>]>

// The scales are written too, even if nothing reads the cache.
// CHECK-LABEL: @scales
// CHECK: memref.load
// CHECK-NEXT: [[WRITE]]
// CHECK-NEXT: memref.load
func.func @scales(%rows: tensor<?x1x128xbf16>, %factors: memref<?x1x4xi8>, %slots: !slots,
                  %i: index) -> (i8, i8) {
  %cache = memref.alloc(%i) : memref<?x1x64xi8>
  %before = memref.load %factors[%i, %i, %i] : memref<?x1x4xi8>
  mla.store_kv %rows to %cache[%slots] format(#apart) scales(%factors : memref<?x1x4xi8>)
      : tensor<?x1x128xbf16>, memref<?x1x64xi8>, !slots
  %after = memref.load %factors[%i, %i, %i] : memref<?x1x4xi8>
  return %before, %after : i8, i8
}
