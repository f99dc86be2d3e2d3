// Widths that no model has, and a score that depends on every argument of its
// region: a soft cap, ALiBi slopes, a window, and a bias for each request.

// DEFINE: %{run} = mla-run %s --check --check-rows=all --presets=%S/Inputs/presets.mlir \
// DEFINE:   --shape=q=2x3x10x320 --shape=kv=2x150x2x320 --shape=indices=2x3x2x200 \
// DEFINE:   --shape=slopes=10 --shape=bias=2 --range=slopes=0:0.05 \
// DEFINE:   --set=scale=0.2 --set=cap=4 --set=window=90
// DEFINE: %{gpu} = %{run} --target=sm_90a --simulate

// RUN: %{run} --target=cpu
// RUN: %{run} --target=cpu --schedule=rearranged
// RUN: %{gpu} --schedule=alternating
// RUN: %{gpu} --schedule=seesaw
// RUN: %{gpu} --schedule=split-d
// RUN: %{gpu} --schedule=pipelined
// RUN: %{gpu} --schedule=deep
// RUN: %{gpu} --schedule=lookahead
// RUN: %{gpu} --schedule=assembly-line
// RUN: %{gpu} --schedule=tall
// RUN: %{run} --target=sm_100a --schedule=tensor-memory
// RUN: %sweep T=sm_80,sm_90a,sm_120a,gfx942,gfx950 -- %{run} --target={T} --simulate --schedule=transposed
// RUN: %sweep T=sm_80,gfx942,gfx950 -- %{run} --target={T} --simulate --schedule=pipelined
// RUN: %{run} --target=sm_80 --simulate --schedule=relay
// RUN: %{run} --target=gfx950 --simulate --schedule=producer

func.func @biased(%q: tensor<?x?x?x320xbf16>, %kv: tensor<?x?x?x320xbf16>,
                  %indices: tensor<?x?x?x?xi32>, %scale: f32, %cap: f32, %window: i32,
                  %slopes: tensor<?xf32>, %bias: tensor<?xbf16>)
    -> (tensor<?x?x?x256xbf16>, tensor<?x?x?xf32>, tensor<?x?x?xf32>) {
  %reach = arith.index_cast %window : i32 to index
  %view = mla.gather_kv %kv[%indices]
      : tensor<?x?x?x320xbf16>, tensor<?x?x?x?xi32> -> !mla.kv<320xbf16>
  %out, %lse, %max = mla.attention %q, %view scale(%scale) causal
      : tensor<?x?x?x320xbf16>, !mla.kv<320xbf16>
      -> tensor<?x?x?x256xbf16>, tensor<?x?x?xf32>, tensor<?x?x?xf32> score {
  ^bb0(%s: f32, %request: index, %head: index, %query: index, %key: index):
    %ratio = arith.divf %s, %cap : f32
    %tanh = math.tanh %ratio : f32
    %capped = arith.mulf %tanh, %cap : f32

    %distance = arith.subi %query, %key : index
    %distance32 = arith.index_cast %distance : index to i32
    %steps = arith.sitofp %distance32 : i32 to f32
    %slope = tensor.extract %slopes[%head] : tensor<?xf32>
    %penalty = arith.mulf %slope, %steps : f32
    %sloped = arith.subf %capped, %penalty : f32

    %narrow = tensor.extract %bias[%request] : tensor<?xbf16>
    %own = arith.extf %narrow : bf16 to f32
    %biased = arith.addf %sloped, %own : f32

    %near = arith.cmpi slt, %distance, %reach : index
    %masked = arith.constant 0xFF800000 : f32
    %score = arith.select %near, %biased, %masked : f32
    mla.yield %score : f32
  }
  return %out, %lse, %max : tensor<?x?x?x256xbf16>, tensor<?x?x?xf32>, tensor<?x?x?xf32>
}
