// Schedules for chips whose warps multiply in registers, and copy to shared
// memory asynchronously.

// With few heads, the keys take the instruction's 16 rows. The warps share out
// each product, and the tiles between products change layout in shared memory.
#two_deep = #mla_tile.role<"all", warps = 8, steps = [
  query, locate lead 1 depth 2 to [mask], gather lead 1 depth 2, index lead 2,
  score to [mask], mask, softmax to [accumulate], round to [accumulate], accumulate,
  normalize to [output], output, statistics]>
#three_deep = #mla_tile.role<"all", warps = 8, steps = [
  query, locate lead 2 depth 3 to [mask], gather lead 2 depth 3, index lead 3,
  score to [mask], mask, softmax to [accumulate], round to [accumulate], accumulate,
  normalize to [output], output, statistics]>

mla_tile.preset "transposed" needs ["warp_mma"] {max_heads = 8, min_shared_bytes = 163840} = <
  heads = 8, tokens = 32, resident = 1, swap = [score, accumulate], roles = [#three_deep]>
mla_tile.preset "transposed" needs ["warp_mma"] {max_heads = 16, min_shared_bytes = 163840} = <
  heads = 16, tokens = 32, resident = 1, swap = [score, accumulate], roles = [#three_deep]>
mla_tile.preset "transposed" needs ["warp_mma"] {max_heads = 32, min_shared_bytes = 163840} = <
  heads = 32, tokens = 32, resident = 1, swap = [score, accumulate], roles = [#three_deep]>

// Four warps score, each with whole rows, so the softmax stays in registers. The
// others gather and accumulate.
mla_tile.preset "relay" needs ["warp_mma"] {min_shared_bytes = 163840, max_value_width = 512} = <
  heads = 64, tokens = 32, resident = 1,
  roles = [
    <"scores", warps = 4, steps = [score, mask, softmax, round, normalize, statistics]>,
    <"output", warps = 8, steps = [
      query, locate lead 1 depth 2, gather lead 1 depth 2, index lead 2, accumulate, output]>]>

mla_tile.preset "pipelined" needs ["warp_mma"] {min_shared_bytes = 163840} = <
  heads = 64, tokens = 32, resident = 1, roles = [#two_deep]>

// Where 64 heads of queries and two tiles of keys do not fit, 32 heads is the
// widest tile.
mla_tile.preset "transposed" needs ["warp_mma"] {max_heads = 8} = <
  heads = 8, tokens = 32, resident = 1, swap = [score, accumulate], roles = [#two_deep]>
mla_tile.preset "transposed" needs ["warp_mma"] {max_heads = 16} = <
  heads = 16, tokens = 32, resident = 1, swap = [score, accumulate], roles = [#two_deep]>
mla_tile.preset "transposed" needs ["warp_mma"] {max_heads = 32} = <
  heads = 32, tokens = 16, resident = 1, swap = [score, accumulate], roles = [#three_deep]>
