// RUN: mla-opt --split-input-file --verify-diagnostics %s

// expected-error @below {{expects a width that is a multiple of 16 up to 1088, but found 0}}
!type = !mla.kv<0xbf16>

// -----

// expected-error @below {{expects a width that is a multiple of 16 up to 1088, but found 72}}
!type = !mla.kv<72xbf16>

// -----

// expected-error @below {{expects a width that is a multiple of 16 up to 1088, but found 1104}}
!type = !mla.kv<1104xbf16>

// -----

// expected-error @below {{expects bf16 or f16 rows, but found 'f32'}}
!type = !mla.kv<64xf32>

// -----

// expected-error @below {{expected a width and a type, as in <576xbf16>}}
!type = !mla.kv<2x64xf16>

// -----

func.func @index_rank(%cache: tensor<?x1x64xf16>, %indices: tensor<?x?xi32>) {
  // expected-error @below {{'mla.gather_kv' op expects 'indices' of shape [requests?, queries, kv_heads, slots]}}
  %view = mla.gather_kv %cache[%indices]
      : tensor<?x1x64xf16>, tensor<?x?xi32> -> !mla.kv<64xf16>
  return
}

// -----

func.func @index_type(%cache: tensor<?x1x64xf16>, %indices: tensor<?x1x?xi16>) {
  // expected-error @below {{'mla.gather_kv' op operand #1 must be ranked tensor of 32-bit signless integer or 64-bit signless integer values}}
  %view = mla.gather_kv %cache[%indices]
      : tensor<?x1x64xf16>, tensor<?x1x?xi16> -> !mla.kv<64xf16>
  return
}

// -----

func.func @cache_rank(%cache: tensor<?x64xf16>, %indices: tensor<?x?x1x?xi32>) {
  // expected-error @below {{'mla.gather_kv' op expects 'cache' of shape [requests?, keys, kv_heads, width]}}
  %view = mla.gather_kv %cache[%indices]
      : tensor<?x64xf16>, tensor<?x?x1x?xi32> -> !mla.kv<64xf16>
  return
}

// -----

func.func @lengths_rank(%cache: tensor<?x1x64xf16>, %indices: tensor<?x?x1x?xi32>, %lengths: tensor<i32>) {
  // expected-error @below {{'mla.gather_kv' op expects 'lengths' of shape [requests, queries?]}}
  %view = mla.gather_kv %cache[%indices] lengths(%lengths : tensor<i32>)
      : tensor<?x1x64xf16>, tensor<?x?x1x?xi32> -> !mla.kv<64xf16>
  return
}

// -----

func.func @row_width(%cache: tensor<?x1x128xf16>, %indices: tensor<?x1x?xi32>) {
  // expected-error @below {{'mla.gather_kv' op expects 'cache' to have rows of 64}}
  %view = mla.gather_kv %cache[%indices]
      : tensor<?x1x128xf16>, tensor<?x1x?xi32> -> !mla.kv<64xf16>
  return
}

// -----

func.func @row_type(%cache: tensor<?x1x64xbf16>, %indices: tensor<?x1x?xi32>) {
  // expected-error @below {{'mla.gather_kv' op expects 'cache' to have the rows of '!mla.kv<64xf16>'}}
  %view = mla.gather_kv %cache[%indices]
      : tensor<?x1x64xbf16>, tensor<?x1x?xi32> -> !mla.kv<64xf16>
  return
}

// -----

func.func @kv_heads(%cache: tensor<?x1x64xf16>, %indices: tensor<?x2x?xi32>) {
  // expected-error @below {{'mla.gather_kv' op 'indices' has 2 KV heads, but 'cache' has 1}}
  %view = mla.gather_kv %cache[%indices]
      : tensor<?x1x64xf16>, tensor<?x2x?xi32> -> !mla.kv<64xf16>
  return
}

// -----

func.func @cache_requests(%cache: tensor<2x?x1x64xf16>, %indices: tensor<3x?x1x?xi32>) {
  // expected-error @below {{'mla.gather_kv' op 'cache' has 2 requests, but 'indices' has 3}}
  %view = mla.gather_kv %cache[%indices]
      : tensor<2x?x1x64xf16>, tensor<3x?x1x?xi32> -> !mla.kv<64xf16>
  return
}

// -----

func.func @lengths_queries(%cache: tensor<?x1x64xf16>, %indices: tensor<4x1x?xi32>, %lengths: tensor<5xi32>) {
  // expected-error @below {{'mla.gather_kv' op 'lengths' has 5 queries, but 'indices' has 4}}
  %view = mla.gather_kv %cache[%indices] lengths(%lengths : tensor<5xi32>)
      : tensor<?x1x64xf16>, tensor<4x1x?xi32> -> !mla.kv<64xf16>
  return
}

// -----

func.func @lengths_requests(%cache: tensor<?x1x64xf16>, %indices: tensor<3x?x1x?xi32>, %lengths: tensor<2x?xi32>) {
  // expected-error @below {{'mla.gather_kv' op 'lengths' has 2 requests, but 'indices' has 3}}
  %view = mla.gather_kv %cache[%indices] lengths(%lengths : tensor<2x?xi32>)
      : tensor<?x1x64xf16>, tensor<3x?x1x?xi32> -> !mla.kv<64xf16>
  return
}

// -----

func.func @paged_rank(%cache: tensor<?x1x64xf16>) {
  // expected-error @below {{'mla.gather_kv' op expects 'cache' of shape [pages, page_size, kv_heads, width]}}
  %view = mla.gather_kv %cache paged : tensor<?x1x64xf16> -> !mla.kv<64xf16>
  return
}

// -----

func.func @no_kv_heads(%cache: tensor<?x0x64xf16>) {
  // expected-error @below {{'mla.gather_kv' op expects at least one KV head}}
  %view = mla.gather_kv %cache : tensor<?x0x64xf16> -> !mla.kv<64xf16>
  return
}

// -----

func.func @table_rank(%cache: tensor<?x1x64xf16>, %table: tensor<?xi32>) {
  // expected-error @below {{'mla.gather_kv' op expects 'table' of shape [requests, pages]}}
  %view = mla.gather_kv %cache table(%table : tensor<?xi32>)
      : tensor<?x1x64xf16> -> !mla.kv<64xf16>
  return
}

// -----

func.func @flat_table_rank(%cache: tensor<?x1x64xf16>, %table: tensor<?x?xi32>,
                           %offsets: tensor<?xi32>) {
  // expected-error @below {{'mla.gather_kv' op expects 'table' of shape [pages]}}
  %view = mla.gather_kv %cache table(%table : tensor<?x?xi32>) offsets(%offsets : tensor<?xi32>)
      : tensor<?x1x64xf16> -> !mla.kv<64xf16>
  return
}

// -----

func.func @table_of_own_caches(%cache: tensor<?x?x1x64xf16>, %table: tensor<?x?xi32>) {
  // expected-error @below {{'mla.gather_kv' op expects 'cache' to be 'paged' or to have no request axis}}
  %view = mla.gather_kv %cache table(%table : tensor<?x?xi32>)
      : tensor<?x?x1x64xf16> -> !mla.kv<64xf16>
  return
}

// -----

func.func @dense_lengths_rank(%cache: tensor<?x1x64xf16>, %lengths: tensor<?x?xi32>) {
  // expected-error @below {{'mla.gather_kv' op expects 'lengths' of shape [requests]}}
  %view = mla.gather_kv %cache lengths(%lengths : tensor<?x?xi32>)
      : tensor<?x1x64xf16> -> !mla.kv<64xf16>
  return
}

// -----

func.func @offsets_requests(%cache: tensor<?x1x64xf16>, %offsets: tensor<3xi32>,
                            %lengths: tensor<3xi32>) {
  // expected-error @below {{'mla.gather_kv' op 'lengths' has 3 requests, but 'offsets' has 2}}
  %view = mla.gather_kv %cache offsets(%offsets : tensor<3xi32>) lengths(%lengths : tensor<3xi32>)
      : tensor<?x1x64xf16> -> !mla.kv<64xf16>
  return
}

// -----

func.func @two_factors(%cache: tensor<?x1x64xf8E4M3FN>, %tensor_scale: tensor<2xf32>) {
  // expected-error @below {{'mla.gather_kv' op operand #1 must be 32-bit float or one-element tensor}}
  %view = mla.gather_kv %cache tensor_scale(%tensor_scale : tensor<2xf32>)
      : tensor<?x1x64xf8E4M3FN> -> !mla.kv<64xf16>
  return
}

// -----

func.func @bytes_without_format(%cache: tensor<?x1x64xi8>) {
  // expected-error @below {{'mla.gather_kv' op expects a 'format' if, and only if, 'cache' holds i8}}
  %view = mla.gather_kv %cache : tensor<?x1x64xi8> -> !mla.kv<64xf16>
  return
}

// -----

#raw = #mla.format<planes = [64], segments = [<width = 64, type = f8E4M3FN, offset = 0>]>
func.func @format_of_floats(%cache: tensor<?x1x64xf16>) {
  // expected-error @below {{'mla.gather_kv' op expects a 'format' if, and only if, 'cache' holds i8}}
  %view = mla.gather_kv %cache format(#raw) : tensor<?x1x64xf16> -> !mla.kv<64xf16>
  return
}

// -----

#raw = #mla.format<planes = [64], segments = [<width = 64, type = f8E4M3FN, offset = 0>]>
func.func @format_width(%cache: tensor<?x1x64xi8>) {
  // expected-error @below {{'mla.gather_kv' op expects a format of width 128, but found 64}}
  %view = mla.gather_kv %cache format(#raw) : tensor<?x1x64xi8> -> !mla.kv<128xf16>
  return
}

// -----

#raw = #mla.format<planes = [64], segments = [<width = 64, type = f8E4M3FN, offset = 0>]>
func.func @row_bytes(%cache: tensor<?x1x80xi8>) {
  // expected-error @below {{'mla.gather_kv' op expects 'cache' to have rows of 64}}
  %view = mla.gather_kv %cache format(#raw) : tensor<?x1x80xi8> -> !mla.kv<64xf16>
  return
}

// -----

#planes = #mla.format<planes = [64, 4], segments = [<width = 64, type = f8E4M3FN, offset = 0,
    scale = <type = f32, group = 64, offset = 64>>]>
func.func @planes_without_pages(%cache: tensor<?x1x68xi8>) {
  // expected-error @below {{'mla.gather_kv' op expects a paged cache of one KV head}}
  %view = mla.gather_kv %cache format(#planes) : tensor<?x1x68xi8> -> !mla.kv<64xf16>
  return
}

// -----

#planes = #mla.format<planes = [64, 4], segments = [<width = 64, type = f8E4M3FN, offset = 0,
    scale = <type = f32, group = 64, offset = 64>>]>
func.func @planes_of_many_heads(%cache: tensor<?x?x?x68xi8>) {
  // expected-error @below {{'mla.gather_kv' op expects a paged cache of one KV head}}
  %view = mla.gather_kv %cache paged format(#planes) : tensor<?x?x?x68xi8> -> !mla.kv<64xf16>
  return
}

// -----

#apart = #mla.format<planes = [64], segments = [<width = 64, type = f8E4M3FN, offset = 0,
    scale = <type = f32, group = 32, offset = 0, apart = true>>]>
func.func @no_scales(%cache: tensor<?x1x64xi8>) {
  // expected-error @below {{'mla.gather_kv' op expects 'scales' if, and only if, its format keeps scales apart}}
  %view = mla.gather_kv %cache format(#apart) : tensor<?x1x64xi8> -> !mla.kv<64xf16>
  return
}

// -----

#apart = #mla.format<planes = [64], segments = [<width = 64, type = f8E4M3FN, offset = 0,
    scale = <type = f32, group = 32, offset = 0, apart = true>>]>
func.func @scales_rank(%cache: tensor<?x1x64xi8>, %scales: tensor<?x2xf32>) {
  // expected-error @below {{'mla.gather_kv' op expects 'scales' of shape [the leading axes of 'cache', scales]}}
  %view = mla.gather_kv %cache format(#apart) scales(%scales : tensor<?x2xf32>)
      : tensor<?x1x64xi8> -> !mla.kv<64xf16>
  return
}

// -----

#apart = #mla.format<planes = [64], segments = [<width = 64, type = f8E4M3FN, offset = 0,
    scale = <type = f32, group = 32, offset = 0, apart = true>>]>
func.func @short_scales(%cache: tensor<?x1x64xi8>, %scales: tensor<?x1x7xi8>) {
  // expected-error @below {{'mla.gather_kv' op expects rows of at least 8 bytes in 'scales'}}
  %view = mla.gather_kv %cache format(#apart) scales(%scales : tensor<?x1x7xi8>)
      : tensor<?x1x64xi8> -> !mla.kv<64xf16>
  return
}

// -----

#apart = #mla.format<planes = [64], segments = [<width = 64, type = f8E4M3FN, offset = 0,
    scale = <type = f32, group = 32, offset = 0, apart = true>>]>
func.func @scales_pages(%cache: tensor<4x?x1x64xi8>, %scales: tensor<5x?x1x2xf32>) {
  // expected-error @below {{'mla.gather_kv' op 'scales' has 5 pages, but 'cache' has 4}}
  %view = mla.gather_kv %cache paged format(#apart) scales(%scales : tensor<5x?x1x2xf32>)
      : tensor<4x?x1x64xi8> -> !mla.kv<64xf16>
  return
}

// -----

func.func @one_part(%view: !mla.kv<64xf16>) {
  // expected-error @below {{'mla.concat_kv' op expects 2 to 4 parts, but found 1}}
  %both = mla.concat_kv %view : !mla.kv<64xf16>
  return
}

// -----

func.func @nested_parts(%view: !mla.kv<64xf16>) {
  %both = mla.concat_kv %view, %view : !mla.kv<64xf16>
  // expected-error @below {{'mla.concat_kv' op expects each part to come from 'mla.gather_kv'}}
  %all = mla.concat_kv %both, %view : !mla.kv<64xf16>
  return
}

// -----

func.func @mixed_parts(%cache: tensor<?x1x64xf16>, %indices: tensor<?x1x?xi32>) {
  %dense = mla.gather_kv %cache : tensor<?x1x64xf16> -> !mla.kv<64xf16>
  %sparse = mla.gather_kv %cache[%indices]
      : tensor<?x1x64xf16>, tensor<?x1x?xi32> -> !mla.kv<64xf16>
  // expected-error @below {{'mla.concat_kv' op expects all parts to have 'indices', or none}}
  %both = mla.concat_kv %dense, %sparse : !mla.kv<64xf16>
  return
}

// -----

func.func @split_twice(%view: !mla.kv<64xf16>) {
  %parts = mla.split_k %view : !mla.kv<64xf16>
  // expected-error @below {{'mla.split_k' op expects a view that is not yet split}}
  %again = mla.split_k %parts : !mla.kv<64xf16>
  return
}

// -----

func.func @blocks_without_indices(%cache: tensor<?x1x64xbf16>) {
  // expected-error @below {{'mla.gather_kv' op expects 'indices' to name its blocks}}
  %view = mla.gather_kv %cache block(16) : tensor<?x1x64xbf16> -> !mla.kv<64xbf16>
  return
}

// -----

func.func @nothing_cumulative(%cache: tensor<?x1x64xbf16>) {
  // expected-error @below {{'mla.gather_kv' op expects 'lengths' to be 'cumulative', and no 'indices'}}
  %view = mla.gather_kv %cache cumulative : tensor<?x1x64xbf16> -> !mla.kv<64xbf16>
  return
}

// -----

func.func @values_type(%cache: tensor<?x1x64xbf16>, %values: tensor<?x1x64xf16>) {
  // expected-error @below {{'mla.gather_kv' op expects 'values' to have a static width and the type of 'cache'}}
  %view = mla.gather_kv %cache values(%values : tensor<?x1x64xf16>)
      : tensor<?x1x64xbf16> -> !mla.kv<64xbf16>
  return
}

// -----

func.func @some_values(%cache: tensor<?x1x64xbf16>) {
  %with = mla.gather_kv %cache values(%cache : tensor<?x1x64xbf16>)
      : tensor<?x1x64xbf16> -> !mla.kv<64xbf16>
  %without = mla.gather_kv %cache : tensor<?x1x64xbf16> -> !mla.kv<64xbf16>
  // expected-error @below {{'mla.concat_kv' op expects all parts to have 'values' of one width, or none}}
  %view = mla.concat_kv %with, %without : !mla.kv<64xbf16>
  return
}

// -----

#fp8 = #mla.format<planes = [64], segments = [<width = 64, type = f8E4M3FN, offset = 0>]>
func.func @bytes_of_values(%cache: tensor<?x1x64xi8>) {
  // expected-error @below {{'mla.gather_kv' op expects a 'value_format' if, and only if, 'values' holds i8}}
  %view = mla.gather_kv %cache format(#fp8) values(%cache : tensor<?x1x64xi8>)
      : tensor<?x1x64xi8> -> !mla.kv<64xf16>
  return
}

// -----

#fp8 = #mla.format<planes = [64], segments = [<width = 64, type = f8E4M3FN, offset = 0>]>
func.func @format_of_nothing(%cache: tensor<?x1x64xf16>) {
  // expected-error @below {{'mla.gather_kv' op expects 'values' with a 'value_format', and that with 'value_scales'}}
  %view = mla.gather_kv %cache value_format(#fp8) : tensor<?x1x64xf16> -> !mla.kv<64xf16>
  return
}
