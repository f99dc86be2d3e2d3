// RUN: mla-opt --verify-roundtrip --mlir-print-local-scope %s | FileCheck %s

// CHECK-LABEL: preset "least"
// CHECK-SAME: needs [] = <heads = 1, tokens = 256>
mla_tile.preset "least" needs [] = <tokens = 256, heads = 1, split = []>

// CHECK-LABEL: preset "fields"
// CHECK-SAME: needs ["a", "b"] {max_heads = 8 : i64, min_value_width = 128 : i64}
// CHECK-SAME: <heads = 8, tokens = 64, resident = 2, split = [left, "2nd"], unroll = [even, odd],
// CHECK-SAME: commute = [score.left.odd], swap = [score, accumulate]>
mla_tile.preset "fields" needs ["a", "b"] {max_heads = 8, min_value_width = 128} = <
  heads = 8, tokens = 64, resident = 2, split = ["left", "2nd"], unroll = [even, odd],
  commute = [score.left.odd], swap = [score, accumulate]>

// CHECK-LABEL: preset "decode"
// CHECK-SAME: {encoded} = <heads = 64, tokens = 64, cluster = 2, share = [locate, gather.left], partials = bf16>
mla_tile.preset "decode" needs [] {encoded} = <
  heads = 64, tokens = 64, partials = bf16, cluster = 2, share = [locate, gather.left]>

// A role may have a name of its own. A lead of 0 is the default.
// CHECK-LABEL: preset "roles"
// CHECK-SAME: roles = [<"producer", warps = 4, registers = 72, steps = [index,
// CHECK-SAME: gather lead 2 depth 3 in registers to [score, accumulate.left]]>,
// CHECK-SAME: <"consumer", warps = 8, steps = [score lead 1, await score lead 1]>]>
#consumer = #mla_tile.role<"consumer", warps = 8, steps = [score lead 1, await score lead 1]>
mla_tile.preset "roles" needs [] = <heads = 64, tokens = 64, roles = [
  <"producer", warps = 4, registers = 72, steps = [
    index lead 0, gather lead 2 depth 3 in registers to [score, accumulate.left]]>,
  #consumer]>

// CHECK-LABEL: @variants
// CHECK-SAME: #mla_tile.variant<"few", max_heads = 8, #mla_tile.schedule<heads = 8, tokens = 32>>,
// CHECK-SAME: #mla_tile.variant<"many", #mla_tile.schedule<heads = 64, tokens = 32>>
func.func private @variants() attributes {variants = [
  #mla_tile.variant<"few", max_heads = 8, #mla_tile.schedule<heads = 8, tokens = 32>>,
  #mla_tile.variant<"many", #mla_tile.schedule<heads = 64, tokens = 32>>]}
