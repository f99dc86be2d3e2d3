// Each option of the ops, on the host and on each family of GPU.

// DEFINE: %{case} =
// DEFINE: %{run} = mla-run %s --check --check-rows=all %{case}
// DEFINE: %{each} = %sweep T=cpu,sm_80,sm_90a,gfx942 -- %{run} --target={T}

// Lengths run from below 0 to beyond the slots.
// REDEFINE: %{case} = --function=half --shape=q=9x3x512 --shape=kv=70x1x512 \
// REDEFINE:   --shape=indices=9x1x65 --range=lengths=-30:90 --range=sink=-3:8 --set=scale=-0.1
// RUN: %{each}
func.func @half(%q: tensor<?x?x512xf16>, %kv: tensor<?x1x512xf16>, %indices: tensor<?x1x?xi32>,
                %lengths: tensor<?xi32>, %scale: f32, %sink: tensor<?xf32>)
    -> (tensor<?x?x512xf16>, tensor<?x?xf32>, tensor<?x?xf32>) {
  %view = mla.gather_kv %kv[%indices] lengths(%lengths : tensor<?xi32>)
      : tensor<?x1x512xf16>, tensor<?x1x?xi32> -> !mla.kv<512xf16>
  %out, %lse, %max = mla.attention %q, %view scale(%scale) sink(%sink : tensor<?xf32>) base2
      : tensor<?x?x512xf16>, !mla.kv<512xf16> -> tensor<?x?x512xf16>, tensor<?x?xf32>, tensor<?x?xf32>
  return %out, %lse, %max : tensor<?x?x512xf16>, tensor<?x?xf32>, tensor<?x?xf32>
}

// Requests share one cache; some of their queries see no key.
// REDEFINE: %{case} = --function=compressed --shape=q=4x5x6x128 --shape=kv=9x3x128 \
// REDEFINE:   --shape=indices=4x5x3x20 --range=offsets=-6:30
// RUN: %{each}
func.func @compressed(%q: tensor<?x?x?x128xbf16>, %kv: tensor<?x?x128xbf16>,
                      %indices: tensor<?x?x?x?xi32>, %lengths: tensor<?x?xi32>, %scale: f32,
                      %offsets: tensor<?xi32>) -> (tensor<?x?x?x128xbf16>, tensor<?x?x?xf32>) {
  %view = mla.gather_kv %kv[%indices] lengths(%lengths : tensor<?x?xi32>)
      : tensor<?x?x128xbf16>, tensor<?x?x?x?xi32> -> !mla.kv<128xbf16>
  %out, %lse = mla.attention %q, %view scale(%scale) causal offset(%offsets : tensor<?xi32>)
      key_stride(4) empty_lse(0x7F800000)
      : tensor<?x?x?x128xbf16>, !mla.kv<128xbf16> -> tensor<?x?x?x128xbf16>, tensor<?x?x?xf32>
  return %out, %lse : tensor<?x?x?x128xbf16>, tensor<?x?x?xf32>
}

// Two ops in one function, with static sizes, a computed scale, results that
// are not returned, and the default offset under a stride.
// REDEFINE: %{case} = --function=two --set=offset=2 --range=scales=0.05:0.2
// RUN: %{each}
func.func @two(%q: tensor<7x2x64xbf16>, %kv: tensor<4x1x64xbf16>, %indices: tensor<7x1x6xi32>,
               %scales: tensor<f32>, %offset: i32) -> (tensor<7x2x64xbf16>, tensor<7x2xf32>) {
  %scale = tensor.extract %scales[] : tensor<f32>
  %doubled = arith.addf %scale, %scale : f32
  %view = mla.gather_kv %kv[%indices] : tensor<4x1x64xbf16>, tensor<7x1x6xi32> -> !mla.kv<64xbf16>
  %out, %unused = mla.attention %q, %view scale(%scale) causal key_stride(3)
      : tensor<7x2x64xbf16>, !mla.kv<64xbf16> -> tensor<7x2x64xbf16>, tensor<7x2xf32>
  %dropped, %lse = mla.attention %q, %view scale(%doubled) causal offset(%offset : i32)
      : tensor<7x2x64xbf16>, !mla.kv<64xbf16> -> tensor<7x2x64xbf16>, tensor<7x2xf32>
  return %out, %lse : tensor<7x2x64xbf16>, tensor<7x2xf32>
}
