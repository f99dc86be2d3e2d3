// Schedules for chips whose warps multiply in registers, and copy to shared
// memory asynchronously.

// With few heads, the keys take the instruction's 16 rows. Each stage is then
// short and serial, so each has warps of its own, and tiles overlap.
#two_slots = #mla_tile.role<"producer", warps = 4, steps = [
  query, locate depth 2, gather depth 2, index lead 1]>
#three_slots = #mla_tile.role<"producer", warps = 4, steps = [
  query, locate depth 3, gather depth 3, index lead 1]>
#scores = #mla_tile.role<"scores", warps = 4, steps = [score]>
#softmax = #mla_tile.role<"softmax", warps = 4, steps = [mask, softmax, round, normalize, statistics]>
#output = #mla_tile.role<"output", warps = 4, steps = [accumulate, output]>
// Twice the heads take twice the warps to hold.
#scores_and_softmax = #mla_tile.role<"scores", warps = 4, steps = [
  score to [mask], mask, softmax, round, normalize, statistics]>
#wide_output = #mla_tile.role<"output", warps = 8, steps = [accumulate, output]>

mla_tile.preset "transposed" needs ["warp_mma"] {min_shared_bytes = 163840}
    each {max_heads = [8, 16], heads = [8, 16]} = <
  tokens = 32, resident = 1, swap = [score, accumulate], roles = [#three_slots, #scores, #softmax, #output]>
mla_tile.preset "transposed" needs ["warp_mma"] {max_heads = 32, min_shared_bytes = 163840} = <
  heads = 32, tokens = 32, resident = 1, swap = [score, accumulate],
  roles = [#three_slots, #scores_and_softmax, #wide_output]>

// Four warps gather and score, each with whole rows, so the softmax stays in
// registers. The others have room only to accumulate.
mla_tile.preset "relay" needs ["warp_mma"] {min_shared_bytes = 163840, max_value_width = 512} = <
  heads = 64, tokens = 32, resident = 1,
  roles = [
    <"scores", warps = 4, steps = [
      query, locate lead 1 depth 2 to [mask], gather lead 1 depth 2, index lead 2,
      score, mask, softmax, round, normalize, statistics]>,
    #wide_output]>

// The warps share out each product, and the tiles between products change layout
// in shared memory.
mla_tile.preset "pipelined" needs ["warp_mma"] {min_shared_bytes = 163840} = <
  heads = 64, tokens = 32, resident = 1,
  roles = [
    <"all", warps = 8, steps = [
      query, locate lead 1 depth 2 to [mask], gather lead 1 depth 2, index lead 2,
      score to [mask], mask, softmax to [accumulate], round to [accumulate], accumulate,
      normalize to [output], output, statistics]>]>

// Where 64 heads of queries and two tiles of keys do not fit, 32 heads is the
// widest tile.
mla_tile.preset "transposed" needs ["warp_mma"] each {max_heads = [8, 16], heads = [8, 16]} = <
  tokens = 32, resident = 1, swap = [score, accumulate], roles = [#two_slots, #scores, #softmax, #output]>
mla_tile.preset "transposed" needs ["warp_mma"] {max_heads = 32} = <
  heads = 32, tokens = 16, resident = 1, swap = [score, accumulate],
  roles = [#three_slots, #scores_and_softmax, #wide_output]>
