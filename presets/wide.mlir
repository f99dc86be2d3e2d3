// Schedules for attention whose key, with any value of its own, has over 1,152
// bytes. Such rows leave shared memory room for few heads and few slots.

// The instruction's 64 keys fit only once. Their halves have channels of their
// own, so that one is copied while the other is in use.
#one_slot = #mla_tile.role<"producer", warps = 4, registers = 104, steps = [query, locate depth 2, gather, index lead 1]>
#scorer = #mla_tile.role<"scores", warps = 4, registers = 88, steps = [
  score to [mask], await score, mask, softmax, round, normalize, statistics]>
#left = #mla_tile.role<"left", warps = 4, registers = 160, steps = [accumulate.left, output.left]>
#right = #mla_tile.role<"right", warps = 4, registers = 160, steps = [accumulate.right, output.right]>

mla_tile.preset "wide" needs ["async_mma"] {min_row_bytes = 1153, min_value_width = 128, max_value_width = 1024}
    each {max_heads = [16, 32], heads = [16, 32]} = <
  tokens = 64, resident = 1, split = [left, right], swap = [score, accumulate],
  roles = [#one_slot, #scorer, #left, #right]>
mla_tile.preset "wide" needs ["async_mma"] {min_row_bytes = 1153} = <
  heads = 16, tokens = 64, resident = 1, swap = [score, accumulate],
  roles = [#one_slot, #scorer, <"output", warps = 4, registers = 232, steps = [accumulate, output]>]>

#two_slots = #mla_tile.role<"producer", warps = 4, steps = [query, locate depth 2, gather depth 2, index lead 1]>
#scores = #mla_tile.role<"scores", warps = 4, steps = [score to [mask], mask, softmax, round, normalize, statistics]>
#output = #mla_tile.role<"output", warps = 4, steps = [accumulate, output]>

mla_tile.preset "wide" needs ["warp_mma"] {min_row_bytes = 1153}
    each {min_shared_bytes = [163840, 1], heads = [16, 8]} = <
  tokens = 16, resident = 1, swap = [score, accumulate], roles = [#two_slots, #scores, #output]>

#waves = #mla_tile.role<"all", warps = 4, steps = [
  query in registers, await locate, await gather,
  locate lead 1 to [mask], gather lead 1 in registers to [score, accumulate], index lead 2,
  score to [mask], mask, softmax to [accumulate], round to [accumulate], accumulate,
  normalize to [output], output, statistics]>

mla_tile.preset "wide" needs ["wave_mma"] {min_row_bytes = 1153} each {min_shared_bytes = [163840, 1], tokens = [32, 16]} = <
  heads = 16, resident = 64, swap = [score, accumulate], roles = [#waves]>
