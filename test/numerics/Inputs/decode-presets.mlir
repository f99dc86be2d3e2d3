// Each uses one thing that a schedule can ask of decoding. None is tuned.

#scorer = #mla_tile.role<"scores", warps = 4, steps = [
  score, mask, softmax, round, accumulate, normalize, output, statistics]>

mla_tile.preset "narrow-partials" needs ["async_mma"] = <
  heads = 64, tokens = 32, resident = 1, partials = bf16,
  roles = [<"producer", warps = 4, steps = [query, index, locate depth 2, gather depth 2]>, #scorer]>

mla_tile.preset "prefetching" needs ["async_mma"] = <
  heads = 64, tokens = 32, resident = 1,
  roles = [
    <"producer", warps = 4, steps = [
      query, index, locate depth 2, gather depth 2, prefetch lead 2]>,
    #scorer]>

// Encoded rows pass through registers anyway; plain ones must be told to.
mla_tile.preset "paired" needs ["async_mma"] {encoded} = <
  heads = 64, tokens = 64, resident = 1, cluster = 2, share = [locate, gather],
  roles = [<"producer", warps = 4, steps = [query, index, locate depth 2, gather depth 2]>, #scorer]>
mla_tile.preset "paired" needs ["async_mma"] = <
  heads = 64, tokens = 64, resident = 1, cluster = 2, share = [locate, gather],
  roles = [
    <"producer", warps = 4, steps = [query, index, locate depth 2, gather depth 2 in registers]>,
    #scorer]>
