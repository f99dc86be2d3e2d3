mla_tile.preset "snug" needs [] = <heads = 2, tokens = 64>
mla_tile.preset "twin" needs [] = <heads = 2, tokens = 64>
mla_tile.preset "impossible" needs [] = <heads = 2, tokens = 64, swap = [score]>
mla_tile.preset "elsewhere" needs ["async_mma"] = <heads = 2, tokens = 16>
