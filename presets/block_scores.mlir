// Schedules for index scores with `block`. A tile's rows are the heads of as many
// queries as fit, and its keys are whole blocks.

// Decode has few rows, so its time goes to the keys, which more warps bring.
#many_decoders = #mla_tile.role<"producer", warps = 8, steps = [
  query, locate.keys lead 1, locate.columns lead 1 depth 4, index lead 2, gather lead 1 depth 3, await gather.keys]>
#decoder = #mla_tile.role<"producer", warps = 4, registers = 120, steps = [
  locate.keys lead 1, locate.columns lead 1 depth 4, index lead 2, gather lead 1 depth 3, await gather.keys]>
#copier = #mla_tile.role<"producer", warps = 4, steps = [
  query, locate.keys, locate.columns depth 4, gather depth 4, index lead 1]>
#lean_copier = #mla_tile.role<"producer", warps = 4, registers = 56, steps = [
  query, locate.keys, locate.columns depth 4, gather depth 4, index lead 1]>
#narrow = #mla_tile.role<"consumer", warps = 4, steps = [score, reduce, output]>

mla_tile.preset "streamed" for block_scores needs ["async_mma"] {encoded, max_heads = 64, max_key_bytes = 256} = <
  heads = 64, tokens = 128, resident = 1, roles = [#many_decoders, #narrow]>
mla_tile.preset "streamed" for block_scores needs ["async_mma"] {encoded, max_key_bytes = 256} = <
  heads = 256, tokens = 128, resident = 1,
  roles = [#decoder, <"consumer", warps = 8, registers = 192, steps = [query, score, reduce, output]>]>
mla_tile.preset "streamed" for block_scores needs ["async_mma"] {max_heads = 64, max_key_bytes = 256} = <
  heads = 64, tokens = 128, resident = 1, roles = [#copier, #narrow]>
mla_tile.preset "streamed" for block_scores needs ["async_mma"] {max_key_bytes = 256} = <
  heads = 256, tokens = 128, resident = 1,
  roles = [#lean_copier, <"consumer", warps = 8, registers = 224, steps = [score, reduce, output]>]>

// One role gathers a tile ahead of itself.
mla_tile.preset "looped" for block_scores needs ["warp_mma"] {max_key_bytes = 256} = <
  heads = 128, tokens = 128, resident = 1,
  roles = [<"all", warps = 8, steps = [
    query, locate.keys lead 1, locate.columns lead 1 depth 2 to [reduce], gather lead 1 depth 2, index lead 2,
    score, reduce, output]>]>

// Swapped, a lane holds a quarter of a row's keys.
#waves = #mla_tile.role<"all", warps = 4, steps = [
  query in registers to [score], await locate.columns, await gather,
  locate.keys lead 1, locate.columns lead 1 to [reduce], gather lead 1 in registers to [score, reduce],
  index lead 2, score, reduce, output]>

mla_tile.preset "scaled-factors" for block_scores needs ["wave_mma"] {max_key_bytes = 256} = <
  heads = 64, tokens = 128, resident = 1, factors = scaled, swap = [score], roles = [#waves]>
mla_tile.preset "looped" for block_scores needs ["wave_mma"] {max_key_bytes = 256} = <
  heads = 64, tokens = 128, resident = 1, swap = [score], roles = [#waves]>

mla_tile.preset "sequential" for block_scores needs ["host"] {max_heads = 8} = <heads = 8, tokens = 128>
mla_tile.preset "sequential" for block_scores needs ["host"] = <heads = 128, tokens = 128>
