// Schedules for attention that is `lossy`. They multiply the cache's codes as they
// are stored, so nothing is decoded on its way to shared memory.

//===- FP8 on asynchronous matrix units -----------------------------------===//

// The instruction cannot transpose FP8, so the values are always its A, which can
// pass through registers. With more than 32 heads, exact attention is faster.
#lean_copier = #mla_tile.role<"producer", warps = 4, registers = 40, steps = [
  locate depth 4, gather depth 4, index lead 1]>
#scorer = #mla_tile.role<"scores", warps = 4, registers = 208, steps = [
  query in registers, quantize to [score, mask],
  score to [mask], await score, mask, softmax, round, normalize, statistics]>
#lean_scorer = #mla_tile.role<"scores", warps = 4, registers = 120, steps = [
  score to [mask], await score, mask, softmax, round, normalize, statistics]>
#rich_output = #mla_tile.role<"output", warps = 4, registers = 248, steps = [
  query in registers, quantize, accumulate, output]>

mla_tile.preset "fp8-factors" needs ["async_mma"] {max_heads = 16, max_value_width = 512} = <
  heads = 16, tokens = 64, resident = 1, factors = fp8, swap = [score, accumulate],
  roles = [#lean_copier, #scorer, <"output", warps = 4, registers = 248, steps = [accumulate, output]>]>
mla_tile.preset "fp8-factors" needs ["async_mma"] {max_heads = 16} = <
  heads = 16, tokens = 64, resident = 1, factors = fp8, swap = [score, accumulate],
  roles = [#lean_copier, #lean_scorer, #rich_output]>
// A width of 448 does not halve, so one warpgroup has all of the output.
mla_tile.preset "fp8-factors" needs ["async_mma"] {max_heads = 32, min_value_width = 448, max_value_width = 448} = <
  heads = 32, tokens = 64, resident = 1, factors = fp8, swap = [score, accumulate],
  roles = [
    <"producer", warps = 4, registers = 152, steps = [
      query in registers, quantize, locate depth 4, gather depth 4, index lead 1]>,
    <"scores", warps = 4, registers = 104, steps = [
      score to [mask], await score, mask, softmax, round, normalize, statistics]>,
    <"output", warps = 4, registers = 248, steps = [accumulate, output]>]>
mla_tile.preset "fp8-factors" needs ["async_mma"] {max_heads = 32, max_value_width = 512} = <
  heads = 32, tokens = 64, resident = 1, factors = fp8, swap = [score, accumulate],
  roles = [
    #lean_copier, #lean_scorer,
    <"output", warps = 8, registers = 176, steps = [query in registers, quantize, accumulate, output]>]>

//===- FP8 and MXFP4 on waves ---------------------------------------------===//

// Where loads go straight to shared memory, waves of their own wait for them, and
// fill one slot while the other is used.
#loader = #mla_tile.role<"loader", warps = 2, steps = [locate depth 2, gather depth 2, index lead 1]>
#narrow_consumer = #mla_tile.role<"consumer", warps = 4, steps = [
  query in registers, quantize to [mask],
  score to [mask], mask, softmax to [accumulate], round to [accumulate], accumulate,
  normalize to [output], output, statistics]>
// More heads' queries do not fit in registers.
#consumer = #mla_tile.role<"consumer", warps = 4, steps = [
  query in registers, quantize to [score, mask],
  score to [mask], mask, softmax to [accumulate], round to [accumulate], accumulate,
  normalize to [output], output, statistics]>
// Only two waves can share an output 448 or 576 wide. In a block of four, each has
// twice the registers.
#half_consumer = #mla_tile.role<"consumer", warps = 2, steps = [
  query in registers, quantize to [score, mask],
  score to [mask], mask, softmax to [accumulate], round to [accumulate], accumulate,
  normalize to [output], output, statistics]>

mla_tile.preset "fp8-factors" needs ["wave_mma"] {max_heads = 16, min_shared_bytes = 163840} = <
  heads = 16, tokens = 128, resident = 64, factors = fp8, swap = [score, accumulate], roles = [#loader, #narrow_consumer]>
#direct = #mla_tile.schedule<
  heads = 32, tokens = 64, resident = 64, factors = fp8, swap = [score, accumulate], roles = [#loader, #consumer]>
mla_tile.preset "fp8-factors" needs ["wave_mma"] {min_shared_bytes = 163840, max_value_width = 384} = #direct
mla_tile.preset "fp8-factors" needs ["wave_mma"] {min_shared_bytes = 163840, min_value_width = 512, max_value_width = 512}
    = #direct
mla_tile.preset "fp8-factors" needs ["wave_mma"] {min_shared_bytes = 163840} = <
  heads = 32, tokens = 64, resident = 64, factors = fp8, swap = [score, accumulate], roles = [#loader, #half_consumer]>

// The instruction whose k divides any row is 32 heads wide.
#scaled = #mla_tile.schedule<
  heads = 32, tokens = 64, resident = 64, factors = scaled, swap = [score, accumulate],
  roles = [#loader, <"transcoder", warps = 2, steps = [transcode depth 2]>, #consumer]>
mla_tile.preset "scaled-factors" needs ["wave_mma"] {max_value_width = 384} = #scaled
mla_tile.preset "scaled-factors" needs ["wave_mma"] {min_value_width = 512, max_value_width = 512} = #scaled
mla_tile.preset "scaled-factors" needs ["wave_mma"] = <
  heads = 32, tokens = 64, resident = 64, factors = scaled, swap = [score, accumulate],
  roles = [
    <"loader", warps = 1, steps = [locate depth 2, gather depth 2, index lead 1]>,
    <"transcoder", warps = 1, steps = [transcode depth 2]>, #half_consumer]>

// Elsewhere, keys pass through registers a trip ahead.
#alone = #mla_tile.role<"all", warps = 4, steps = [
  query in registers, quantize to [mask], await locate, await gather,
  locate lead 1 to [mask], gather lead 1 in registers to [score, accumulate], index lead 2,
  score to [mask], mask, softmax to [accumulate], round to [accumulate], accumulate,
  normalize to [output], output, statistics]>

mla_tile.preset "fp8-factors" needs ["wave_mma"] {max_heads = 16} = <
  heads = 16, tokens = 64, resident = 64, factors = fp8, swap = [score, accumulate], roles = [#alone]>
mla_tile.preset "fp8-factors" needs ["wave_mma"] = <
  heads = 64, tokens = 64, resident = 64, factors = fp8, swap = [score, accumulate], roles = [#alone]>
