// MiniMax M3: grouped queries that attend to the blocks of keys that an indexer chooses.

#block_scores = {
  family = "scores", width = "${width}", score_block = "${block}", paged, table, clean,
  typical_heads = "${index_heads}"}

#fp4_block_scoring = [
  {q = "${format}", page_size = "128", offsets, lengths, cumulative, query_offsets, with = [
    @block_scores,
    [{cache = "${format}"}, {cache = "${format}_interleaved", q_interleaved}],
    [{}, {causal}, {causal, offset}]]},
  {family = "interleave", count = "${scales_per_row}", with = [[{}, {paged}]]},
  {family = "quantize", format = "${format}", with = [@cache_rows]}]

#minimax_m3 = {
  prefill = @grouped_prefill,
  attention = {
    formats = [{default = "${dtype}"}, "fp8", "fp8_fnuz"],
    kernels = [
      {values, paged, table, causal, with = [
        @attention, @typed_cache,
        // A dense layer, or a sparse one.
        [{lengths}, {indices, offset, block = "${block}"}],
        @either_phase,
        @optional_tensor_scale]},
      @cache_access]},
  indexer = {
    prefix = "indexer_",
    formats = [{default = "${dtype}"}, {default = "mxfp4"}, "nvfp4"],
    kernels = [
      {q = "${dtype}", cache = "${dtype}", causal, offset, if_format = ["bf16", "f16"],
       with = [@block_scores, @either_phase]},
      {if_format = ["mxfp4", "nvfp4"], with = [@fp4_block_scoring]},
      {family = "topk", scores = "f32", lengths, first = "${first}", last = "${last}",
       with = [[{rank = "3"}, {rank = "4", window_rank = "2"}]]},
      @cache_access]}}
