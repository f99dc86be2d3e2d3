// A default that loses on any machine, however busy: with two heads, its tile is
// nearly all padding.
mla_tile.preset "wasteful" needs ["host"] = <heads = 256, tokens = 32>
