// A maximum that lags changes no result, and `max_logits` stays the true one. The
// scales are applied late, or early since they are negative or zero. Rows
// are split, in as many parts as there are processors or in two.

// RUN: %sweep S=lagging,two-parts SCALE=0.05,0.8,-0.3,0 -- mla-run %s --schedule={S} --set=scale={SCALE} \
// RUN:   --target=sm_90a --simulate --check --check-rows=all -o %t.{S}.{SCALE} \
// RUN:   --shape=q=1x40x64 --shape=kv=900x1x64 --shape=indices=1x1x1500 --range=indices=-2:900
// RUN: not cmp -s %t.lagging.0.05 %t.two-parts.0.05

#producer = #mla_tile.role<"producer", warps = 4, steps = [query, index, locate depth 2, gather depth 2]>
#consumer = #mla_tile.role<"consumer", warps = 4, steps = [
  score, mask, softmax, round, accumulate, normalize, output, statistics]>

mla_tile.preset "lagging" needs [] = <
  heads = 64, tokens = 16, resident = 1, slack = 4, roles = [#producer, #consumer]>
mla_tile.preset "two-parts" needs [] = <
  heads = 64, tokens = 16, resident = 1, splits = 2, slack = 4, roles = [#producer, #consumer]>

!rows = tensor<?x?x64xbf16>
!scalars = tensor<?x?xf32>

func.func @attend(%q: !rows, %kv: tensor<?x1x64xbf16>, %indices: tensor<?x1x?xi32>, %scale: f32)
    -> (!rows, !scalars, !scalars) {
  %view = mla.gather_kv %kv[%indices] : tensor<?x1x64xbf16>, tensor<?x1x?xi32> -> !mla.kv<64xbf16>
  %out, %lse, %max_logits = mla.attention %q, %view scale(%scale)
      : !rows, !mla.kv<64xbf16> -> !rows, !scalars, !scalars
  return %out, %lse, %max_logits : !rows, !scalars, !scalars
}
