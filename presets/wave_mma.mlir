// Schedules for chips whose 64-wide waves multiply in registers. Both products
// are always swapped, since the weights then come out in the layout in which they
// go in. Queries stay in registers, and keys pass through them a trip ahead,
// which leaves shared memory to one tile of keys. `resident` only keeps the grid
// within what a launch allows; the chip balances the blocks.

// Each wave scores 16 heads.
#by_heads = #mla_tile.role<"all", warps = 4, steps = [
  query in registers, await locate, await gather,
  locate lead 1 to [mask], gather lead 1 in registers to [score, accumulate], index lead 2,
  score, mask, softmax, round, accumulate, normalize, output, statistics]>

// With fewer heads than that takes, waves share out the keys too, and the tiles
// between products change layout in shared memory.
#by_keys = #mla_tile.role<"all", warps = 4, steps = [
  query in registers, await locate, await gather,
  locate lead 1 to [mask], gather lead 1 in registers to [score, accumulate], index lead 2,
  score to [mask], mask, softmax to [accumulate], round to [accumulate], accumulate,
  normalize to [output], output, statistics]>

mla_tile.preset "transposed" needs ["wave_mma"] {min_shared_bytes = 163840}
    each {max_heads = [16, 32], heads = [16, 32]} = <
  tokens = 64, resident = 64, swap = [score, accumulate], roles = [#by_keys]>
mla_tile.preset "transposed" needs ["wave_mma"] each {max_heads = [16, 32], heads = [16, 32]} = <
  tokens = 32, resident = 64, swap = [score, accumulate], roles = [#by_keys]>

// Shared memory that has room for the queries frees their registers for a longer
// tile of keys.
mla_tile.preset "pipelined" needs ["wave_mma"] {min_shared_bytes = 163840} = <
  heads = 64, tokens = 64, resident = 64, swap = [score, accumulate],
  roles = [
    <"all", warps = 4, steps = [
      query in registers to [score], await locate, await gather,
      locate lead 1 to [mask], gather lead 1 in registers to [score, accumulate], index lead 2,
      score, mask, softmax, round, accumulate, normalize, output, statistics]>]>
mla_tile.preset "pipelined" needs ["wave_mma"] = <
  heads = 64, tokens = 32, resident = 64, swap = [score, accumulate], roles = [#by_heads]>

// Waves of their own gather, into a ring. With two waves to a SIMD, a lane has
// the registers for half as much of the output.
mla_tile.preset "producer" needs ["wave_mma"] {min_shared_bytes = 163840} = <
  heads = 32, tokens = 32, resident = 64, swap = [score, accumulate],
  roles = [
    <"producer", warps = 4, steps = [
      query in registers, locate depth 3, gather depth 3 in registers, index lead 1]>,
    <"consumer", warps = 4, steps = [
      score, mask, softmax, round, accumulate, normalize, output, statistics]>]>
