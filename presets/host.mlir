// The host runs the stages in the program's order. A tile of keys fits the L1
// cache, and work items are small so that threads balance.
mla_tile.preset "sequential" needs ["host"] = <heads = 16, tokens = 32>
