// Attention that is `lossy` matches the reference that rounds where it does, as
// closely as exact attention matches its own, and is near the exact result. That
// is with sums in f32: Hopper's shorter ones make some weights round the other way.

// DEFINE: %{case} =
// DEFINE: %{run} = env MLAC_SIM_F32_SUMS=1 mla-run %s --check --check-rows=all --simulate %{case}
// DEFINE: %{check} = FileCheck %s --implicit-check-not='remark:' --implicit-check-not='out: right'

// CHECK-COUNT-3: out: right {{.*}} lossy: relative L2 error {{[1-4]\...e-03|.*e-0[4-9]}} {{.*}} exact result: relative L2 error {{.\...e-0[23]|[12]\...e-01}}

!out = tensor<?x?x512xbf16>
!row = tensor<?x?xf32>
!list = tensor<?xi32>

#mxfp4 = #mla.format<planes = [288], segments = [
  <width = 576, type = f4E2M1FN, offset = 0, scale = <type = f8E8M0FNU, group = 32, offset = 0, apart = true>>]>
#paged_mxfp4 = #mla.format<planes = [96, 16], segments = [
  <width = 192, type = f4E2M1FN, offset = 0, scale = <type = f8E8M0FNU, group = 32, offset = 96>>]>

// Each range of head counts has its own variant. Some indices are invalid.
// REDEFINE: %{case} = --function=sparse --shape=kv=900x1x? --shape=indices=3x1x300 --range=indices=-50:950
// RUN: %sweep H=5,16,32 -- %{run} --target=sm_90a --shape=q=3x{H}x? | %{check}
// RUN: %sweep H=5,32,70 -- %{run} --target=gfx950 --shape=q=3x{H}x? | %{check}
// RUN: %sweep H=5,16,20 -- %{run} --target=sm_89 --presets=%S/Inputs/warp-fp8.mlir --schedule=warp-fp8 \
// RUN:   --shape=q=3x{H}x? | %{check}
// RUN: sed 's/f8E4M3FN>/f8E4M3FNUZ>/g' %s > %t.mlir
// RUN: %sweep H=5,32,70 -- mla-run %t.mlir --check %{case} --target=gfx942 --simulate --shape=q=3x{H}x? | %{check}
func.func @sparse(%q: tensor<?x?x576xbf16>, %kv: tensor<?x1x576xf8E4M3FN>, %kv_scale: f32,
                  %indices: tensor<?x1x?xi32>, %scale: f32, %sink: tensor<?xf32>) -> (!out, !row, !row) {
  %view = mla.gather_kv %kv[%indices] tensor_scale(%kv_scale : f32)
      : tensor<?x1x576xf8E4M3FN>, tensor<?x1x?xi32> -> !mla.kv<576xbf16>
  %out, %lse, %max = mla.attention %q, %view scale(%scale) sink(%sink : tensor<?xf32>) lossy(fp8)
      : tensor<?x?x576xbf16>, !mla.kv<576xbf16> -> !out, !row, !row
  return %out, %lse, %max : !out, !row, !row
}

// Queries that are FP8 already, values of their own, and a score region.
// REDEFINE: %{case} = --function=own_values --shape=k=400x2x? --shape=q_offsets=3
// RUN: %sweep H=2,4,8 -- %{run} --target=sm_90a --shape=q=7x{H}x? | %{check}
// RUN: %sweep H=2,8,40 -- %{run} --target=gfx950 --shape=q=7x{H}x? | %{check}
func.func @own_values(%q: tensor<?x?x192xf8E4M3FN>, %k: tensor<?x?x192xf8E4M3FN>, %v: tensor<?x?x128xf8E4M3FN>,
                      %q_offsets: !list, %kv_offsets: !list, %scale: f32) -> (tensor<?x?x128xf16>, !row) {
  %view = mla.gather_kv %k values(%v : tensor<?x?x128xf8E4M3FN>) offsets(%kv_offsets : !list)
      : tensor<?x?x192xf8E4M3FN> -> !mla.kv<192xf16>
  %out, %lse = mla.attention %q, %view scale(%scale) query_offsets(%q_offsets : !list) lossy(fp4)
      : tensor<?x?x192xf8E4M3FN>, !mla.kv<192xf16> -> tensor<?x?x128xf16>, !row
      score {
  ^bb0(%s: f32, %request: index, %head: index, %query: index, %key: index):
    %capped = math.tanh %s : f32
    mla.yield %capped : f32
  }
  return %out, %lse : tensor<?x?x128xf16>, !row
}

// REDEFINE: %{case} = --function=ragged --shape=kv=700x1x? --shape=q_offsets=3 --target=gfx950
// RUN: %sweep H=5,32,70 -- %{run} --shape=q=4x{H}x? | %{check}
// RUN: sed 's/causal lossy(fp8)/causal lossy(fp4)/' %s > %t.mlir
// RUN: %sweep H=5,32,70 -- mla-run %t.mlir --check --simulate %{case} --shape=q=4x{H}x? | %{check}
func.func @ragged(%q: tensor<?x?x576xbf16>, %kv: tensor<?x1x288xi8>, %kv_scales: tensor<?x1x18xi8>,
                  %q_offsets: !list, %kv_offsets: !list, %scale: f32) -> (!out, !row) {
  %view = mla.gather_kv %kv format(#mxfp4) scales(%kv_scales : tensor<?x1x18xi8>) offsets(%kv_offsets : !list)
      : tensor<?x1x288xi8> -> !mla.kv<576xbf16>
  %out, %lse = mla.attention %q, %view scale(%scale) query_offsets(%q_offsets : !list) causal lossy(fp8)
      : tensor<?x?x576xbf16>, !mla.kv<576xbf16> -> !out, !row
  return %out, %lse : !out, !row
}

// Scales in a plane of the page.
// REDEFINE: %{case} = --function=paged --shape=kv=12x48x1x? --shape=table=2x5 --range=lengths=100:240
// RUN: %sweep H=5,32,70 -- %{run} --target=gfx950 --shape=q=2x2x{H}x? | %{check}
func.func @paged(%q: tensor<?x?x?x192xbf16>, %kv: tensor<?x?x1x112xi8>, %table: tensor<?x?xi32>, %lengths: !list,
                 %scale: f32) -> tensor<?x?x?x64xbf16> {
  %view = mla.gather_kv %kv paged format(#paged_mxfp4) table(%table : tensor<?x?xi32>) lengths(%lengths : !list)
      : tensor<?x?x1x112xi8> -> !mla.kv<192xbf16>
  %out, %lse = mla.attention %q, %view scale(%scale) lossy(fp4)
      : tensor<?x?x?x192xbf16>, !mla.kv<192xbf16> -> tensor<?x?x?x64xbf16>, tensor<?x?x?xf32>
  return %out : tensor<?x?x?x64xbf16>
}

// Values whose width does not halve have schedules of their own.
// REDEFINE: %{case} = --function=sparse --shape=kv=300x1x? --shape=indices=2x1x150
// RUN: sed 's/x512xbf16/x448xbf16/' %s > %t.448.mlir && sed 's/x512xbf16/x576xbf16/' %s > %t.576.mlir
// DEFINE: %{odd} = env MLAC_SIM_F32_SUMS=1 mla-run %t.{V}.mlir --check --check-rows=all --simulate
// RUN: %sweep V=576 H=1,5,16 -- %{odd} %{case} --target=sm_90a --shape=q=2x{H}x? | FileCheck %s
// RUN: %sweep V=448 H=5,17,32 -- %{odd} %{case} --target=sm_90a --shape=q=2x{H}x? | FileCheck %s
// RUN: %sweep V=448 H=5,20,40 -- %{odd} %{case} --target=gfx950 --shape=q=2x{H}x? | %{check}
// RUN: %sweep V=576 H=5,20,40 -- %{odd} %{case} --target=gfx950 --shape=q=2x{H}x? | %{check}
// REDEFINE: %{case} = --function=ragged --shape=kv=300x1x? --shape=q_offsets=3 --target=gfx950
// RUN: %sweep V=448 H=5,20,40 -- %{odd} %{case} --shape=q=2x{H}x? | %{check}
// RUN: %sweep V=576 H=5,20,40 -- %{odd} %{case} --shape=q=2x{H}x? | %{check}

// A target that lacks the path says so, and is exact.
// RUN: %sweep T=cpu,sm_80,sm_90a,sm_100a,gfx942 -- mla-run %s --check --target={T} --function=ragged \
// RUN:   --shape=kv=200x1x? --shape=q_offsets=3 --shape=q=4x5x? | FileCheck %s --check-prefix=EXACT
// EXACT-COUNT-5: remark: 'lossy' changes nothing here: schedule '{{.*}}' attends to this cache exactly on
// EXACT-NOT: lossy:

// Hopper is exact for many heads, which is faster there.
// RUN: mla-run %s --check --target=sm_90a --function=sparse --shape=kv=900x1x? --shape=indices=3x1x300 \
// RUN:   --shape=q=3x70x? | FileCheck %s --check-prefix=MANY --implicit-check-not=remark:
// MANY: out: right on 3 rows: relative L2 error {{[1-4]\...e-03}}

// On this machine's GPU, if it is one of these, the paths run there too.
// RUN: %sweep T=sm_90a,gfx950 -- mla-run %s --check --target={T} --function=sparse \
// RUN:   --shape=kv=900x1x? --shape=indices=3x1x300 --shape=q=3x16x?
// RUN: mla-run %s --check --target=gfx950 --function=ragged --shape=kv=700x1x? --shape=q_offsets=3 --shape=q=4x16x?
