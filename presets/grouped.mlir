// Schedules for groups of neighbouring queries, which share the union of their
// indices. Each is that of its chip for many heads, with the mask added.

// Blocks of FP8 are cheap for a single query too, so a union must be smaller to pay.
mla_tile.preset "grouped" needs ["async_mma"] {own_values, encoded, runs, max_key_bytes = 256, max_value_width = 128} = <
  heads = 128, tokens = 128, max_union = 35, resident = 1, partials = f16, slack = 3,
  roles = [
    <"locator", warps = 4, registers = 32, steps = [locate depth 4, index lead 1]>,
    <"producer", warps = 4, registers = 64, steps = [query, gather depth 2]>,
    <"consumer", warps = 8, registers = 208, steps = [
      score lead 1, accumulate, await score lead 1, mask lead 1, softmax lead 1, await accumulate, round lead 1,
      normalize, output, statistics]>]>
mla_tile.preset "grouped" needs ["async_mma"] {own_values, max_key_bytes = 384, max_value_width = 128} = <
  heads = 128, tokens = 128, max_union = 65, resident = 1, partials = f16,
  roles = [
    <"producer", warps = 4, registers = 88, steps = [query, locate depth 2, gather depth 2, index lead 1]>,
    <"consumer", warps = 8, registers = 208, steps = [
      score, mask, softmax, round, accumulate, normalize, output, statistics]>]>
mla_tile.preset "grouped" needs ["async_mma"] {own_values, max_row_bytes = 1152} = <
  heads = 64, tokens = 64, max_union = 65, resident = 1,
  roles = [
    <"producer", warps = 4, steps = [query, locate depth 2, gather depth 2, index lead 1]>,
    <"consumer", warps = 4, steps = [score, mask, softmax, round, accumulate, normalize, output, statistics]>]>
mla_tile.preset "grouped" needs ["async_mma"] {encoded, min_value_width = 128, max_value_width = 512, max_row_bytes = 1152} = <
  heads = 64, tokens = 64, max_union = 65, resident = 1, slack = 3, split = [left, right],
  roles = [
    <"producer", warps = 8, registers = 72, steps = [
      query, locate lead 1 depth 4, index lead 2, await gather, gather lead 1 depth 2]>,
    <"left", warps = 4, registers = 208, steps = [
      score, await score, mask, softmax, round, accumulate.left, normalize, output.left, statistics]>,
    <"right", warps = 4, registers = 160, steps = [accumulate.right, output.right]>]>
mla_tile.preset "grouped" needs ["async_mma"] {min_value_width = 128, max_value_width = 512, max_row_bytes = 1152} = <
  heads = 64, tokens = 64, max_union = 65, resident = 1, partials = f16, slack = 3,
  split = [left, right], unroll = [even, odd], commute = [score.right.odd],
  roles = [
    <"producer", warps = 4, registers = 56, steps = [
      query, locate, gather.left.even, gather.right.even, gather.right.odd, gather.left.odd, index lead 1]>,
    <"left", warps = 4, registers = 224, steps = [
      score.even, mask.keys.even, await score.even, mask.scores.even,
      softmax.max.even to [softmax.weights.even], softmax.weights.even, round.even,
      accumulate.left.even, await round.even, softmax.sum.even, await accumulate.left.even,
      accumulate.left.odd, normalize, output.left]>,
    <"right", warps = 4, registers = 224, steps = [
      score.odd, mask.keys.odd, await score.odd, mask.scores.odd, softmax.max.odd,
      accumulate.right.even, softmax.weights.odd, round.odd, await accumulate.right.even,
      accumulate.right.odd, softmax.sum.odd, await accumulate.right.odd,
      normalize, output.right, statistics]>]>
mla_tile.preset "grouped" needs ["host"] = <heads = 16, tokens = 32, max_union = 30>

#relay = #mla_tile.role<"scores", warps = 4, steps = [
  query, locate lead 1 depth 2 to [mask], gather lead 1 depth 2, index lead 2,
  score, mask, softmax, round, normalize, statistics]>
#wide_output = #mla_tile.role<"output", warps = 8, steps = [accumulate, output]>
// Beside the members, the registers hold only 16 encoded rows.
mla_tile.preset "grouped" needs ["warp_mma"] {encoded, min_shared_bytes = 163840, max_value_width = 512, max_row_bytes = 1152} = <
  heads = 64, tokens = 16, max_union = 40, resident = 1, roles = [#relay, #wide_output]>
mla_tile.preset "grouped" needs ["warp_mma"] {min_shared_bytes = 163840, max_value_width = 512, max_row_bytes = 1152} = <
  heads = 64, tokens = 32, max_union = 40, resident = 1, roles = [#relay, #wide_output]>
mla_tile.preset "grouped" needs ["warp_mma"] {max_row_bytes = 1152} = <
  heads = 32, tokens = 16, max_union = 40, resident = 1, swap = [score, accumulate],
  roles = [
    <"producer", warps = 4, steps = [query, locate depth 3, gather depth 3, index lead 1]>,
    <"scores", warps = 4, steps = [score to [mask], mask, softmax, round, normalize, statistics]>,
    #wide_output]>

mla_tile.preset "grouped" needs ["wave_mma"] {max_row_bytes = 1152} = <
  heads = 64, tokens = 32, max_union = 40, resident = 64, swap = [score, accumulate],
  roles = [
    <"all", warps = 4, steps = [
      query in registers, await locate, await gather,
      locate lead 1 to [mask], gather lead 1 in registers to [score, accumulate], index lead 2,
      score, mask, softmax, round, accumulate, normalize, output, statistics]>]>
