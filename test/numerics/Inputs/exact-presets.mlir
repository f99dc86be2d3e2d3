// Schedules in which the exact product cannot simply have the first one's layouts.

#producer = #mla_tile.role<"producer", warps = 4, steps = [query, weights, index, locate, gather]>
mla_tile.preset "apart" for token_scores needs [] = <heads = 64, tokens = 64, swap = [score], roles = [
  #producer, <"scores", warps = 4, steps = [score]>, <"sums", warps = 8, steps = [fold, output]>]>
mla_tile.preset "sent" for token_scores needs [] = <heads = 64, tokens = 64, swap = [score], roles = [
  <"all", warps = 4, steps = [
    query in registers to [score], weights, index, locate.keys, locate.columns to [output],
    gather in registers to [score], score, fold, output]>]>

#gatherer = #mla_tile.role<"producer", warps = 4, steps = [query, index, locate, gather]>
mla_tile.preset "apart" for block_scores needs [] = <heads = 64, tokens = 64, roles = [
  #gatherer, <"scores", warps = 4, steps = [score]>, <"maxima", warps = 4, steps = [reduce, output]>]>
mla_tile.preset "sent" for block_scores needs [] = <heads = 64, tokens = 64, swap = [score], roles = [
  #gatherer, <"consumer", warps = 4, steps = [score to [reduce], reduce, output]>]>
