// Schedules for attention to a view with `values`, on chips with an asynchronous
// matrix unit. Such rows are narrow, so the output is not split, and tiles are
// long. Other chips' schedules serve these views as they are.

#shallow_gatherer = #mla_tile.role<"producer", warps = 4, steps = [
  query, locate depth 2, gather depth 2, index lead 1]>
#scorer = #mla_tile.role<"scores", warps = 4, steps = [
  score to [mask], await score, mask, softmax, round, normalize, statistics]>
#accumulator = #mla_tile.role<"output", warps = 4, steps = [accumulate, output]>

// FP8 rows arrive as they are stored, by TMA, and each product widens its own in
// registers. That is most of the instructions, so each has eight warps.
mla_tile.preset "transposed" needs ["async_mma"]
    {own_values, encoded, max_heads = 16, max_key_bytes = 256, min_value_width = 128, max_value_width = 128} = <
  heads = 16, tokens = 128, resident = 1, factors = widened, swap = [score, accumulate],
  roles = [
    <"locator", warps = 4, steps = [query depth 2, locate depth 8, index lead 1]>,
    <"gatherer", warps = 4, steps = [gather depth 4 in boxes]>,
    <"scores", warps = 8, steps = [score depth 2]>,
    <"softmax", warps = 4, steps = [
      mask, softmax.max depth 2, softmax.weights, softmax.sum, round depth 2, normalize, statistics]>,
    <"output", warps = 8, steps = [accumulate, output]>]>

// Few heads read the same keys: a sparse query's, or a decoding request's. A trip
// is then mostly latency, which more roles overlap. A deeper gather is slower once
// the keys outgrow the cache. Blocks are persistent: small blocks that run one item
// each gain up to 17% at 128K keys, but lose as much at 16K.
mla_tile.preset "transposed" needs ["async_mma"] {own_values, max_heads = 16, max_key_bytes = 256, max_value_width = 128} = <
  heads = 16, tokens = 128, resident = 1, swap = [score, accumulate],
  roles = [
    <"locator", warps = 4, steps = [query depth 2, locate depth 4, index lead 1]>,
    <"gatherer", warps = 4, steps = [gather depth 2]>,
    <"scores", warps = 4, steps = [score depth 2]>,
    <"softmax", warps = 4, steps = [mask, softmax, round, normalize, statistics]>,
    #accumulator]>
mla_tile.preset "transposed" needs ["async_mma"] {own_values, max_heads = 32} = <
  heads = 32, tokens = 64, resident = 1, swap = [score, accumulate], roles = [#shallow_gatherer, #scorer, #accumulator]>

// Each half of the consumer has 64 rows, and drifts out of step with the other. Where
// boxes leave it the registers, it takes a tile's softmax during the last one's product.
mla_tile.preset "paired" needs ["async_mma"] {own_values, runs, max_key_bytes = 384, max_value_width = 128} = <
  heads = 128, tokens = 128, resident = 1, slack = 3,
  roles = [
    <"producer", warps = 4, registers = 56, steps = [query, locate depth 4, gather depth 2 in boxes, index lead 1]>,
    <"consumer", warps = 8, registers = 224, steps = [
      score lead 1, accumulate, await score lead 1, mask lead 1, softmax lead 1, await accumulate, round lead 1,
      normalize, output, statistics]>]>
mla_tile.preset "paired" needs ["async_mma"] {own_values, max_key_bytes = 384, max_value_width = 128} = <
  heads = 128, tokens = 128, resident = 1,
  roles = [
    <"producer", warps = 4, registers = 88, steps = [query, locate depth 2, gather depth 2, index lead 1]>,
    <"consumer", warps = 8, registers = 208, steps = [
      score, mask, softmax, round, accumulate, normalize, output, statistics]>]>
mla_tile.preset "paired" needs ["async_mma"] {own_values} = <
  heads = 64, tokens = 64, resident = 1,
  roles = [
    #shallow_gatherer,
    <"consumer", warps = 4, steps = [score, mask, softmax, round, accumulate, normalize, output, statistics]>]>
