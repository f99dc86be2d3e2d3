// DEFINE: %{select} = mla-opt %s --mlir-print-local-scope --mla-select-schedule
// RUN: %{select}=target=cpu | FileCheck %s --implicit-check-not=mla_tile.preset
// RUN: %{select}='target=cpu schedule=plain' | FileCheck %s --check-prefix=OPTION

// These do not apply: the host has no such unit, and the values are 128 wide.
mla_tile.preset "gpu" needs ["async_mma"] = <heads = 1, tokens = 1>
mla_tile.preset "narrow" needs [] {max_value_width = 64} = <heads = 1, tokens = 1>
mla_tile.preset "wide" needs [] {min_value_width = 192} = <heads = 1, tokens = 1>

mla_tile.preset "decoding" needs [] {encoded} = <heads = 2, tokens = 2>
mla_tile.preset "few" needs ["host"] {max_heads = 8} = <heads = 8, tokens = 32>
mla_tile.preset "shadowed" needs ["host"] {max_heads = 4} = <heads = 4, tokens = 32>
mla_tile.preset "few" needs ["host"] {max_heads = 16} = <heads = 16, tokens = 32>
mla_tile.preset "plain" needs ["host"] = <heads = 64, tokens = 16>

// CHECK: module attributes {mla_tile.after = "mla-select-schedule", mla_tile.target = "cpu"}
func.func @choices(%q: tensor<?x?x128xf16>, %view: !mla.kv<128xf16>, %scale: f32) {
  // The presets that apply become variants, until one serves any number of heads.
  // CHECK:      schedule([#mla_tile.variant<"few", max_heads = 8, {{[^>]*}}>>,
  // CHECK-SAME:   #mla_tile.variant<"few", max_heads = 16, {{[^>]*}}>>,
  // CHECK-SAME:   #mla_tile.variant<"plain", #mla_tile.schedule<heads = 64, tokens = 16>>])
  // OPTION:     schedule([#mla_tile.variant<"plain", {{[^>]*}}>>])
  %any:2 = mla.attention %q, %view scale(%scale)
      : tensor<?x?x128xf16>, !mla.kv<128xf16> -> tensor<?x?x128xf16>, tensor<?x?xf32>

  // The op's choice beats the option. The last variant loses its limit.
  // CHECK:      schedule([#mla_tile.variant<"few", max_heads = 8, {{[^>]*}}>>,
  // CHECK-SAME:   #mla_tile.variant<"few", #mla_tile.schedule<heads = 16, tokens = 32>>])
  // OPTION:     schedule([#mla_tile.variant<"few"
  %named:2 = mla.attention %q, %view scale(%scale) schedule("few")
      : tensor<?x?x128xf16>, !mla.kv<128xf16> -> tensor<?x?x128xf16>, tensor<?x?xf32>

  // CHECK: schedule([#mla_tile.variant<"custom", #mla_tile.schedule<heads = 2, tokens = 4>>])
  %written:2 = mla.attention %q, %view scale(%scale)
      schedule(#mla_tile.schedule<heads = 2, tokens = 4>)
      : tensor<?x?x128xf16>, !mla.kv<128xf16> -> tensor<?x?x128xf16>, tensor<?x?xf32>
  return
}

// One cache that must be decoded makes a view encoded.
// CHECK-LABEL: @encoded
// CHECK:       schedule([#mla_tile.variant<"few"
// CHECK:       schedule([#mla_tile.variant<"decoding", {{[^>]*}}>>])
func.func @encoded(%q: tensor<?x?x128xf16>, %halves: tensor<?x1x128xf16>,
                   %bytes: tensor<?x1x128xf8E4M3FN>, %scale: f32) {
  %plain = mla.gather_kv %halves : tensor<?x1x128xf16> -> !mla.kv<128xf16>
  %coded = mla.gather_kv %bytes : tensor<?x1x128xf8E4M3FN> -> !mla.kv<128xf16>
  %both = mla.concat_kv %plain, %coded : !mla.kv<128xf16>
  %first:2 = mla.attention %q, %plain scale(%scale)
      : tensor<?x?x128xf16>, !mla.kv<128xf16> -> tensor<?x?x128xf16>, tensor<?x?xf32>
  %second:2 = mla.attention %q, %both scale(%scale)
      : tensor<?x?x128xf16>, !mla.kv<128xf16> -> tensor<?x?x128xf16>, tensor<?x?xf32>
  return
}
