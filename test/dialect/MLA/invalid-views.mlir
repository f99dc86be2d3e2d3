// RUN: mla-opt --split-input-file --verify-diagnostics %s

// expected-error @below {{expects a width that is a multiple of 64 up to 576, but found 0}}
!type = !mla.kv<0xbf16>

// -----

// expected-error @below {{expects a width that is a multiple of 64 up to 576, but found 96}}
!type = !mla.kv<96xbf16>

// -----

// expected-error @below {{expects a width that is a multiple of 64 up to 576, but found 640}}
!type = !mla.kv<640xbf16>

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

func.func @index_type(%cache: tensor<?x1x64xf16>, %indices: tensor<?x1x?xi64>) {
  // expected-error @below {{'mla.gather_kv' op operand #1 must be ranked tensor of 32-bit signless integer values}}
  %view = mla.gather_kv %cache[%indices]
      : tensor<?x1x64xf16>, tensor<?x1x?xi64> -> !mla.kv<64xf16>
  return
}

// -----

func.func @requests_in_cache_only(%cache: tensor<?x?x1x64xf16>, %indices: tensor<?x1x?xi32>) {
  // expected-error @below {{'mla.gather_kv' op expects 'cache' of shape [keys, kv_heads, width]}}
  %view = mla.gather_kv %cache[%indices]
      : tensor<?x?x1x64xf16>, tensor<?x1x?xi32> -> !mla.kv<64xf16>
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

func.func @lengths_rank(%cache: tensor<?x1x64xf16>, %indices: tensor<?x?x1x?xi32>, %lengths: tensor<?xi32>) {
  // expected-error @below {{'mla.gather_kv' op expects 'lengths' of shape [requests, queries]}}
  %view = mla.gather_kv %cache[%indices] lengths(%lengths : tensor<?xi32>)
      : tensor<?x1x64xf16>, tensor<?x?x1x?xi32> -> !mla.kv<64xf16>
  return
}

// -----

func.func @row_width(%cache: tensor<?x1x128xf16>, %indices: tensor<?x1x?xi32>) {
  // expected-error @below {{'mla.gather_kv' op expects 'cache' to have the rows of '!mla.kv<64xf16>'}}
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
