// The layers with a sliding window that some models have between their sparse ones.

#attend_to_window = {
  paged, table, lengths, causal, window = "${window}",
  with = [@attention, @either_phase, @optional_tensor_scale]}

#latent_window = {
  prefill = {
    family = "attention", q = "${dtype}", cache = "${dtype}", width = "${prefill_width}",
    d_v = "${prefill_value_width}", values, offsets, query_offsets, causal, window = "${window}",
    typical_heads = "1"},
  attention = {
    formats = [{default = "${dtype}"}, "fp8", "fp8_fnuz"],
    kernels = [{cache = "${format}", with = [@attend_to_window]}, @cache_access]}}

#grouped_window = {
  prefill = [],
  attention = {
    formats = [{default = "${dtype}"}, "fp8", "fp8_fnuz"],
    kernels = {values, with = [@attend_to_window, @typed_cache]}}}
