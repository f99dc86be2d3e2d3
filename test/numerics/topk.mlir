// Top-k's options. test/python/test_topk.py has the hard distributions.

// DEFINE: %{case} =
// DEFINE: %{each} = %sweep T=cpu,sm_90a,gfx942 -- mla-run %s --check --check-rows=all --target={T} %{case}

!list = tensor<?xi32>

// REDEFINE: %{case} = --function=windows --shape=scores=5x9000 --set=k=300 \
// REDEFINE:   --range=starts=-500:3000 --range=lengths=-500:10000
// RUN: %{each}
// So few rows are split among blocks.
// REDEFINE: %{case} = --function=windows --shape=scores=2x90000 --set=k=100 --range=lengths=60000:90000
// RUN: %{each}
func.func @windows(%scores: tensor<?x?xf32>, %starts: !list, %lengths: !list, %k: i32) -> tensor<?x?xi32> {
  %indices = mla.topk %scores k(%k) starts(%starts : !list) lengths(%lengths : !list)
      : tensor<?x?xf32> -> tensor<?x?xi32>
  return %indices : tensor<?x?xi32>
}

// Some pages are missing, and the table is too short for the last scores.
// REDEFINE: %{case} = --function=mapped --shape=scores=2x3x700 --shape=table=2x10 --set=page_size=61 \
// REDEFINE:   --range=table=-2:50
// RUN: %{each}
func.func @mapped(%scores: tensor<?x?x?xbf16>, %table: tensor<?x?xi32>, %page_size: i32) -> tensor<?x?x64xi32> {
  %indices = mla.topk %scores table(%table : tensor<?x?xi32>) page_size(%page_size)
      : tensor<?x?x?xbf16> -> tensor<?x?x64xi32>
  return %indices : tensor<?x?x64xi32>
}

// REDEFINE: %{case} = --function=forced --shape=scores=6x1x2x40
// RUN: %{each}
func.func @forced(%scores: tensor<?x?x?x?xf16>, %lengths: !list) -> tensor<?x?x?x8xi32> {
  %indices = mla.topk %scores lengths(%lengths : !list) first(1) last(2)
      : tensor<?x?x?x?xf16> -> tensor<?x?x?x8xi32>
  return %indices : tensor<?x?x?x8xi32>
}
