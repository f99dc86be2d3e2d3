// RUN: mla-opt --mla-verify-program --split-input-file --verify-diagnostics %s
// Scalar code that a back end would abort on.

func.func @f(%q: tensor<?x?x64xf16>, %kv: tensor<?x1x64xf16>, %indices: tensor<?x1x?xi32>,
             %scale: f32) -> tensor<?x?xf32> {
  %view = mla.gather_kv %kv[%indices] : tensor<?x1x64xf16>, tensor<?x1x?xi32> -> !mla.kv<64xf16>
  %out, %lse = mla.attention %q, %view scale(%scale)
      : tensor<?x?x64xf16>, !mla.kv<64xf16> -> tensor<?x?x64xf16>, tensor<?x?xf32> score {
  ^bb0(%s: f32, %request: index, %head: index, %query: index, %key: index):
    // expected-error @below {{must name one of the tensor's axes by a constant}}
    %size = tensor.dim %q, %key : tensor<?x?x64xf16>
    mla.yield %s : f32
  }
  return %lse : tensor<?x?xf32>
}

// -----

func.func @f(%q: tensor<?x?x64xf16>, %kv: tensor<?x1x64xf16>, %indices: tensor<?x1x?xi32>,
             %scale: f32) -> tensor<?x?xf32> {
  %view = mla.gather_kv %kv[%indices] : tensor<?x1x64xf16>, tensor<?x1x?xi32> -> !mla.kv<64xf16>
  %out, %lse = mla.attention %q, %view scale(%scale)
      : tensor<?x?x64xf16>, !mla.kv<64xf16> -> tensor<?x?x64xf16>, tensor<?x?xf32> score {
  ^bb0(%s: f32, %request: index, %head: index, %query: index, %key: index):
    // expected-error @below {{integers must be i1, i8, i16, i32 or i64}}
    %wide = arith.index_cast %key : index to i128
    mla.yield %s : f32
  }
  return %lse : tensor<?x?xf32>
}

// -----

func.func @f(%kv: tensor<?x0x64xf16>, %indices: tensor<?x0x?xi32>) {
  // expected-error @below {{expects at least one KV head}}
  %view = mla.gather_kv %kv[%indices] : tensor<?x0x64xf16>, tensor<?x0x?xi32> -> !mla.kv<64xf16>
  return
}

// -----

func.func @f(%q: tensor<?x?x64xf16>, %kv: tensor<?x1x64xf16>, %indices: tensor<?x1x?xi32>,
             %scale: f32) -> tensor<?x?xf32> {
  %view = mla.gather_kv %kv[%indices] : tensor<?x1x64xf16>, tensor<?x1x?xi32> -> !mla.kv<64xf16>
  %out, %lse = mla.attention %q, %view scale(%scale)
      : tensor<?x?x64xf16>, !mla.kv<64xf16> -> tensor<?x?x64xf16>, tensor<?x?xf32> score {
  ^bb0(%s: f32, %request: index, %head: index, %query: index, %key: index):
    // expected-error @below {{cannot choose a rounding mode}}
    %narrow = arith.truncf %s upward : f32 to bf16
    mla.yield %s : f32
  }
  return %lse : tensor<?x?xf32>
}
