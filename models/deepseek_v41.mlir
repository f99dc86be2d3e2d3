// DeepSeek V4.1: as V4, but its compressed cache is FP4, and so are its indexer's
// queries and keys. One layer also chooses blocks, to which later ones keep.

#v41_compressed_cache = {
  extra, extra_paged, extra_one_head, extra_indices, with = [[
    {extra_cache = "deepseek_v41_fp4", if_format = ["deepseek_v41"]},
    {extra_cache = "deepseek_v41_fp4_planar", if_format = ["deepseek_v41_planar"]},
    {extra_cache = "${format}", if_format = ["deepseek_v4", "bf16", "f16"]}]]}

#v41_scores = {
  q = "mxfp4", width = "${width}", one_head, typical_heads = "${index_heads}"}

#v41_select = {
  family = "select", cache = "${format}", paged, table, causal, offset, weights,
  with = [@v41_scores, @either_phase]}

// DeepGEMM's names, for decode or for keys that `quantize` has just written.
#v41_logits = {
  family = "scores", ends, with = [
    @v41_scores, [{cache = "${format}", batched, paged, table}, {cache = "mxfp4", starts}]]}

#deepseek_v41 = {
  prefill = {sink, with = [@sparse_prefill]},
  attention = {
    formats = [{default = "deepseek_v41"}, "deepseek_v41_planar", "deepseek_v4", "${dtype}",
               "deepseek_v41_fnuz", "deepseek_v41_planar_fnuz", "deepseek_v4_fnuz"],
    kernels = [
      {cache = "${format}", batched, paged, one_head, indices, sink, with = [
        @attention, [
          {with = [[{}, {empty_positive}], [{}, {lengths}]]},
          {empty_positive, with = [@v41_compressed_cache, [{}, {lengths}], [{}, {extra_lengths}]]},
          {with = [@v41_compressed_cache, [{}, {lengths, extra_lengths}]]}]]},
      @cache_access,
      {with = [[{family = "store"}, {family = "gather"}], @paged_slots, [
        {cache = "deepseek_v41_fp4", if_format = ["deepseek_v41"]},
        {cache = "deepseek_v41_fp4_planar", if_format = ["deepseek_v41_planar"]}]]}]},
  indexer = {
    formats = [{default = "indexer_mxfp4"}],
    kernels = [
      {with = [@v41_select, [
        // Layers before the candidates' source, that layer's blocks, and the layers after it.
        {slots, with = [[{}, {key_stride = "2"}]]},
        {score_block = "${candidate_block}", last = "1"},
        {indices, block = "${candidate_block}", slots}]]},
      {weights, with = [@v41_logits]},
      {weights = "bf16", scores = "bf16", with = [@v41_logits, [{}, {indices, block = "${candidate_block}"}]]},
      {family = "topk", rank = "2", lengths, with = [[{scores = "f32"}, {scores = "bf16"}]]},
      {family = "quantize", format = "mxfp4", with = [@cache_rows]},
      @cache_access]}}
