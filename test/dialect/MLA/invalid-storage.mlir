// RUN: mla-opt --split-input-file --verify-diagnostics %s

func.func @rows_rank(%rows: tensor<?x64xf16>, %cache: memref<?x1x64xf16>, %slots: tensor<?xi32>) {
  // expected-error @below {{'mla.store_kv' op expects 'rows' of shape [tokens, kv_heads, width]}}
  mla.store_kv %rows to %cache[%slots] : tensor<?x64xf16>, memref<?x1x64xf16>, tensor<?xi32>
  return
}

// -----

func.func @own_caches(%rows: tensor<?x1x64xf16>, %cache: memref<?x?x1x64xf16>,
                      %slots: tensor<?xi32>) {
  // expected-error @below {{'mla.store_kv' op expects 'cache' of shape [keys, kv_heads, width]}}
  mla.store_kv %rows to %cache[%slots] : tensor<?x1x64xf16>, memref<?x?x1x64xf16>, tensor<?xi32>
  return
}

// -----

func.func @narrow_rows(%rows: tensor<?x1x24xf16>, %cache: memref<?x1x24xf16>,
                       %slots: tensor<?xi32>) {
  // expected-error @below {{'mla.store_kv' op expects the width of 'rows' to be a multiple of 16 up to 1088}}
  mla.store_kv %rows to %cache[%slots] : tensor<?x1x24xf16>, memref<?x1x24xf16>, tensor<?xi32>
  return
}

// -----

func.func @widths(%rows: tensor<?x1x64xf16>, %cache: memref<?x1x128xf16>, %slots: tensor<?xi32>) {
  // expected-error @below {{'mla.store_kv' op expects 'cache' to have rows of 64}}
  mla.store_kv %rows to %cache[%slots] : tensor<?x1x64xf16>, memref<?x1x128xf16>, tensor<?xi32>
  return
}

// -----

func.func @tokens(%rows: tensor<4x1x64xf16>, %cache: memref<?x1x64xf16>, %slots: tensor<5xi32>) {
  // expected-error @below {{'mla.store_kv' op 'rows' has 4 tokens, but 'slots' has 5}}
  mla.store_kv %rows to %cache[%slots] : tensor<4x1x64xf16>, memref<?x1x64xf16>, tensor<5xi32>
  return
}

// -----

func.func @kv_heads(%rows: tensor<?x2x64xf16>, %cache: memref<?x1x64xf16>, %slots: tensor<?xi32>) {
  // expected-error @below {{'mla.store_kv' op 'rows' has 2 KV heads, but 'cache' has 1}}
  mla.store_kv %rows to %cache[%slots] : tensor<?x2x64xf16>, memref<?x1x64xf16>, tensor<?xi32>
  return
}

// -----

!tiled = memref<?x1x64xf16, affine_map<(i, j, k) -> (i floordiv 8, j, k, i mod 8)>>
func.func @layout(%rows: tensor<?x1x64xf16>, %cache: !tiled, %slots: tensor<?xi32>) {
  // expected-error @below {{'mla.store_kv' op expects strided memrefs}}
  mla.store_kv %rows to %cache[%slots]
      : tensor<?x1x64xf16>, !tiled, tensor<?xi32>
  return
}

// -----

#apart = #mla.format<planes = [64], segments = [<width = 64, type = f8E4M3FN, offset = 0,
    scale = <type = f32, group = 32, offset = 0, apart = true>>]>
func.func @one_buffer(%rows: tensor<?x1x64xf16>, %cache: memref<?x1x64xi8>, %slots: tensor<?xi32>) {
  // expected-error @below {{'mla.store_kv' op expects 'scales' to be another buffer than 'cache'}}
  mla.store_kv %rows to %cache[%slots] format(#apart) scales(%cache : memref<?x1x64xi8>)
      : tensor<?x1x64xf16>, memref<?x1x64xi8>, tensor<?xi32>
  return
}

// -----

func.func @loaded_type(%cache: tensor<?x1x64xf16>, %slots: tensor<?xi64>) {
  // expected-error @below {{'mla.load_kv' op expects 'rows' to hold 'f16', as 'cache' does}}
  %rows = mla.load_kv %cache[%slots] : tensor<?x1x64xf16>, tensor<?xi64> -> tensor<?x1x64xbf16>
  return
}

// -----

func.func @loaded_bytes(%cache: tensor<?x1x64xi8>, %slots: tensor<?xi64>) {
  // expected-error @below {{'mla.load_kv' op expects a 'format' if, and only if, 'cache' holds i8}}
  %rows = mla.load_kv %cache[%slots] : tensor<?x1x64xi8>, tensor<?xi64> -> tensor<?x1x64xf16>
  return
}

// -----

func.func @vector(%rows: tensor<64xf16>) {
  // expected-error @below {{'mla.quantize' op expects 'rows' of shape [tokens, heads?, width]}}
  %results:1 = mla.quantize %rows : tensor<64xf16> -> tensor<64xf8E4M3FN>
  return
}

// -----

func.func @dynamic_width(%rows: tensor<?x?xf16>) {
  // expected-error @below {{'mla.quantize' op expects the width of 'rows' to be a multiple of 16 up to 1088}}
  %results:1 = mla.quantize %rows : tensor<?x?xf16> -> tensor<?x?xf8E4M3FN>
  return
}

// -----

func.func @bytes(%rows: tensor<?x64xf16>) {
  // expected-error @below {{'mla.quantize' op expects a 'format' if, and only if, 'codes' holds i8}}
  %results:1 = mla.quantize %rows : tensor<?x64xf16> -> tensor<?x64xi8>
  return
}

// -----

func.func @codes_rank(%rows: tensor<?x64xf16>) {
  // expected-error @below {{'mla.quantize' op expects 'codes' of shape [the leading axes of 'rows', codes]}}
  %results:1 = mla.quantize %rows : tensor<?x64xf16> -> tensor<?x1x64xf8E4M3FN>
  return
}

// -----

func.func @codes_width(%rows: tensor<?x64xf16>) {
  // expected-error @below {{'mla.quantize' op expects rows of 64 bytes in 'codes'}}
  %results:1 = mla.quantize %rows : tensor<?x64xf16> -> tensor<?x128xf8E4M3FN>
  return
}

// -----

func.func @codes_tokens(%rows: tensor<4x64xf16>) {
  // expected-error @below {{'mla.quantize' op 'codes' has 5 tokens, but 'rows' has 4}}
  %results:1 = mla.quantize %rows : tensor<4x64xf16> -> tensor<5x64xf8E4M3FN>
  return
}

// -----

func.func @factor_type(%rows: tensor<?x64xf16>) {
  // expected-error @below {{'mla.quantize' op expects 'tensor_scale' to be 'tensor<1xf32>'}}
  %results:2 = mla.quantize %rows : tensor<?x64xf16> -> tensor<?x64xf8E4M3FN>, tensor<?x1xf32>
  return
}

// -----

#apart = #mla.format<planes = [64], segments = [<width = 64, type = f8E4M3FN, offset = 0,
    scale = <type = f32, group = 32, offset = 0, apart = true>>]>
func.func @no_scales(%rows: tensor<?x64xf16>) {
  // expected-error @below {{'mla.quantize' op expects the results 'codes', 'scales' and, optionally, 'tensor_scale'}}
  %results:1 = mla.quantize %rows format(#apart) : tensor<?x64xf16> -> tensor<?x64xi8>
  return
}

// -----

#apart = #mla.format<planes = [64], segments = [<width = 64, type = f8E4M3FN, offset = 0,
    scale = <type = f32, group = 32, offset = 0, apart = true>>]>
func.func @scales_width(%rows: tensor<?x64xf16>) {
  // expected-error @below {{'mla.quantize' op expects rows of 8 bytes in 'scales'}}
  %results:2 = mla.quantize %rows format(#apart)
      : tensor<?x64xf16> -> tensor<?x64xi8>, tensor<?x3xf32>
  return
}

// -----

#raw = #mla.format<planes = [64], segments = [<width = 64, type = f8E4M3FN, offset = 0>]>
func.func @format_width(%rows: tensor<?x128xf16>) {
  // expected-error @below {{'mla.quantize' op expects a format of width 128, but found 64}}
  %results:1 = mla.quantize %rows format(#raw) : tensor<?x128xf16> -> tensor<?x64xi8>
  return
}

// -----

#planes = #mla.format<planes = [64, 4], segments = [<width = 64, type = f8E4M3FN, offset = 0,
    scale = <type = f32, group = 64, offset = 64>>]>
func.func @planes(%rows: tensor<?x64xf16>) {
  // expected-error @below {{'mla.quantize' op expects a format of one plane and no unused byte}}
  %results:1 = mla.quantize %rows format(#planes) : tensor<?x64xf16> -> tensor<?x68xi8>
  return
}

// -----

#raw = #mla.format<planes = [80], segments = [<width = 64, type = f8E4M3FN, offset = 0>]>
func.func @padding(%rows: tensor<?x64xf16>) {
  // expected-error @below {{'mla.quantize' op expects a format of one plane and no unused byte}}
  %results:1 = mla.quantize %rows format(#raw) : tensor<?x64xf16> -> tensor<?x80xi8>
  return
}

// -----

#mixed = #mla.format<planes = [192], segments = [<width = 64, type = f8E4M3FN, offset = 0>,
    <width = 64, type = f16, offset = 64>]>
func.func @two_limits(%rows: tensor<?x128xf16>) {
  // expected-error @below {{'mla.quantize' op expects a format of one segment, to find a 'tensor_scale'}}
  %results:2 = mla.quantize %rows format(#mixed)
      : tensor<?x128xf16> -> tensor<?x192xi8>, tensor<1xf32>
  return
}

// -----

#narrow = #mla.format<planes = [64], segments = [<width = 64, type = f8E4M3FN, offset = 0,
    scale = <type = f8E8M0FNU, group = 16, offset = 0, apart = true>>]>
func.func @scales_type(%rows: tensor<?x64xf16>) {
  // expected-error @below {{'mla.quantize' op expects 'scales' of i8, to hold 'f8E8M0FNU'}}
  %results:2 = mla.quantize %rows format(#narrow)
      : tensor<?x64xf16> -> tensor<?x64xi8>, tensor<?x1xf32>
  return
}

// -----

func.func @interleaved_size(%plain: tensor<?x4x8xi8>) {
  // expected-error @below {{'mla.reorder_scales' op expects [pages, 128, heads, G] or [tokens, heads, G] on one side}}
  %scales = mla.reorder_scales %plain : tensor<?x4x8xi8> -> tensor<?x1x4x512xi8>
  return
}

// -----

func.func @uncounted_tokens(%interleaved: tensor<?x1x4x512xi8>) {
  // expected-error @below {{'mla.reorder_scales' op expects 'tokens' if, and only if, its result has a dynamic number of them}}
  %scales = mla.reorder_scales %interleaved : tensor<?x1x4x512xi8> -> tensor<?x4x4xi8>
  return
}
