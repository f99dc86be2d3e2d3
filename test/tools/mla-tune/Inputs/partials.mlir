#all = #mla_tile.role<"all", warps = 4, steps = [
  query, locate lead 1 depth 2 to [mask], gather lead 1 depth 2, index lead 2,
  score, mask, softmax, round, accumulate, normalize, output, statistics]>
mla_tile.preset "lossy" needs [] = <heads = 64, tokens = 64, resident = 1, partials = bf16, roles = [#all]>
mla_tile.preset "exact" needs [] = <heads = 64, tokens = 64, resident = 1, roles = [#all]>
