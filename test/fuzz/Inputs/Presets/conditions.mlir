mla_tile.preset "a" needs ["sm_90a"] {max_heads = 16, max_queries = 2, min_value_width = 64,
  max_value_width = 512, encoded, own_values, runs} = <heads = 16, tokens = 32>
mla_tile.preset "b" for token_scores needs [] {min_shared_bytes = 1024, max_key_bytes = 128}
  = <heads = 64, tokens = 64, queries = 2>
