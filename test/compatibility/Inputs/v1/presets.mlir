mla_tile.preset "tuned" for attention needs ["cpu"]
    {max_key_bytes = 128, min_value_width = 64, max_value_width = 64, max_heads = 2}
    = <heads = 2, tokens = 64>
