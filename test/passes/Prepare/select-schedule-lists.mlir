// DEFINE: %{select} = mla-opt %s --mlir-print-local-scope --mla-select-schedule
// RUN: %{select}=target=cpu 2>&1 | FileCheck %s --implicit-check-not='{{remark|mla_tile.preset}}'
// RUN: %{select}='target=cpu explain' 2>&1 > /dev/null | FileCheck %s --check-prefix=WHY

// WHY:      remark: on cpu, the op is attention with keys of 256 bytes, values 128 wide, runs
// WHY-NEXT: passed over for 'max_value_width': narrow
// WHY-NEXT: 'sized' ({{.*}}.mlir:[[#@LINE+5]]) is the first that applies to calls of up to 8 heads
// WHY-NEXT: 'sized' ({{.*}}.mlir:[[#@LINE+4]]) is the first that applies to calls of up to 16 heads
// WHY-NEXT: 'rest' ({{.*}}.mlir:[[#@LINE+4]]) is the first that applies to all other calls

mla_tile.preset "narrow" needs [] each {max_value_width = [32, 64], tokens = [64, 32]} = <heads = 8>
mla_tile.preset "sized" needs [] each {max_heads = [8, 16], heads = [8, 16]} = <tokens = 32>
mla_tile.preset "rest" needs [] = <heads = 64, tokens = 16>

// A list stands for its presets, in order.
// CHECK-LABEL: @variants
// CHECK:      schedule([#mla_tile.variant<"sized", max_heads = 8, #mla_tile.schedule<heads = 8, tokens = 32>>,
// CHECK-SAME:   #mla_tile.variant<"sized", max_heads = 16, #mla_tile.schedule<heads = 16, tokens = 32>>,
// CHECK-SAME:   #mla_tile.variant<"rest", #mla_tile.schedule<heads = 64, tokens = 16>>])
func.func @variants(%q: tensor<?x?x128xf16>, %kv: tensor<?x1x128xf16>, %scale: f32) {
  %view = mla.gather_kv %kv : tensor<?x1x128xf16> -> !mla.kv<128xf16>
  %out, %lse = mla.attention %q, %view scale(%scale)
      : tensor<?x?x128xf16>, !mla.kv<128xf16> -> tensor<?x?x128xf16>, tensor<?x?xf32>
  return
}

// Only the list's second preset applies.
// CHECK-LABEL: @one_entry
// CHECK:      schedule([#mla_tile.variant<"narrow", #mla_tile.schedule<heads = 8, tokens = 32>>])
// WHY:      remark: on cpu, the op is attention with {{.*}}, and asks for 'narrow'
// WHY:      'narrow' ({{.*}}) is the first that applies to any call
func.func @one_entry(%q: tensor<?x?x64xf16>, %kv: tensor<?x1x64xf16>, %scale: f32) {
  %view = mla.gather_kv %kv : tensor<?x1x64xf16> -> !mla.kv<64xf16>
  %out, %lse = mla.attention %q, %view scale(%scale) schedule("narrow")
      : tensor<?x?x64xf16>, !mla.kv<64xf16> -> tensor<?x?x64xf16>, tensor<?x?xf32>
  return
}
