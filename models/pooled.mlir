// Models whose indexer has a key for each pool of a few tokens. Attention reads the
// chosen pools as blocks, and its causal mask cuts the last one short.

#select_pools = {
  family = "select", cache = "${format}", width = "${width}", paged, table, one_head,
  causal, offset, key_stride = "${pool}", tail = "${tail}", typical_heads = "${index_heads}",
  with = [@either_phase]}

#attend_to_pools = {
  indices, block = "${pool}", paged, table, causal, offset,
  with = [@attention, @either_phase, @optional_tensor_scale]}

// GLM-5.3 Flash. FlashMLA's functions take the pools' tokens as indices.
#pooled_latent = {
  prefill = [@sparse_prefill, @latent_prefill],
  attention = {
    formats = [{default = "${dtype}"}, {default = "deepseek_v32_nope"}, "deepseek_v32_zero_rope",
               "deepseek_v32", "fp8", "mxfp4", "nvfp4", "deepseek_v32_nope_fnuz", "fp8_fnuz"],
    kernels = [
      {cache = "${format}", one_head, with = [@attend_to_pools]},
      {cache = "${format}", indices, batched, paged, one_head, empty_positive, if_format = ["bf16", "f16"],
       with = [@attention, [{}, {lengths}]]},
      @cache_access]},
  indexer = {
    formats = [{default = "indexer_fp8"}, "indexer_fp8_fnuz"],
    kernels = [
      {q = "e4m3${fnuz}", weights, with = [@select_pools]},
      {family = "quantize", format = "fp8_by_${width}${fnuz}", with = [@cache_rows]},
      @cache_access]}}

// Qwen 4, whose indexer has no weights, and one list for all KV heads.
#pooled_grouped = {
  prefill = @grouped_prefill,
  attention = {
    formats = [{default = "${dtype}"}, "fp8", "fp8_fnuz"],
    kernels = [{values, with = [@attend_to_pools, @typed_cache, [{}, {one_head}]]}, @cache_access]},
  indexer = {
    prefix = "indexer_",
    formats = [{default = "${dtype}"}],
    kernels = [{q = "${dtype}", unit_weights, with = [@select_pools]}, @cache_access]}}
