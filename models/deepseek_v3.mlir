// DeepSeek V3 and Kimi K2: dense attention to one latent row for each token.

#deepseek_v3 = {
  prefill = @latent_prefill,
  attention = {
    formats = [{default = "${dtype}"}, "deepseek_v32", "fp8", "fp8_fnuz", "mxfp4", "nvfp4",
               "deepseek_v32_fnuz"],
    kernels = [
      {cache = "${format}", with = [
        @attention,
        [// Decode over pages.
         {batched, paged, table, lengths,
          with = [[{causal}, {causal, empty_positive}, {empty_positive}]]},
         // Ragged decode.
         {one_head, offsets, query_offsets, causal}],
        @optional_tensor_scale]},
      @cache_access]}}
