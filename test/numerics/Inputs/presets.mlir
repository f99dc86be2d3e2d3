// Schedules that are right but not fast. Each differs from the shipped ones in
// a way that only data expresses.

// Another tile size, and deeper rings.
mla_tile.preset "deep" needs ["async_mma"] = <
  heads = 64, tokens = 32, resident = 1,
  roles = [
    <"all", warps = 8, steps = [
      query, index lead 3, locate lead 2 depth 3 to [mask], gather lead 2 depth 3,
      score, mask, softmax, round, accumulate, normalize, output, statistics]>]>

// Another order: the next tile is scored during this one's softmax. A block
// runs one item.
mla_tile.preset "lookahead" needs ["async_mma"] = <
  heads = 64, tokens = 32, split = [left, right],
  roles = [
    <"producer", warps = 4, registers = 56, steps = [
      query, index, locate depth 3, gather depth 3]>,
    <"left", warps = 4, registers = 224, steps = [
      score.right lead 1, score.left lead 1,
      mask, softmax, round, await score lead 1, accumulate.left, normalize, output.left]>,
    <"right", warps = 4, registers = 224, steps = [
      accumulate.right, normalize, output.right, statistics]>],
  commute = [score.right]>

// Another assignment: the roles that accumulate neither score nor gather, and
// those two stages' roles differ too.
mla_tile.preset "assembly-line" needs ["async_mma"] = <
  heads = 64, tokens = 16, resident = 1, unroll = [a, b, c],
  roles = [
    <"output", warps = 8, steps = [accumulate, output]>,
    <"scores", warps = 4, steps = [
      query, score, mask, softmax, round, normalize, statistics]>,
    <"keys", warps = 2, steps = [gather]>,
    <"rows", warps = 1, steps = [index, locate]>]>

// A tile of more heads than one instruction has rows.
mla_tile.preset "tall" needs ["async_mma"] = <
  heads = 128, tokens = 32, resident = 1,
  roles = [
    <"all", warps = 8, steps = [
      query, index lead 1, locate lead 1 depth 2 to [mask], gather lead 1 depth 2,
      score, mask, softmax, round, accumulate, normalize, output, statistics]>]>

// The tiling transformations know no target.
mla_tile.preset "rearranged" needs ["host"] = <
  heads = 4, tokens = 8, resident = 1, split = [a, b, c], unroll = [x, y],
  commute = [score.b.x, accumulate.c.y]>
