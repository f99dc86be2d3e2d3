// Kolibri 1.1: the means of blocks choose candidates, and then tokens are chosen among
// those. Both levels score in NVFP4, with no weights.

#kolibri_scores = {
  q = "${format}", cache = "${format}", width = "${width}", unit_weights, one_head, paged, table,
  causal, offset, typical_heads = "${index_heads}", with = [@either_phase]}

#grouped_candidates = {
  prefill = @grouped_prefill,
  attention = {
    formats = [{default = "${dtype}"}, "fp8", "fp8_fnuz"],
    kernels = [
      {values, indices, paged, table,
       with = [@attention, @typed_cache, @either_phase, [{}, {one_head}], @optional_tensor_scale]},
      @cache_access]},
  indexer = {
    prefix = "indexer_",
    formats = [{default = "nvfp4"}],
    kernels = [
      {family = "scores", key_stride = "${candidate_block}", clean, with = [@kolibri_scores]},
      {family = "topk", scores = "f32", with = [[{rank = "2"}, {rank = "3"}]]},
      {family = "select", first = "${first}", last = "${last}",
       with = [@kolibri_scores, [{}, {indices, block = "${candidate_block}"}]]},
      {family = "quantize", format = "${format}", with = [@cache_rows]},
      @cache_access]}}
