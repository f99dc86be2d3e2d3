// The first thread of block b applies each kind of update, with values[b], to its own
// element of `state`, and keeps what the exchange and an atomic load returned.

!list = memref<?xi32, strided<[?]>>
!state = memref<9xi32, strided<[?]>>
!pairs = memref<?x2xi32, strided<[?, ?]>>

func.func @update(%values: !list, %state: !state {mla_tile.written},
                  %sum: memref<1xf32> {mla_tile.written}) -> (!pairs {mla.name = "seen"}) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %count = memref.dim %values, %c0 : !list
  %seen = mla_tile.output [%count, %c2] : !pairs
  mla_tile.launch @kernels::@update_all blocks(%count) (%values, %state, %sum, %seen)
      : !list, !state, memref<1xf32>, !pairs
  return %seen : !pairs
}

module @kernels {
  mla_tile.kernel @update_all(%values: !list, %state: !state, %sum: memref<1xf32>, %seen: !pairs) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c3 = arith.constant 3 : index
    %c4 = arith.constant 4 : index
    %c5 = arith.constant 5 : index
    %c6 = arith.constant 6 : index
    %c7 = arith.constant 7 : index
    %c8 = arith.constant 8 : index
    %zero = arith.constant 0 : i32
    %block = mla_tile.block_id
    %b = arith.index_cast %block : i32 to index
    %thread = mla_tile.thread_id
    %is_first = arith.cmpi eq, %thread, %zero : i32
    scf.if %is_first {
      %value = mla_tile.load %values[%b] : !list
      %xchg = mla_tile.atomic_rmw xchg acq_rel %value, %state[%c0] : !state
      %add = mla_tile.atomic_rmw add release %value, %state[%c1] : !state
      %max = mla_tile.atomic_rmw max acquire %value, %state[%c2] : !state
      %min = mla_tile.atomic_rmw min monotonic %value, %state[%c3] : !state
      %umax = mla_tile.atomic_rmw umax monotonic %value, %state[%c4] : !state
      %umin = mla_tile.atomic_rmw umin monotonic %value, %state[%c5] : !state
      %and = mla_tile.atomic_rmw _and monotonic %value, %state[%c6] : !state
      %or = mla_tile.atomic_rmw _or monotonic %value, %state[%c7] : !state
      %xor = mla_tile.atomic_rmw _xor monotonic %value, %state[%c8] : !state
      %real = arith.sitofp %value : i32 to f32
      %fadd = mla_tile.atomic_rmw fadd monotonic %real, %sum[%c0] : memref<1xf32>
      %largest = mla_tile.atomic_load acquire %state[%c2] : !state
      memref.store %xchg, %seen[%b, %c0] : !pairs
      memref.store %largest, %seen[%b, %c1] : !pairs
    }
  }
}
