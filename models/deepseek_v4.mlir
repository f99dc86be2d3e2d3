// DeepSeek V4: a sliding window and a compressed cache under one softmax, with a
// sink. The window reaches the kernels as indices.

#compressed_cache = {
  extra, extra_cache = "${format}", extra_paged, extra_one_head, extra_indices}

#deepseek_v4 = {
  prefill = {sink, with = [@sparse_prefill]},
  attention = {
    formats = [{default = "deepseek_v4"}, "${dtype}", "fp8", "fp8_fnuz", "mxfp4", "nvfp4",
               "deepseek_v4_fnuz"],
    kernels = [
      {cache = "${format}", batched, paged, one_head, indices, sink, with = [@attention, [
        // Layers that have only the window.
        {with = [[{}, {empty_positive}], [{}, {lengths}]]},
        // Layers that have both caches.
        {empty_positive, with = [@compressed_cache, [{}, {lengths}], [{}, {extra_lengths}]]},
        {with = [@compressed_cache, [{}, {lengths, extra_lengths}]]}]]},
      @cache_access]},
  indexer = @token_indexer}
