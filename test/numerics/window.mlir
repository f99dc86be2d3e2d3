// A window over each kind of view. The contexts are several windows long, so that each cluster skips
// keys of its own, and stream-K divides what is left.

// DEFINE: %{run} = mla-run %s --check --check-rows=all
// DEFINE: %{all} = T=cpu,sm_80,sm_90a,sm_100a,sm_120a,gfx942,gfx950
// DEFINE: %{paged} = %{run} --function=paged --shape=cache=40x48x1x256 --shape=table=3x30

// RUN: %sweep %{all} Q=3x1x16,3x40x4 -- %{paged} --target={T} --shape=q={Q}x256
// RUN: %sweep S=alternating,seesaw,split-d,pipelined,lookahead,transposed -- %{paged} --target=sm_90a \
// RUN:   --presets=%S/Inputs/presets.mlir --schedule={S} --shape=q=3x70x3x256
// RUN: %sweep %{all} -- %{run} --function=ragged --target={T} --shape=q=150x4x128 \
// RUN:   --shape=keys=900x2x128 --shape=offsets=4
// RUN: %sweep T=cpu,sm_90a,gfx942 O=-50,0,700,5000 -- %{run} --function=strided --target={T} \
// RUN:   --shape=q=90x2x128 --shape=keys=300x1x128 --set=offset={O}

// The second size is a long call, whose queries are grouped.
// RUN: %sweep T=cpu,sm_80,sm_90a,gfx950 F=tokens,blocks,biased N=5,400 -- mla-run %s --check \
// RUN:   --function={F} --target={T} --shape=q={N}x8x128 --shape=keys=420x1x128 --shape=indices=?x1x256

func.func @paged(%q: tensor<?x?x?x256xbf16>, %cache: tensor<?x?x1x256xbf16>, %table: tensor<?x?xi32>,
                 %lengths: tensor<?xi32>, %scale: f32) -> (tensor<?x?x?x256xbf16>, tensor<?x?x?xf32>) {
  %view = mla.gather_kv %cache paged table(%table : tensor<?x?xi32>) lengths(%lengths : tensor<?xi32>)
      : tensor<?x?x1x256xbf16> -> !mla.kv<256xbf16>
  %out, %lse = mla.attention %q, %view scale(%scale) causal window(300)
      : tensor<?x?x?x256xbf16>, !mla.kv<256xbf16> -> tensor<?x?x?x256xbf16>, tensor<?x?x?xf32>
  return %out, %lse : tensor<?x?x?x256xbf16>, tensor<?x?x?xf32>
}

!rows = tensor<?x?x128xbf16>
!keys = tensor<?x1x128xbf16>
!view = !mla.kv<128xbf16>
!lse = tensor<?x?xf32>

func.func @ragged(%q: !rows, %keys: !rows, %values: !rows, %offsets: tensor<?xi32>,
                  %query_offsets: tensor<?xi32>, %scale: f32) -> (!rows, !lse) {
  %view = mla.gather_kv %keys values(%values : !rows) offsets(%offsets : tensor<?xi32>) : !rows -> !view
  %out, %lse = mla.attention %q, %view scale(%scale) query_offsets(%query_offsets : tensor<?xi32>)
      causal window(33) : !rows, !view -> !rows, !lse
  return %out, %lse : !rows, !lse
}

// Some queries see no key, since the window is shorter than the stride.
func.func @strided(%q: !rows, %keys: !keys, %offset: i32, %scale: f32) -> (!rows, !lse) {
  %view = mla.gather_kv %keys : !keys -> !view
  %out, %lse = mla.attention %q, %view scale(%scale) offset(%offset : i32) causal key_stride(4) window(3)
      : !rows, !view -> !rows, !lse
  return %out, %lse : !rows, !lse
}

func.func @tokens(%q: !rows, %keys: !keys, %indices: tensor<?x1x?xi32>, %scale: f32) -> (!rows, !lse) {
  %view = mla.gather_kv %keys[%indices] : !keys, tensor<?x1x?xi32> -> !view
  %out, %lse = mla.attention %q, %view scale(%scale) causal window(50) : !rows, !view -> !rows, !lse
  return %out, %lse : !rows, !lse
}

func.func @blocks(%q: !rows, %keys: !keys, %indices: tensor<?x1x?xi32>, %scale: f32) -> (!rows, !lse) {
  %view = mla.gather_kv %keys[%indices] block(4) : !keys, tensor<?x1x?xi32> -> !view
  %out, %lse = mla.attention %q, %view scale(%scale) causal window(50) : !rows, !view -> !rows, !lse
  return %out, %lse : !rows, !lse
}

func.func @biased(%q: !rows, %keys: !keys, %indices: tensor<?x1x?xi32>, %scale: f32) -> (!rows, !lse) {
  %view = mla.gather_kv %keys[%indices] block(4) : !keys, tensor<?x1x?xi32> -> !view
  %out, %lse = mla.attention %q, %view scale(%scale) causal window(50) : !rows, !view -> !rows, !lse score {
  ^bb0(%s: f32, %request: index, %head: index, %query: index, %key: index):
    %distance = arith.subi %key, %query : index
    %narrow = arith.index_cast %distance : index to i32
    %steps = arith.sitofp %narrow : i32 to f32
    %slope = arith.constant 0.03 : f32
    %biased = math.fma %steps, %slope, %s : f32
    mla.yield %biased : f32
  }
  return %out, %lse : !rows, !lse
}
