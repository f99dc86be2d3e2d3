// Schedules for index scores with `weights`. A query has a power of two of the
// tile's rows, so each range of head counts has a variant.

//===- Asynchronous matrix units ------------------------------------------===//

// Keys take the instruction's 64 rows, so that a thread holds many heads of few
// keys. Each half of the consumer scores its own keys.
#consumer = #mla_tile.role<"consumer", warps = 8, steps = [score, fold, output]>

// Encoded keys pass through the producer's registers, a tile ahead.
#decoder = #mla_tile.role<"producer", warps = 4, steps = [
  query, weights, locate.keys lead 1, locate.columns lead 1 depth 4, index lead 2,
  gather lead 1 depth 3, await gather.keys]>
#copier = #mla_tile.role<"producer", warps = 4, steps = [
  query, weights, locate.keys, locate.columns depth 4, gather depth 4, index lead 1]>
// 256 heads of a query leave the registers for half as many keys.
#half_consumer = #mla_tile.role<"consumer", warps = 4, steps = [score, fold, output]>

// With one query, decoding is nearly all the work.
mla_tile.preset "streamed" for token_scores needs ["async_mma"] {encoded, max_heads = 32, max_queries = 1, max_key_bytes = 256} = <
  heads = 32, tokens = 256, resident = 1, swap = [score],
  roles = [
    <"producer", warps = 8, registers = 160, steps = [
      query, weights, locate.keys lead 1, locate.columns lead 1 depth 4, index lead 2,
      gather lead 1 depth 3, await gather.keys]>,
    <"consumer", warps = 8, registers = 96, steps = [score, fold, output]>]>
mla_tile.preset "streamed" for token_scores needs ["async_mma"] {encoded, max_key_bytes = 256}
    each {max_heads = [32, 64], queries = [4, 2]} = <
  heads = 128, tokens = 128, resident = 1, swap = [score], roles = [#decoder, #consumer]>
mla_tile.preset "streamed" for token_scores needs ["async_mma"] {encoded, max_key_bytes = 256} = <
  heads = 256, tokens = 64, resident = 1, swap = [score], roles = [#decoder, #half_consumer]>

// Decode is bound by memory. One thread locates each key for those that copy it,
// and a role of its own loads the queries, so that the first keys need not wait.
#locator = #mla_tile.role<"producer", warps = 4, steps = [
  locate.keys lead 1 depth 2 to [gather], locate.columns lead 1 depth 4, index lead 2, gather depth 4]>
#questioner = #mla_tile.role<"queries", warps = 4, steps = [query depth 2, weights depth 2]>

// In prefill, 256 rows share each tile of keys. Two roles take half each, so that
// one folds while the other's product runs. The producer is an item ahead with
// the queries.
#box_copier = #mla_tile.role<"producer", warps = 4, registers = 32, steps = [
  query depth 2, weights depth 2, index, locate.columns depth 8, locate.keys to [gather], gather depth 8 in boxes]>
#left = #mla_tile.role<"left", warps = 8, registers = 112, steps = [
  score.left, output.keys.left, await score.left, fold.left, output.scores.left]>
#right = #mla_tile.role<"right", warps = 8, registers = 112, steps = [
  score.right, output.keys.right, await score.right, fold.right, output.scores.right]>
// More heads do not split.
#lean_copier = #mla_tile.role<"producer", warps = 4, registers = 40, steps = [
  query depth 2, weights depth 2,
  locate.keys lead 1 depth 2 to [gather], locate.columns lead 1 depth 8, index lead 2, gather depth 8 in boxes]>

mla_tile.preset "streamed" for token_scores needs ["async_mma"] {max_heads = 32, max_queries = 4, max_key_bytes = 128} = <
  heads = 128, queries = 4, tokens = 128, resident = 1, swap = [score], roles = [#locator, #consumer, #questioner]>
// With so few heads, a thread's registers hold the ranges of only eight queries.
mla_tile.preset "streamed" for token_scores needs ["async_mma"] {max_heads = 16, max_key_bytes = 128} = <
  heads = 128, queries = 8, tokens = 256, resident = 1, swap = [score],
  roles = [
    <"producer", warps = 4, registers = 56, steps = [
      query depth 2, weights depth 2, index, locate.columns depth 4, locate.keys to [gather], gather depth 4 in boxes]>,
    <"consumer", warps = 8, registers = 224, steps = [score, output.keys, await score, fold, output.scores]>]>
mla_tile.preset "streamed" for token_scores needs ["async_mma"] {max_heads = 32, max_key_bytes = 128} = <
  heads = 256, queries = 8, tokens = 128, resident = 1, split = [left, right], swap = [score],
  roles = [#box_copier, #left, #right]>
mla_tile.preset "streamed" for token_scores needs ["async_mma"] {max_heads = 64, max_queries = 1, max_key_bytes = 128} = <
  heads = 64, tokens = 256, resident = 1, swap = [score], roles = [#locator, #consumer, #questioner]>
mla_tile.preset "streamed" for token_scores needs ["async_mma"] {max_heads = 64, max_queries = 2, max_key_bytes = 128} = <
  heads = 128, queries = 2, tokens = 256, resident = 1, swap = [score],
  roles = [
    <"producer", warps = 4, registers = 88, steps = [
      query depth 2, weights depth 2,
      locate.keys lead 1 depth 2 to [gather], locate.columns lead 1 depth 4, index lead 2, gather depth 4]>,
    <"consumer", warps = 8, registers = 208, steps = [score, fold, output]>]>
mla_tile.preset "streamed" for token_scores needs ["async_mma"] {max_heads = 64, max_key_bytes = 128} = <
  heads = 256, queries = 4, tokens = 128, resident = 1, split = [left, right], swap = [score],
  roles = [#box_copier, #left, #right]>
mla_tile.preset "streamed" for token_scores needs ["async_mma"] {max_key_bytes = 128} = <
  heads = 256, tokens = 128, resident = 1, swap = [score],
  roles = [#lean_copier, <"consumer", warps = 8, registers = 232, steps = [score, fold, output]>]>

mla_tile.preset "streamed" for token_scores needs ["async_mma"] {max_key_bytes = 256}
    each {max_heads = [32, 64], queries = [4, 2]} = <
  heads = 128, tokens = 128, resident = 1, swap = [score], roles = [#copier, #consumer]>
mla_tile.preset "streamed" for token_scores needs ["async_mma"] {max_key_bytes = 256} = <
  heads = 256, tokens = 64, resident = 1, swap = [score], roles = [#copier, #half_consumer]>

// Wider keys leave room for fewer of them, and for fewer heads.
mla_tile.preset "streamed" for token_scores needs ["async_mma"] {encoded, max_key_bytes = 512}
    each {max_heads = [32, 64, 128], queries = [2, 2, 1], heads = [64, 128, 128]} = <
  tokens = 64, resident = 1, swap = [score], roles = [#decoder, #half_consumer]>
mla_tile.preset "streamed" for token_scores needs ["async_mma"] {max_key_bytes = 512}
    each {max_heads = [32, 64, 128], queries = [4, 2, 1]} = <
  heads = 128, tokens = 64, resident = 1, swap = [score], roles = [#copier, #half_consumer]>

//===- Warps that multiply in registers -----------------------------------===//

// One role gathers a tile ahead of itself.
#eight_warps = #mla_tile.role<"all", warps = 8, steps = [
  query, weights, locate.keys lead 1, locate.columns lead 1 depth 2 to [output], gather lead 1 depth 2,
  index lead 2, score, fold, output]>

mla_tile.preset "looped" for token_scores needs ["warp_mma"] {max_key_bytes = 256}
    each {max_heads = [32, 64], queries = [4, 2]} = <
  heads = 128, tokens = 128, resident = 1, swap = [score], roles = [#eight_warps]>
// Unswapped, a warp takes half as many keys, so that 256 heads fit its registers.
mla_tile.preset "looped" for token_scores needs ["warp_mma"] {max_key_bytes = 256} = <
  heads = 256, tokens = 64, resident = 1, roles = [#eight_warps]>

#four_warps = #mla_tile.role<"all", warps = 4, steps = [
  query, weights, locate.keys lead 1, locate.columns lead 1 depth 2 to [output], gather lead 1 depth 2,
  index lead 2, score, fold, output]>
mla_tile.preset "looped" for token_scores needs ["warp_mma"] {max_key_bytes = 512}
    each {max_heads = [32, 64, 128], queries = [4, 2, 1]} = <
  heads = 128, tokens = 32, resident = 1, roles = [#four_warps]>

//===- Waves that multiply in registers -----------------------------------===//

// Unswapped, a lane holds a quarter of the heads of its keys.
#waves = #mla_tile.role<"all", warps = 4, steps = [
  query in registers to [score], weights, await locate.columns, await gather,
  locate.keys lead 1, locate.columns lead 1 to [output], gather lead 1 in registers to [score, fold, output],
  index lead 2, score, fold, output]>

mla_tile.preset "scaled-factors" for token_scores needs ["wave_mma"] {max_key_bytes = 256}
    each {max_heads = [32, 64], queries = [4, 2]} = <
  heads = 128, tokens = 64, resident = 1, factors = scaled, roles = [#waves]>
mla_tile.preset "scaled-factors" for token_scores needs ["wave_mma"] {max_key_bytes = 256} = <
  heads = 256, tokens = 64, resident = 1, factors = scaled, roles = [#waves]>

mla_tile.preset "looped" for token_scores needs ["wave_mma"] {max_key_bytes = 256}
    each {max_heads = [32, 64], queries = [4, 2]} = <
  heads = 128, tokens = 64, resident = 1, roles = [#waves]>
mla_tile.preset "looped" for token_scores needs ["wave_mma"] {max_key_bytes = 256, min_shared_bytes = 163840} = <
  heads = 256, tokens = 64, resident = 1, roles = [#waves]>
mla_tile.preset "looped" for token_scores needs ["wave_mma"] each {max_key_bytes = [128, 256], heads = [256, 128]} = <
  tokens = 64, resident = 1, roles = [#waves]>
mla_tile.preset "looped" for token_scores needs ["wave_mma"] {max_key_bytes = 512, min_shared_bytes = 163840}
    each {max_heads = [32, 64, 128], queries = [4, 2, 1]} = <
  heads = 128, tokens = 64, resident = 1, roles = [#waves]>
#two_waves = #mla_tile.role<"all", warps = 2, steps = [
  query in registers to [score], weights, await locate.columns, await gather,
  locate.keys lead 1, locate.columns lead 1 to [output], gather lead 1 in registers to [score, fold, output],
  index lead 2, score, fold, output]>
mla_tile.preset "looped" for token_scores needs ["wave_mma"] {max_key_bytes = 512}
    each {max_heads = [32, 64], queries = [2, 1]} = <
  heads = 64, tokens = 32, resident = 1, roles = [#two_waves]>

//===- The host -----------------------------------------------------------===//

mla_tile.preset "sequential" for token_scores needs ["host"] {max_heads = 32} = <heads = 64, queries = 2, tokens = 32>
mla_tile.preset "sequential" for token_scores needs ["host"] {max_heads = 64} = <heads = 64, tokens = 32>
mla_tile.preset "sequential" for token_scores needs ["host"] = <heads = 256, tokens = 32>
