#copier = #mla_tile.role<"producer", warps = 4, registers = 40, steps = [gather depth 4 in boxes, index lead 1]>
#wide = #mla_tile.schedule<heads = 64, tokens = 64, resident = 1, split = [left, right], roles = [
  #copier, <"scores", warps = 4, steps = [query in registers, score to [mask], await score]>]>
mla_tile.preset "wide" needs ["async_mma"] = #wide
