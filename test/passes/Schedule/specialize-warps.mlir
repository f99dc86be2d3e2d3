// RUN: mla-opt --mla-specialize-warps --split-input-file %s | FileCheck %s

#schedule = #mla_tile.schedule<heads = 64, tokens = 64, roles = [
  <"producer", warps = 4, registers = 56, steps = [query, gather lead 1 depth 2]>,
  <"consumer", warps = 4, steps = [score, accumulate, await accumulate, output]>]>
!tile = tensor<64x64xf16>
!acc = tensor<64x64xf32>

// CHECK-LABEL: @producer_and_consumer
// CHECK:      %query.ring = mla_tile.ring "query" : <1 x <64x64xf16>>
// CHECK:      %gather.ring = mla_tile.ring "gather" : <2 x <64x64xf16>>

// Gathers become copies. Messages are numbered across work items.
// CHECK:      mla_tile.role "producer" warps 4 registers 56
// CHECK:        scf.for {{.*}} iter_args(%[[ITEMS:[^ ]*]] = %{{[^ ]*}}, %[[EARLIER:[^ ]*]] = %{{[^ ]*}})
// CHECK:          mla_tile.acquire %query.channel[%[[ITEMS]]]
// CHECK:          mla_tile.copy
// CHECK-NEXT:     mla_tile.commit %query.channel[%[[ITEMS]]]
// CHECK:          scf.for %[[TRIP:.*]] = %{{.*}} to %[[TRIPS:.*]] step {{[^(]*}} : i32 {
// CHECK-NEXT:       mla_tile.stage "gather" order 1 lead 1
// CHECK-NEXT:         %[[MESSAGE:.*]] = arith.addi %[[EARLIER]], %[[TRIP]]
// CHECK-NEXT:         mla_tile.acquire %gather.channel[%[[MESSAGE]]]
// CHECK:              mla_tile.copy
// CHECK-NEXT:         mla_tile.commit %gather.channel[%[[MESSAGE]]]
// CHECK:          arith.addi %[[EARLIER]], %[[TRIPS]]

// The queries are held until the last trip's product, and the keys from their
// first product to their last.
// CHECK:      mla_tile.role "consumer" warps 4 {
// CHECK:          mla_tile.wait %query.channel
// CHECK-NEXT:     scf.for
// CHECK-NEXT:       mla_tile.stage "score" order 0
// CHECK:              mla_tile.wait %gather.channel
// CHECK:              mla_tile.contract {{.*}} : !mla_tile.shared<64x64xf16>, !mla_tile.shared<64x64xf16>
// CHECK:              %[[IS_LAST:.*]] = arith.cmpi eq
// CHECK-NEXT:         scf.if %[[IS_LAST]] {
// CHECK-NEXT:           mla_tile.release %query.channel
// CHECK:            mla_tile.stage "accumulate" order 1 awaited 2
// CHECK-NOT:          mla_tile.wait
// CHECK:              mla_tile.contract
// CHECK:              mla_tile.release %gather.channel
// CHECK:            scf.yield
// CHECK-NEXT:     }
// CHECK-NEXT:     mla_tile.stage "output"
mla_tile.kernel @producer_and_consumer(
    %in: memref<?x64xf16>, %out: memref<?x64xf32>, %rows: tensor<64xi32>, %zeros: !acc,
    %origin: index, %items: i32, %length: i32) attributes {schedule = #schedule} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  scf.for %item = %c0 to %items step %c1 : i32 {
    %queries = mla_tile.stage "query" -> !tile {
      %tile = mla_tile.gather %in[%origin, %origin] rows %rows along 0
          : memref<?x64xf16>, tensor<64xi32> -> !tile
      mla_tile.yield %tile : !tile
    }
    %trips = mla_tile.count_tiles %length by 64
    %result = scf.for %trip = %c0 to %trips step %c1 iter_args(%acc = %zeros) -> !acc : i32 {
      %keys = mla_tile.stage "gather" -> !tile {
        %tile = mla_tile.gather %in[%origin, %origin] rows %rows along 0
            : memref<?x64xf16>, tensor<64xi32> -> !tile
        mla_tile.yield %tile : !tile
      }
      %scores = mla_tile.stage "score" -> !acc {
        %sum = mla_tile.contract %queries, %keys transposed into %acc : !tile, !tile -> !acc
        mla_tile.yield %sum : !acc
      }
      %next = mla_tile.stage "accumulate" -> !acc {
        %sum = mla_tile.contract %keys, %keys into %scores : !tile, !tile -> !acc
        mla_tile.yield %sum : !acc
      }
      scf.yield %next : !acc
    }
    mla_tile.stage "output" {
      mla_tile.scatter %result to %out[%origin, %origin] rows %rows along 0
          : !acc, memref<?x64xf32>, tensor<64xi32>
    }
  }
}

// -----

#schedule = #mla_tile.schedule<heads = 64, tokens = 64, roles = [
  <"first", warps = 4, steps = [gather in registers to [max], max, output.a]>,
  <"second", warps = 4, steps = [output.b]>]>
!tile = tensor<64x64xf32>

// A tile in registers is written to a channel if its step says `to`, or if another
// role uses it. A reader that copies it out releases the slot at once.
// CHECK-LABEL: @through_registers
// CHECK:      mla_tile.role "first"
// CHECK:        %[[TILE:.*]] = mla_tile.gather
// CHECK:        mla_tile.write %[[TILE]]
// CHECK-NEXT:   mla_tile.commit %gather.channel
// CHECK:        mla_tile.wait %gather.channel
// CHECK:        %[[READ:.*]] = mla_tile.read
// CHECK-NEXT:   mla_tile.release %gather.channel
// CHECK-NEXT:   %[[MAX:.*]] = mla_tile.reduce max %[[READ]]
// CHECK:        mla_tile.write %[[MAX]]
// CHECK-NEXT:   mla_tile.commit %max.channel
// CHECK-NOT:    mla_tile.wait
// CHECK:        mla_tile.scatter %max#0
// CHECK:      mla_tile.role "second"
// CHECK:        mla_tile.wait %max.channel
// CHECK:        %[[MAX:.*]] = mla_tile.read
// CHECK-NEXT:   mla_tile.release %max.channel
// CHECK-NEXT:   mla_tile.scatter %[[MAX]]
module attributes {mla_tile.target = "sm_90a"} {
  mla_tile.kernel @through_registers(
      %in: memref<?x64xf32>, %a: memref<?xf32>, %b: memref<?xf32>, %rows: tensor<64xi32>,
      %origin: index) attributes {schedule = #schedule} {
    %gathered = mla_tile.stage "gather" -> !tile {
      %tile = mla_tile.gather %in[%origin, %origin] rows %rows along 0
          : memref<?x64xf32>, tensor<64xi32> -> !tile
      mla_tile.yield %tile : !tile
    }
    %max = mla_tile.stage "max" -> tensor<64xf32> {
      %vector = mla_tile.reduce max %gathered : !tile -> tensor<64xf32>
      mla_tile.yield %vector : tensor<64xf32>
    }
    mla_tile.stage "output.a" {
      mla_tile.scatter %max to %a[%origin] rows %rows along 0
          : tensor<64xf32>, memref<?xf32>, tensor<64xi32>
    }
    mla_tile.stage "output.b" {
      mla_tile.scatter %max to %b[%origin] rows %rows along 0
          : tensor<64xf32>, memref<?xf32>, tensor<64xi32>
    }
  }
}

// -----

#fp8 = #mla.format<planes = [64], segments = [<width = 64, type = f8E4M3FN, offset = 0>]>
#schedule = #mla_tile.schedule<heads = 64, tokens = 64, cluster = 2, share = [gather], roles = [
  <"producer", warps = 4, steps = [gather]>, <"consumer", warps = 4, steps = [output]>]>
!tile = tensor<64x64xf16>

// The search is made once, before the roles.
// CHECK-LABEL: @decoded
// CHECK:      %[[FOUND:[^,]*]], %{{.*}} = mla_tile.seek
// CHECK:      arith.index_cast %[[FOUND]]
// CHECK:      mla_tile.channel "gather"(%gather.ring) shared
// The loads start before the slot is free, but nothing is decoded until it is.
// CHECK:      mla_tile.role "producer"
// CHECK-NOT:    mla_tile.seek
// CHECK:        %[[PACKED:.*]] = mla_tile.fetch
// CHECK:        mla_tile.acquire %gather.channel
// CHECK-NEXT:   %[[TILE:.*]] = mla_tile.decode %[[PACKED]]
// CHECK-NOT:    mla_tile.acquire
// CHECK:        mla_tile.write %[[TILE]]
// CHECK-NEXT:   mla_tile.commit %gather.channel
// CHECK:      mla_tile.role "consumer"
// CHECK-NOT:    mla_tile.seek
// CHECK:        mla_tile.wait %gather.channel
mla_tile.kernel @decoded(%in: memref<?x64xi8>, %out: memref<?x64xf16>, %rows: tensor<64xi32>,
    %n: i32) attributes {schedule = #schedule} {
  %found, %others:3 = mla_tile.seek %n -> i32, i32, i32 measure {
  ^bb0(%i: i32):
    mla_tile.yield %i : i32
  } targets {
  ^bb0(%total: i32):
    mla_tile.yield %total : i32
  }
  %origin = arith.index_cast %found : i32 to index
  %keys = mla_tile.stage "gather" -> !tile {
    %packed = mla_tile.fetch %in[%origin, %origin] rows %rows along 0
        : memref<?x64xi8>, tensor<64xi32> -> <!tile, #fp8 from 0>
    %tile = mla_tile.decode %packed : <!tile, #fp8 from 0>
    mla_tile.yield %tile : !tile
  }
  mla_tile.stage "output" {
    mla_tile.scatter %keys to %out[%origin, %origin] rows %rows along 0
        : !tile, memref<?x64xf16>, tensor<64xi32>
  }
}

// -----

// With no schedule, a kernel is one role, and needs no stages.
// CHECK-LABEL: @unscheduled
// CHECK-NEXT:  mla_tile.role "all" warps 4 {
// CHECK-NEXT:    mla_tile.scatter
// CHECK-NEXT:  }
mla_tile.kernel @unscheduled(%out: memref<?xi32>, %rows: tensor<64xi32>, %origin: index) {
  mla_tile.scatter %rows to %out[%origin] rows %rows along 0
      : tensor<64xi32>, memref<?xi32>, tensor<64xi32>
}

// -----

#schedule = #mla_tile.schedule<heads = 64, tokens = 64, roles = [
  <"all", warps = 4, steps = [gather, output]>]>

// A stage that computes on what it gathers loads that into registers.
// CHECK-LABEL: @busy_gather
// CHECK-NOT:   mla_tile.channel
// CHECK:       mla_tile.stage "gather"
// CHECK-NEXT:    %[[TILE:.*]] = mla_tile.gather
// CHECK-NEXT:    mla_tile.reduce max %[[TILE]]
// CHECK:       mla_tile.scatter %gather
module attributes {mla_tile.target = "sm_90a"} {
  mla_tile.kernel @busy_gather(%in: memref<?x64xf32>, %out: memref<?xf32>, %rows: tensor<64xi32>,
      %origin: index) attributes {schedule = #schedule} {
    %max = mla_tile.stage "gather" -> tensor<64xf32> {
      %tile = mla_tile.gather %in[%origin, %origin] rows %rows along 0
          : memref<?x64xf32>, tensor<64xi32> -> tensor<64x64xf32>
      %vector = mla_tile.reduce max %tile : tensor<64x64xf32> -> tensor<64xf32>
      mla_tile.yield %vector : tensor<64xf32>
    }
    mla_tile.stage "output" {
      mla_tile.scatter %max to %out[%origin] rows %rows along 0 : tensor<64xf32>, memref<?xf32>, tensor<64xi32>
    }
  }
}
