#fp8 = #mla.format<planes = [656], segments = [
  <width = 512, type = f8E4M3FN, offset = 0,
   scale = <type = f32, group = 128, offset = 512, floor = 1.0e-4, power_of_two = true>>,
  <width = 64, type = bf16, offset = 528>]>
#index_key = #mla.format<planes = [128, 4], segments = [
  <width = 128, type = f8E4M3FN, offset = 0,
   scale = <type = f32, group = 128, offset = 128, rule = product, floor = 1.0e-4>>]>
#index_query = #mla.format<planes = [128], segments = [
  <width = 128, type = f8E4M3FN, offset = 0,
   scale = <type = f32, group = 128, offset = 0, apart = true, rule = product, floor = 1.0e-4>>]>
!list = tensor<?xi32>
!table = tensor<?x?xi32>
!chosen = tensor<?x1x2048xi32>
func.func @layer(%index_q: tensor<?x?x128xbf16>,
                 %weights: tensor<?x?xf32>,
                 %index_kv: tensor<?x?x1x132xi8>,
                 %q: tensor<?x?x576xbf16>,
                 %kv: tensor<?x?x1x656xi8>,
                 %table: !table,
                 %lengths: !list,
                 %q_offsets: !list,
                 %scale: f32)
    -> (tensor<?x?x512xbf16>, !chosen) {
  %codes, %factors = mla.quantize %index_q format(#index_query)
      : tensor<?x?x128xbf16> -> tensor<?x?x128xi8>, tensor<?x?x1xf32>
  %keys = mla.gather_kv %index_kv paged format(#index_key) table(%table : !table) lengths(%lengths : !list)
      : tensor<?x?x1x132xi8> -> !mla.kv<128xbf16>
  %scores, %visible = mla.index_scores %codes, %keys weights(%weights : tensor<?x?xf32>)
      query_format(#index_query) query_scales(%factors : tensor<?x?x1xf32>)
      query_offsets(%q_offsets : !list) causal
      : tensor<?x?x128xi8>, !mla.kv<128xbf16> -> tensor<?x1x?xf32>, !list
  %indices = mla.topk %scores lengths(%visible : !list) : tensor<?x1x?xf32> -> !chosen
  %view = mla.gather_kv %kv[%indices] paged format(#fp8) table(%table : !table)
      : tensor<?x?x1x656xi8>, !chosen -> !mla.kv<576xbf16>
  %out, %lse = mla.attention %q, %view scale(%scale) query_offsets(%q_offsets : !list)
      : tensor<?x?x576xbf16>, !mla.kv<576xbf16> -> tensor<?x?x512xbf16>, tensor<?x?xf32>
  return %out, %indices : tensor<?x?x512xbf16>, !chosen
}
