#fp8 = #mla.format<planes = [656], segments = [
  <width = 512, type = f8E4M3FN, offset = 0,
   scale = <type = f32, group = 128, offset = 512, floor = 1.0e-4, power_of_two = true>>,
  <width = 64, type = bf16, offset = 528>]>
func.func @write(%rows: tensor<?x1x576xbf16>,
                 %kv: memref<?x?x1x656xi8>,
                 %slots: tensor<?xi64>) {
  mla.store_kv %rows to %kv[%slots] paged format(#fp8)
      : tensor<?x1x576xbf16>, memref<?x?x1x656xi8>, tensor<?xi64>
  return
}
func.func @read(%kv: tensor<?x?x1x656xi8>, %slots: tensor<?xi64>) -> tensor<?x1x576xbf16> {
  %rows = mla.load_kv %kv[%slots] paged format(#fp8)
      : tensor<?x?x1x656xi8>, tensor<?xi64> -> tensor<?x1x576xbf16>
  return %rows : tensor<?x1x576xbf16>
}
