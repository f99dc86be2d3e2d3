// Schedules for chips whose matrix unit runs asynchronously, from shared memory.

// Two consumers each hold half of the output, and take turns to score a tile of
// keys, so that one's softmax overlaps the other's products. Each starts on the
// half of its own tile that it also accumulates, which is the first to be freed.
mla_tile.preset "seesaw" needs ["async_mma"] {min_value_width = 128, max_value_width = 512} = <
  heads = 64, tokens = 64, resident = 1,
  split = [left, right], unroll = [even, odd],
  commute = [score.right.odd, accumulate.right.odd],
  roles = [
    <"producer", warps = 4, registers = 72, steps = [
      query,
      locate.even, gather.left.even,
      locate.odd, gather.right.odd,
      index lead 1,
      gather.right.even, gather.left.odd]>,
    <"left", warps = 4, registers = 216, steps = [
      mask.even, softmax.even, round.even, accumulate.left.even,
      reweigh, accumulate.left.odd,
      score.left.even lead 1, await accumulate.left.odd,
      score.right.even lead 1, await score.even,
      normalize, output.left]>,
    <"right", warps = 4, registers = 216, steps = [
      score.odd, await score.odd,
      mask.odd, softmax.odd, round.odd,
      accumulate.right, await accumulate.right,
      normalize, output.right, statistics]>]>

// One consumer scores every tile, and passes the weights to the other.
mla_tile.preset "split-d" needs ["async_mma"] {min_value_width = 128} = <
  heads = 64, tokens = 64, resident = 1, split = [left, right],
  roles = [
    <"producer", warps = 4, registers = 56, steps = [
      query, locate depth 2, index lead 1, gather depth 2]>,
    <"left", warps = 4, registers = 240, steps = [
      score, await score, mask, softmax, round, accumulate.left,
      normalize, output.left, statistics]>,
    <"right", warps = 4, registers = 208, steps = [
      accumulate.right, output.right]>]>

// One role gathers a tile ahead of itself. Each half of its warps scores the
// whole tile, and holds half of the output.
mla_tile.preset "pipelined" needs ["async_mma"] = <
  heads = 64, tokens = 64, resident = 1,
  roles = [
    <"all", warps = 8, steps = [
      query, locate lead 1 depth 2, gather lead 1 depth 2, index lead 2,
      score, mask, softmax, round, accumulate,
      normalize, output, statistics]>]>
