// Sets of kernels and of options that several models use. docs/models.md describes
// the syntax and the variables.

// Attention to the model's KV cache. The user of this set names the `cache`.
#attention = {
  family = "attention", q = "${dtype}", width = "${width}", d_v = "${value_width}",
  typical_heads = "${heads_per_kv_head}"}

// An FP8 cache without scales of its own may have one scale for the whole tensor.
#optional_tensor_scale = [{}, {tensor_scale, if_format = ["fp8"]}]

// A cache with separate values has no format, only an element type.
#typed_cache = [
  {cache = "${dtype}", if_format = ["bf16", "f16"]},
  {cache = "e4m3${fnuz}", if_format = ["fp8"]}]

// Decode, or ragged prefill.
#either_phase = [{batched}, {query_offsets}]

// FlashMLA's sparse prefill. It reads rows that are not yet quantised.
#sparse_prefill = {
  cache = "${dtype}", indices, empty_positive, max_logits,
  with = [@attention, [{}, {lengths}]]}

// Dense prefill attends to a prompt's last chunk under a causal mask, and to the
// earlier chunks without one. @merge_prefill joins the results.
#dense_prefill = {
  family = "attention", q = "${dtype}", cache = "${dtype}", width = "${prefill_width}",
  d_v = "${prefill_value_width}", values, offsets, query_offsets,
  with = [[{}, {causal}]]}

#merge_prefill = {family = "merge", outs = "${dtype}", d_v = "${prefill_value_width}"}

// A latent model expands the keys for prefill, so each head has its own KV head.
#latent_prefill = [{typical_heads = "1", with = [@dense_prefill]}, @merge_prefill]

#grouped_prefill = [{typical_heads = "${heads_per_kv_head}", with = [@dense_prefill]}, @merge_prefill]

#cache_rows = {rows = "${dtype}", width = "${width}"}

#paged_slots = {
  paged, with = [@cache_rows, [{slots = "i32"}, {slots = "i64"}], @optional_tensor_scale]}

// Writing any cache and reading it back. Engines differ in how they round scales.
#cache_access = [
  {family = "store", with = [@paged_slots, [
    {cache = "${format}"},
    {cache = "deepseek_v32_unrounded${fnuz}", if_format = ["deepseek_v32"]},
    {cache = "indexer_fp8_pow2${fnuz}", if_format = ["indexer_fp8"]}]]},
  {family = "gather", cache = "${format}", with = [@paged_slots]},
  {family = "quantize", if_format = ["deepseek_v32"], with = [
    @cache_rows, [{format = "${format}"}, {format = "deepseek_v32_unrounded${fnuz}"}]]}]

#token_scores = {
  family = "scores", q = "e4m3${fnuz}", width = "${width}", weights, one_head,
  typical_heads = "${index_heads}"}

// DeepSeek's indexer, which scores every token and chooses the top k.
#token_indexer = {
  formats = [{default = "indexer_fp8"}, "indexer_fp8_fnuz", "indexer_mxfp4"],
  kernels = [
    // Decode reads the paged cache.
    {cache = "${format}", batched, paged, table,
     with = [@token_scores, [{}, {clean}], [{ends}, {lengths, causal}]]},
    // Scores and top-k in one call, for decode or for ragged prefill.
    {family = "select", cache = "${format}", paged, table, lengths, causal, slots,
     with = [@token_scores, @either_phase]},
    // Prefill reads keys that `quantize` has just written.
    {cache = "fp8_by_${width}${fnuz}", with = [@token_scores, [
      {batched, by_request},
      {starts, ends, with = [[{}, {clean}, {relative}, {clean, relative}]]}]]},
    {family = "topk", scores = "f32", rank = "2", lengths,
     with = [[{}, {starts}], [{}, {table}, {keep_hidden}]]},
    {family = "quantize", with = [
      @cache_rows, [{format = "fp8_by_${width}${fnuz}"}, {format = "fp8_by_${width}_pow2${fnuz}"}]]},
    @cache_access]}
