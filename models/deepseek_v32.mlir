// DeepSeek V3.2, GLM-5, Hy4 and others: attention to the latent rows that an indexer chooses.

#deepseek_v32 = {
  prefill = [{sink = "${sink}", with = [@sparse_prefill]}, @latent_prefill],
  attention = {
    formats = [{default = "${dtype}"}, {default = "deepseek_v32"}, "fp8", "fp8_fnuz", "mxfp4",
               "nvfp4", "deepseek_v32_fnuz"],
    kernels = [
      {cache = "${format}", indices, sink = "${sink}", with = [
        @attention,
        [// Decode.
         {batched, paged, one_head, with = [[{}, {empty_positive}, {empty_positive, lengths}]]},
         // Queries without a request axis, over a flat cache or over pages.
         {}, {paged, one_head}],
        @optional_tensor_scale]},
      @cache_access]},
  indexer = @token_indexer}
