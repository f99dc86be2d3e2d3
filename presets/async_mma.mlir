// Schedules for chips whose matrix unit runs asynchronously, from shared memory.

// With few heads, the keys take the instruction's 64 rows. A row of scores then
// spans warps, so it changes layout on its way to the softmax.
#gatherer = #mla_tile.role<"producer", warps = 4, steps = [
  query, locate depth 2, gather depth 2, index lead 1]>
#scorer = #mla_tile.role<"scores", warps = 4, steps = [
  score to [mask], await score, mask, softmax, round, normalize, statistics]>
#accumulator = #mla_tile.role<"output", warps = 4, steps = [
  accumulate, output]>

// Encoded rows pass through the producer's registers. It decodes one tile while
// the loads of the next are in flight. A swapped output spreads its columns over
// warps, so its partial results cannot be scaled to f16. A third slot of keys gains
// nothing, since it shrinks L1.
mla_tile.preset "transposed" needs ["async_mma"] {encoded, max_heads = 16, min_value_width = 128} = <
  heads = 16, tokens = 64, resident = 1, partials = bf16, split = [left, right], swap = [score, accumulate],
  roles = [
    <"producer", warps = 8, registers = 112, steps = [
      query, locate lead 1 depth 4, index lead 2, gather lead 1 depth 2, prefetch lead 2, await gather]>,
    <"scores", warps = 4, registers = 64, steps = [score]>,
    <"softmax", warps = 4, registers = 72, steps = [mask, softmax, round, normalize, statistics]>,
    <"output", warps = 4, registers = 120, steps = [accumulate, output]>]>
// Twice the output leaves no registers for the softmax to have a role.
mla_tile.preset "transposed" needs ["async_mma"] {encoded, max_heads = 32, min_value_width = 128, max_value_width = 512} = <
  heads = 32, tokens = 64, resident = 1, partials = bf16, split = [left, right], swap = [score, accumulate],
  roles = [
    <"producer", warps = 8, registers = 120, steps = [
      query, locate lead 1 depth 4, index lead 2, gather lead 1 depth 2, prefetch lead 2, await gather]>,
    <"scores", warps = 4, registers = 104, steps = [
      score to [mask], await score, mask, softmax, round, normalize, statistics]>,
    <"output", warps = 4, registers = 168, steps = [accumulate, output]>]>

// One consumer scores every tile, and passes the weights to the other.
#left = #mla_tile.role<"left", warps = 4, registers = 208, steps = [
  score, await score, mask, softmax, round, accumulate.left, normalize, output.left, statistics]>
#right = #mla_tile.role<"right", warps = 4, registers = 160, steps = [accumulate.right, output.right]>

// Decoding sets the pace, so it has eight warps, with the registers for one tile.
#decoding_alone = #mla_tile.schedule<
  heads = 64, tokens = 64, resident = 1, partials = f16, slack = 3, split = [left, right],
  roles = [
    <"producer", warps = 8, registers = 72, steps = [
      query, locate lead 1 depth 4, index lead 2, await gather, gather lead 1 depth 2]>,
    #left, #right]>
// Those would spill in finding runs of rows. Four warps decode one half of a tile
// while the loads of the other are in flight. With indices, that is 14% slower.
mla_tile.preset "split-d" needs ["async_mma"] {encoded, runs, max_heads = 64, min_value_width = 128, max_value_width = 512} = <
  heads = 64, tokens = 64, resident = 1, partials = f16, split = [left, right],
  roles = [
    <"producer", warps = 4, registers = 136, steps = [
      query, locate lead 1 depth 4, index lead 2,
      await gather.left, gather.left lead 1 depth 2, await gather.right, gather.right lead 1 depth 2]>,
    #left, #right]>
mla_tile.preset "split-d" needs ["async_mma"] {encoded, max_heads = 64, min_value_width = 128, max_value_width = 512}
    = #decoding_alone

// Two blocks each decode half the rows for both. That leaves registers for a role
// that only scores.
mla_tile.preset "shared-gather" needs ["async_mma"] {encoded, runs, min_value_width = 128, max_value_width = 512} = <
  heads = 64, tokens = 64, resident = 1, cluster = 2, share = [locate, gather], partials = f16, slack = 3,
  split = [left, right],
  roles = [
    <"producer", warps = 4, registers = 120, steps = [
      locate lead 1 depth 4, index lead 2,
      await gather.left, gather.left lead 1 depth 2, await gather.right, gather.right lead 1 depth 2]>,
    <"scores", warps = 4, registers = 72, steps = [
      score, mask.keys, await score, mask.scores, softmax.max, softmax.weights, round, softmax.sum, normalize]>,
    <"left", warps = 4, registers = 160, steps = [query, accumulate.left, output.left, statistics]>,
    #right]>
// With indices, the producer has the registers to load the queries too.
mla_tile.preset "shared-gather" needs ["async_mma"] {encoded, min_value_width = 128, max_value_width = 512} = <
  heads = 64, tokens = 64, resident = 1, cluster = 2, share = [locate, gather], partials = f16, slack = 3,
  split = [left, right],
  roles = [
    <"producer", warps = 4, registers = 120, steps = [
      query, locate lead 1 depth 4, index lead 2,
      await gather.left, gather.left lead 1 depth 2, await gather.right, gather.right lead 1 depth 2]>,
    <"scores", warps = 4, registers = 72, steps = [
      score, mask.keys, await score, mask.scores, softmax.max, softmax.weights, round, softmax.sum,
      normalize, statistics]>,
    <"left", warps = 4, registers = 160, steps = [accumulate.left, output.left]>,
    #right]>
mla_tile.preset "split-d" needs ["async_mma"] {encoded, min_value_width = 128, max_value_width = 512}
    = #decoding_alone

// Only boxes can tell the cache that they are read once, so that it keeps the
// queries and the output instead.
#tma_producer = #mla_tile.role<"producer", warps = 4, steps = [
  query, locate depth 3, gather depth 2 in boxes, index lead 1]>

mla_tile.preset "transposed" needs ["async_mma"] {runs, min_value_width = 128}
    each {max_heads = [8, 16], heads = [8, 16]} = <
  tokens = 64, resident = 1, split = [left, right], swap = [score, accumulate],
  roles = [#tma_producer, #scorer, #accumulator]>
mla_tile.preset "transposed" needs ["async_mma"] {runs, max_heads = 32, min_value_width = 128, max_value_width = 512} = <
  heads = 32, tokens = 64, resident = 1, split = [left, right], swap = [score, accumulate],
  roles = [#tma_producer, #scorer, #accumulator]>

mla_tile.preset "transposed" needs ["async_mma"] {min_value_width = 128} each {max_heads = [8, 16], heads = [8, 16]} = <
  tokens = 64, resident = 1, split = [left, right], swap = [score, accumulate],
  roles = [#gatherer, #scorer, #accumulator]>
mla_tile.preset "transposed" needs ["async_mma"] {max_heads = 32, min_value_width = 128, max_value_width = 512} = <
  heads = 32, tokens = 64, resident = 1, slack = 3, split = [left, right], swap = [score, accumulate],
  roles = [
    #gatherer, #scorer,
    <"left", warps = 4, steps = [accumulate.left, output.left]>,
    <"right", warps = 4, steps = [accumulate.right, output.right]>]>

// Two consumers each hold half of the output, and take turns to score a tile of
// keys, so that one's softmax overlaps the other's products. Both accumulate a tile
// as soon as it has weights, which frees its slot early. The `to` makes all the
// even one's warps finish scoring before the weights are written over the keys.
#even_scorer = #mla_tile.role<"left", warps = 4, registers = 216, steps = [
  score.even, mask.keys.even, await score.even, mask.scores.even,
  softmax.max.even to [softmax.weights.even], softmax.weights.even, round.even,
  accumulate.left.even, await round.even, softmax.sum.even, await accumulate.left.even,
  accumulate.left.odd, normalize, output.left]>
#odd_scorer = #mla_tile.role<"right", warps = 4, registers = 216, steps = [
  score.odd, mask.keys.odd, await score.odd, mask.scores.odd, softmax.max.odd,
  accumulate.right.even, softmax.weights.odd, round.odd, await accumulate.right.even,
  accumulate.right.odd, softmax.sum.odd, await accumulate.right.odd,
  normalize, output.right, statistics]>
mla_tile.preset "alternating" needs ["async_mma"] {runs, max_heads = 64, min_value_width = 128, max_value_width = 512} = <
  heads = 64, tokens = 64, resident = 1, partials = f16, slack = 3,
  split = [left, right], unroll = [even, odd], commute = [score.right.odd],
  roles = [
    <"producer", warps = 4, registers = 72, steps = [
      query, locate,
      gather.left.even in boxes, gather.right.even in boxes, gather.right.odd in boxes, gather.left.odd in boxes,
      index lead 1]>,
    #even_scorer, #odd_scorer]>
// More heads read each run of rows, so two blocks load half its boxes each. A
// prefetch pays only here, where a cluster shares the boxes.
mla_tile.preset "shared-boxes" needs ["async_mma"] {runs, min_value_width = 128, max_value_width = 512} = <
  heads = 64, tokens = 64, resident = 1, cluster = 2, share = [gather], partials = f16, slack = 3,
  split = [left, right], unroll = [even, odd], commute = [score.right.odd],
  roles = [
    <"producer", warps = 4, registers = 72, steps = [
      query, locate,
      gather.left.even in boxes, gather.right.even in boxes, gather.right.odd in boxes, gather.left.odd in boxes,
      prefetch lead 1, index lead 1]>,
    #even_scorer, #odd_scorer]>
mla_tile.preset "alternating" needs ["async_mma"] {min_value_width = 128, max_value_width = 512} = <
  heads = 64, tokens = 64, resident = 1, partials = f16, slack = 3,
  split = [left, right], unroll = [even, odd], commute = [score.right.odd],
  roles = [
    <"producer", warps = 4, registers = 72, steps = [
      query, locate,
      gather.left.even, gather.right.even, gather.right.odd, gather.left.odd,
      index lead 1]>,
    #even_scorer, #odd_scorer]>

// The same two consumers, but each accumulates its own tile first, so the right
// one rescales only once a trip.
mla_tile.preset "seesaw" needs ["async_mma"] {min_value_width = 128, max_value_width = 512} = <
  heads = 64, tokens = 64, resident = 1, partials = f16, slack = 3,
  split = [left, right], unroll = [even, odd],
  commute = [score.right.odd, accumulate.right.odd],
  roles = [
    <"producer", warps = 4, registers = 72, steps = [
      query,
      locate.even, gather.left.even,
      locate.odd, gather.right.odd,
      gather.right.even, gather.left.odd,
      index lead 1]>,
    <"left", warps = 4, registers = 216, steps = [
      mask.even, softmax.even, round.even, accumulate.left.even,
      reweigh, accumulate.left.odd,
      score.left.even lead 1, await accumulate.left.odd,
      score.right.even lead 1, await score.even lead 1,
      normalize, output.left]>,
    <"right", warps = 4, registers = 216, steps = [
      score.odd, await score.odd,
      mask.odd, softmax.odd, round.odd,
      accumulate.right, await accumulate.right,
      normalize, output.right, statistics]>]>

// One consumer scores every tile, and passes the weights to the other.
mla_tile.preset "split-d" needs ["async_mma"] {min_value_width = 128} = <
  heads = 64, tokens = 64, resident = 1, partials = f16, split = [left, right],
  roles = [
    <"producer", warps = 4, registers = 104, steps = [
      query, locate depth 2, gather depth 2, index lead 1]>,
    <"left", warps = 4, registers = 240, steps = [
      score, await score, mask, softmax, round, accumulate.left,
      normalize, output.left, statistics]>,
    #right]>

// One role gathers a tile ahead of itself. Each half of its warps scores the
// whole tile, and holds half of the output. A width of 448 does not halve, and
// is too much for the registers whole.
#alone = #mla_tile.schedule<
  heads = 64, tokens = 64, resident = 1,
  roles = [
    <"all", warps = 8, steps = [
      query, locate lead 1 depth 2 to [mask], gather lead 1 depth 2, index lead 2,
      score, mask, softmax, round, accumulate,
      normalize, output, statistics]>]>
mla_tile.preset "pipelined" needs ["async_mma"] {max_value_width = 384} = #alone
mla_tile.preset "pipelined" needs ["async_mma"] {min_value_width = 512, max_value_width = 512} = #alone
