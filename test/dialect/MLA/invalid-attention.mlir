// RUN: mla-opt --split-input-file --verify-diagnostics %s

func.func @query_rank(%q: tensor<?x?x64xf16>, %scale: f32, %cache: tensor<?x?x64xf16>,
    %indices: tensor<?x?x1x?xi32>) {
  %view = mla.gather_kv %cache[%indices] : tensor<?x?x64xf16>, tensor<?x?x1x?xi32> -> !mla.kv<64xf16>
  // expected-error @below {{'mla.attention' op expects 'query' of shape [requests, queries, heads, width]}}
  %results:2 = mla.attention %q, %view scale(%scale)
      : tensor<?x?x64xf16>, !mla.kv<64xf16> -> tensor<?x?x64xf16>, tensor<?x?xf32>
  return
}

// -----

func.func @out_rank(%q: tensor<?x?x64xf16>, %scale: f32, %view: !mla.kv<64xf16>) {
  // expected-error @below {{'mla.attention' op expects 'out' of shape [queries, heads, d_v]}}
  %results:2 = mla.attention %q, %view scale(%scale)
      : tensor<?x?x64xf16>, !mla.kv<64xf16> -> tensor<?x64xf16>, tensor<?x?xf32>
  return
}

// -----

func.func @lse_rank(%q: tensor<?x?x64xf16>, %scale: f32, %view: !mla.kv<64xf16>) {
  // expected-error @below {{'mla.attention' op expects 'lse' of shape [queries, heads]}}
  %results:2 = mla.attention %q, %view scale(%scale)
      : tensor<?x?x64xf16>, !mla.kv<64xf16> -> tensor<?x?x64xf16>, tensor<?xf32>
  return
}

// -----

func.func @max_logits_rank(%q: tensor<?x?x64xf16>, %scale: f32, %view: !mla.kv<64xf16>) {
  // expected-error @below {{'mla.attention' op expects 'max_logits' of shape [queries, heads]}}
  %results:3 = mla.attention %q, %view scale(%scale)
      : tensor<?x?x64xf16>, !mla.kv<64xf16> -> tensor<?x?x64xf16>, tensor<?x?xf32>, tensor<?xf32>
  return
}

// -----

func.func @offsets_without_requests(%q: tensor<?x?x64xf16>, %scale: f32, %view: !mla.kv<64xf16>,
    %offset: tensor<?xi32>) {
  // expected-error @below {{'mla.attention' op expects a scalar 'offset', since 'query' has no request axis}}
  %results:2 = mla.attention %q, %view scale(%scale) offset(%offset : tensor<?xi32>)
      : tensor<?x?x64xf16>, !mla.kv<64xf16> -> tensor<?x?x64xf16>, tensor<?x?xf32>
  return
}

// -----

func.func @query_width(%q: tensor<?x?x?xf16>, %scale: f32, %view: !mla.kv<64xf16>) {
  // expected-error @below {{'mla.attention' op expects 'query' to have the rows of '!mla.kv<64xf16>'}}
  %results:2 = mla.attention %q, %view scale(%scale)
      : tensor<?x?x?xf16>, !mla.kv<64xf16> -> tensor<?x?x64xf16>, tensor<?x?xf32>
  return
}

// -----

func.func @query_type(%q: tensor<?x?x64xbf16>, %scale: f32, %view: !mla.kv<64xf16>) {
  // expected-error @below {{'mla.attention' op expects 'query' to have the rows of '!mla.kv<64xf16>'}}
  %results:2 = mla.attention %q, %view scale(%scale)
      : tensor<?x?x64xbf16>, !mla.kv<64xf16> -> tensor<?x?x64xf16>, tensor<?x?xf32>
  return
}

// -----

func.func @out_type(%q: tensor<?x?x64xf16>, %scale: f32, %view: !mla.kv<64xf16>) {
  // expected-error @below {{'mla.attention' op expects 'out' to hold 'f16', as the view does}}
  %results:2 = mla.attention %q, %view scale(%scale)
      : tensor<?x?x64xf16>, !mla.kv<64xf16> -> tensor<?x?x64xbf16>, tensor<?x?xf32>
  return
}

// -----

func.func @narrow_out(%q: tensor<?x?x64xf16>, %scale: f32, %view: !mla.kv<64xf16>) {
  // expected-error @below {{'mla.attention' op expects the width of 'out' to be a multiple of 16 up to 64}}
  %results:2 = mla.attention %q, %view scale(%scale)
      : tensor<?x?x64xf16>, !mla.kv<64xf16> -> tensor<?x?x24xf16>, tensor<?x?xf32>
  return
}

// -----

func.func @wide_out(%q: tensor<?x?x64xf16>, %scale: f32, %view: !mla.kv<64xf16>) {
  // expected-error @below {{'mla.attention' op expects the width of 'out' to be a multiple of 16 up to 64}}
  %results:2 = mla.attention %q, %view scale(%scale)
      : tensor<?x?x64xf16>, !mla.kv<64xf16> -> tensor<?x?x128xf16>, tensor<?x?xf32>
  return
}

// -----

func.func @dynamic_out(%q: tensor<?x?x64xf16>, %scale: f32, %view: !mla.kv<64xf16>) {
  // expected-error @below {{'mla.attention' op expects the width of 'out' to be a multiple of 16 up to 64}}
  %results:2 = mla.attention %q, %view scale(%scale)
      : tensor<?x?x64xf16>, !mla.kv<64xf16> -> tensor<?x?x?xf16>, tensor<?x?xf32>
  return
}

// -----

func.func @uneven_groups(%q: tensor<?x8x64xf16>, %scale: f32, %cache: tensor<?x?x64xf16>,
    %indices: tensor<?x3x?xi32>) {
  %view = mla.gather_kv %cache[%indices] : tensor<?x?x64xf16>, tensor<?x3x?xi32> -> !mla.kv<64xf16>
  // expected-error @below {{'mla.attention' op expects the 8 heads of 'query' to be a multiple of the 3 KV heads}}
  %results:2 = mla.attention %q, %view scale(%scale)
      : tensor<?x8x64xf16>, !mla.kv<64xf16> -> tensor<?x?x64xf16>, tensor<?x?xf32>
  return
}

// -----

func.func @queries(%q: tensor<4x?x64xf16>, %scale: f32, %cache: tensor<?x?x64xf16>,
    %indices: tensor<5x1x?xi32>) {
  %view = mla.gather_kv %cache[%indices] : tensor<?x?x64xf16>, tensor<5x1x?xi32> -> !mla.kv<64xf16>
  // expected-error @below {{'mla.attention' op 'indices' has 5 queries, but 'query' has 4}}
  %results:2 = mla.attention %q, %view scale(%scale)
      : tensor<4x?x64xf16>, !mla.kv<64xf16> -> tensor<?x?x64xf16>, tensor<?x?xf32>
  return
}

// -----

func.func @requests(%q: tensor<2x?x?x64xf16>, %scale: f32, %cache: tensor<?x?x64xf16>,
    %indices: tensor<3x?x1x?xi32>) {
  %view = mla.gather_kv %cache[%indices] : tensor<?x?x64xf16>, tensor<3x?x1x?xi32> -> !mla.kv<64xf16>
  // expected-error @below {{'mla.attention' op 'indices' has 3 requests, but 'query' has 2}}
  %results:2 = mla.attention %q, %view scale(%scale)
      : tensor<2x?x?x64xf16>, !mla.kv<64xf16> -> tensor<?x?x?x64xf16>, tensor<?x?x?xf32>
  return
}

// -----

func.func @sink_heads(%q: tensor<?x8x64xf16>, %scale: f32, %view: !mla.kv<64xf16>,
    %sink: tensor<4xf32>) {
  // expected-error @below {{'mla.attention' op 'sink' has 4 heads, but 'query' has 8}}
  %results:2 = mla.attention %q, %view scale(%scale) sink(%sink : tensor<4xf32>)
      : tensor<?x8x64xf16>, !mla.kv<64xf16> -> tensor<?x?x64xf16>, tensor<?x?xf32>
  return
}

// -----

func.func @offset_requests(%q: tensor<2x?x?x64xf16>, %scale: f32, %view: !mla.kv<64xf16>,
    %offset: tensor<3xi32>) {
  // expected-error @below {{'mla.attention' op 'offset' has 3 requests, but 'query' has 2}}
  %results:2 = mla.attention %q, %view scale(%scale) offset(%offset : tensor<3xi32>)
      : tensor<2x?x?x64xf16>, !mla.kv<64xf16> -> tensor<?x?x?x64xf16>, tensor<?x?x?xf32>
  return
}

// -----

func.func @lse_heads(%q: tensor<?x8x64xf16>, %scale: f32, %view: !mla.kv<64xf16>) {
  // expected-error @below {{'mla.attention' op 'lse' has 4 heads, but 'query' has 8}}
  %results:2 = mla.attention %q, %view scale(%scale)
      : tensor<?x8x64xf16>, !mla.kv<64xf16> -> tensor<?x?x64xf16>, tensor<?x4xf32>
  return
}

// -----

func.func @key_stride(%q: tensor<?x?x64xf16>, %scale: f32, %view: !mla.kv<64xf16>) {
  // expected-error @below {{'mla.attention' op attribute 'key_stride' failed to satisfy constraint}}
  %results:2 = mla.attention %q, %view scale(%scale) key_stride(0)
      : tensor<?x?x64xf16>, !mla.kv<64xf16> -> tensor<?x?x64xf16>, tensor<?x?xf32>
  return
}

// -----

func.func @offsets_and_requests(%q: tensor<?x?x?x64xf16>, %scale: f32, %view: !mla.kv<64xf16>,
                                %starts: tensor<?xi32>) {
  // expected-error @below {{'mla.attention' op expects 'query' of shape [queries, heads, width]}}
  %results:2 = mla.attention %q, %view scale(%scale) query_offsets(%starts : tensor<?xi32>)
      : tensor<?x?x?x64xf16>, !mla.kv<64xf16> -> tensor<?x?x64xf16>, tensor<?x?xf32>
  return
}

// -----

func.func @view_by_request(%q: tensor<?x?x64xf16>, %scale: f32, %cache: tensor<?x?x1x64xf16>) {
  %view = mla.gather_kv %cache : tensor<?x?x1x64xf16> -> !mla.kv<64xf16>
  // expected-error @below {{'mla.attention' op expects a request axis on 'query', or 'query_offsets', since the view's 'cache' is by request}}
  %results:2 = mla.attention %q, %view scale(%scale)
      : tensor<?x?x64xf16>, !mla.kv<64xf16> -> tensor<?x?x64xf16>, tensor<?x?xf32>
  return
}

// -----

func.func @query_offsets_requests(%q: tensor<?x?x64xf16>, %scale: f32,
                                  %cache: tensor<3x?x1x64xf16>, %starts: tensor<3xi32>) {
  %view = mla.gather_kv %cache : tensor<3x?x1x64xf16> -> !mla.kv<64xf16>
  // expected-error @below {{'mla.attention' op 'cache' has 3 requests, but 'query_offsets' has 2}}
  %results:2 = mla.attention %q, %view scale(%scale) query_offsets(%starts : tensor<3xi32>)
      : tensor<?x?x64xf16>, !mla.kv<64xf16> -> tensor<?x?x64xf16>, tensor<?x?xf32>
  return
}

// -----

func.func @causal_parts(%q: tensor<?x?x64xf16>, %scale: f32, %cache: tensor<?x1x64xf16>,
                        %other: tensor<?x1x64xf16>) {
  %dense = mla.gather_kv %cache : tensor<?x1x64xf16> -> !mla.kv<64xf16>
  %more = mla.gather_kv %other : tensor<?x1x64xf16> -> !mla.kv<64xf16>
  %view = mla.concat_kv %dense, %more : !mla.kv<64xf16>
  // expected-error @below {{'mla.attention' op cannot be 'causal' over several views}}
  %results:2 = mla.attention %q, %view scale(%scale) causal
      : tensor<?x?x64xf16>, !mla.kv<64xf16> -> tensor<?x?x64xf16>, tensor<?x?xf32>
  return
}

// -----

func.func @parts_kv_heads(%q: tensor<?x?x64xf16>, %scale: f32, %cache: tensor<?x1x64xf16>,
                          %other: tensor<?x2x64xf16>) {
  %dense = mla.gather_kv %cache : tensor<?x1x64xf16> -> !mla.kv<64xf16>
  %more = mla.gather_kv %other : tensor<?x2x64xf16> -> !mla.kv<64xf16>
  %view = mla.concat_kv %dense, %more : !mla.kv<64xf16>
  // expected-error @below {{'mla.attention' op 'cache' has 2 KV heads, but 'cache' has 1}}
  %results:2 = mla.attention %q, %view scale(%scale)
      : tensor<?x?x64xf16>, !mla.kv<64xf16> -> tensor<?x?x64xf16>, tensor<?x?xf32>
  return
}

// -----

func.func @split_rank(%q: tensor<?x?x64xf16>, %scale: f32, %whole: !mla.kv<64xf16>) {
  %view = mla.split_k %whole : !mla.kv<64xf16>
  // expected-error @below {{'mla.attention' op expects 'out' of shape [parts, queries, heads, d_v]}}
  %results:2 = mla.attention %q, %view scale(%scale)
      : tensor<?x?x64xf16>, !mla.kv<64xf16> -> tensor<?x?x64xf16>, tensor<?x?xf32>
  return
}

// -----

func.func @split_base2(%q: tensor<?x?x64xf16>, %scale: f32, %whole: !mla.kv<64xf16>) {
  %view = mla.split_k %whole : !mla.kv<64xf16>
  // expected-error @below {{'mla.attention' op attends in parts, so 'sink', 'base2' and 'empty_lse' belong on its 'mla.combine'}}
  %results:2 = mla.attention %q, %view scale(%scale) base2
      : tensor<?x?x64xf16>, !mla.kv<64xf16> -> tensor<?x?x?x64xf32>, tensor<?x?x?xf32>
  return
}

// -----

func.func @counted_parts(%q: tensor<?x?x64xf16>, %scale: f32, %whole: !mla.kv<64xf16>) {
  %view = mla.split_k %whole : !mla.kv<64xf16>
  // expected-error @below {{'mla.attention' op attends in parts, so expects results of f32 with a dynamic first axis}}
  %results:2 = mla.attention %q, %view scale(%scale)
      : tensor<?x?x64xf16>, !mla.kv<64xf16> -> tensor<2x?x?x64xf32>, tensor<?x?x?xf32>
  return
}

// -----

func.func @values_width(%q: tensor<?x4x64xbf16>, %cache: tensor<?x1x64xbf16>,
                        %values: tensor<?x1x128xbf16>, %scale: f32) {
  %view = mla.gather_kv %cache values(%values : tensor<?x1x128xbf16>)
      : tensor<?x1x64xbf16> -> !mla.kv<64xbf16>
  // expected-error @below {{'mla.attention' op expects 'out' to be 128 wide, as the view's 'values' are}}
  %out, %lse = mla.attention %q, %view scale(%scale)
      : tensor<?x4x64xbf16>, !mla.kv<64xbf16> -> tensor<?x4x64xbf16>, tensor<?x4xf32>
  return
}

// -----

func.func @window_alone(%q: tensor<?x?x64xf16>, %scale: f32, %view: !mla.kv<64xf16>) {
  // expected-error @below {{'mla.attention' op expects 'causal'}}
  %results:2 = mla.attention %q, %view scale(%scale) window(8)
      : tensor<?x?x64xf16>, !mla.kv<64xf16> -> tensor<?x?x64xf16>, tensor<?x?xf32>
  return
}
