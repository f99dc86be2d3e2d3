// Keys and values that each have a scale for every token and head, and integers of 64 bits.

// DEFINE: %{run} = mla-run %s --check --shape=keys=20x16x2x128 --shape=scales=?x?x?x1 \
// DEFINE:   --shape=value_scales=?x?x?x1 --shape=table=2x12
// DEFINE: %{all} = T=cpu,sm_80,sm_90a,sm_100a,sm_120a,gfx942,gfx950

// RUN: %sweep %{all} Q=2x1x8,2x40x8 -- %{run} --function=dense --target={T} --shape=q={Q}x128
// RUN: %sweep %{all} Q=2x1x8,2x200x8 -- %{run} --function=sparse --target={T} --shape=q={Q}x128 \
// RUN:   --shape=indices=?x?x?x40

#by_128 = #mla.format<planes = [128], segments = [<width = 128, type = f8E4M3FN, offset = 0,
  scale = <type = f32, group = 128, offset = 0, apart = true>>]>
#by_64 = #mla.format<planes = [64], segments = [<width = 64, type = f8E4M3FN, offset = 0,
  scale = <type = f32, group = 64, offset = 0, apart = true>>]>
!q = tensor<?x?x?x128xbf16>
!codes = tensor<?x?x?x128xi8>
!scales = tensor<?x?x?x?xf32>
!view = !mla.kv<128xbf16>

func.func @dense(%q: !q, %keys: !codes, %scales: !scales, %values: tensor<?x?x?x64xi8>, %value_scales: !scales,
                 %table: tensor<?x?xi64>, %lengths: tensor<?xi64>, %scale: f32) -> tensor<?x?x?x64xbf16> {
  %view = mla.gather_kv %keys paged format(#by_128) scales(%scales : !scales)
      values(%values : tensor<?x?x?x64xi8>) value_format(#by_64) value_scales(%value_scales : !scales)
      table(%table : tensor<?x?xi64>) lengths(%lengths : tensor<?xi64>) : !codes -> !view
  %out, %lse = mla.attention %q, %view scale(%scale) causal
      : !q, !view -> tensor<?x?x?x64xbf16>, tensor<?x?x?xf32>
  return %out : tensor<?x?x?x64xbf16>
}

func.func @sparse(%q: !q, %keys: !codes, %scales: !scales, %values: !codes, %value_scales: !scales,
                  %table: tensor<?x?xi64>, %indices: tensor<?x?x?x?xi64>, %offset: tensor<?xi64>, %scale: f32) -> !q {
  %view = mla.gather_kv %keys[%indices] paged block(4) format(#by_128) scales(%scales : !scales)
      values(%values : !codes) value_format(#by_128) value_scales(%value_scales : !scales)
      table(%table : tensor<?x?xi64>) : !codes, tensor<?x?x?x?xi64> -> !view
  %out, %lse = mla.attention %q, %view scale(%scale) causal offset(%offset : tensor<?xi64>)
      : !q, !view -> !q, tensor<?x?x?xf32>
  return %out : !q
}
