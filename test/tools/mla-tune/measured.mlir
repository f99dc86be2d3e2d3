// A preset that needs a target by name takes only calls like the one measured.

// DEFINE: %{select} = mla-opt %S/Inputs/attend.mlir --mlir-print-local-scope --mla-select-schedule
// DEFINE: %{names} = grep -oE 'variant<"[a-z-]+"(, max_heads = [0-9]+)?'
// RUN: %{select}='target=cpu presets=%s' | %{names} | FileCheck %s --match-full-lines
// RUN: %{select}='target=sm_80 presets=%s' | %{names} | FileCheck %s --match-full-lines --check-prefix=SM80
// RUN: %{select}='target=sm_90a presets=%s' | %{names} | FileCheck %s --check-prefix=OTHER

// Each goes before the variant that served its call, and replaces one with the
// same limit. Of two such, the first counts.
// CHECK-NOT:  {{.}}
// CHECK:      variant<"grouped"
// CHECK-NEXT: variant<"small", max_heads = 8
// CHECK-NEXT: variant<"twenty", max_heads = 20
// CHECK-NEXT: variant<"first", max_heads = 32
// CHECK-NEXT: variant<"hundred", max_heads = 100
// CHECK-NEXT: variant<"sequential"
// CHECK-NOT:  {{.}}
mla_tile.preset "hundred" needs ["cpu"] {max_heads = 100} = <heads = 16, tokens = 16>
mla_tile.preset "first" needs ["cpu"] {max_heads = 32} = <heads = 16, tokens = 16>
mla_tile.preset "second" needs ["cpu"] {max_heads = 32} = <heads = 16, tokens = 16>
mla_tile.preset "twenty" needs ["cpu"] {max_heads = 20} = <heads = 16, tokens = 16>
mla_tile.preset "small" needs ["host"] {max_heads = 8} = <heads = 8, tokens = 16>
mla_tile.preset "medium" needs ["host"] {max_heads = 32} = <heads = 32, tokens = 16>

// Other kinds of op, though for an ordinary preset this is an upper bound.
mla_tile.preset "wider" needs ["cpu"] {max_key_bytes = 1024} = <heads = 16, tokens = 16>
mla_tile.preset "encoded" needs ["cpu"] {encoded} = <heads = 16, tokens = 16>

// What was measured on an exact op says nothing of a lossy one, and the reverse.
// RUN: sed 's/scale(%%scale)/& lossy(fp8)/' %S/Inputs/attend.mlir \
// RUN:   | mla-opt --mlir-print-local-scope --mla-select-schedule='target=cpu presets=%s' \
// RUN:   | %{names} | FileCheck %s --check-prefix=LOSSY --implicit-check-not='{{twenty|first|hundred}}'
// LOSSY: variant<"rounding"
mla_tile.preset "rounding" needs ["cpu"] {lossy} = <heads = 16, tokens = 16>

// With no limit, it replaces only the last variant.
// SM80:      variant<"few", max_heads = 8
// SM80:      variant<"transposed", max_heads = 32
// SM80-NEXT: variant<"many"
// SM80-NOT:  {{.}}
#gpu = #mla_tile.schedule<heads = 16, tokens = 16, roles = [<"all", warps = 4, steps = [query]>]>
mla_tile.preset "many" needs ["sm_80"] = #gpu
mla_tile.preset "few" needs ["warp_mma"] {max_heads = 8} = #gpu

// OTHER-NOT: {{many|first}}
// OTHER:     variant<"pipelined"
