#include "passes/Tiling/TopK/Threads.h"

#include "lib/Target/GpuTarget.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

/// A lane for each bit of a word, which a warp of any chip has.
constexpr int64_t kGpuLanes = 32;

static Value enterRole(Emitter &b, const GpuTarget *gpu) {
  if (gpu) {
    auto role = RoleOp::create(
        b, "all", kGpuLanes * kGpuLanes / gpu->getLimits().warpSize,
        /*registers=*/nullptr);
    b.createBlock(&role.getRegion());
    b.setInsertionPoint(YieldOp::create(b));
  }
  return ThreadIdOp::create(b);
}

static Lanes findLanes(Emitter &b, Value id, const Target &target) {
  int64_t count = target.asGpu() ? kGpuLanes : 1;
  return {b, count, b.rem(id, count)};
}

Threads::Threads(Emitter &b, const Target &target)
    : b(b), id(enterRole(b, target.asGpu())), lanes(findLanes(b, id, target)),
      group(b.div(id, lanes.count)), totals(b, lanes.count) {}

Sums Threads::scan(Value value) const {
  Sums inGroup = lanes.scan(value);
  totals.set(group, inGroup.total);
  sync();
  Value total = totals.get(lanes.own);
  // So that the next scan may overwrite them.
  sync();
  Value earlier =
      lanes.scan(b.select(b.less(lanes.own, group), total, 0)).total;
  return {b.add(earlier, inGroup.before), lanes.scan(total).total};
}

Value Threads::findMax(Value value) const {
  // A lane at a time: it is rare, and needs no other table.
  auto takeTurn = [&](Value lane, Emitter::State) {
    b.when(b.equal(lanes.own, lane), [&] {
      totals.set(group, b.select(b.equal(lane, 0), value,
                                 b.max(value, totals.get(group))));
    });
    sync();
  };
  b.loop(b.i32(0), lanes.count, 1, {}, takeTurn);
  Value largest = b.loop(b.i32(0), lanes.count, 1, value,
                         [&](Value other, Emitter::State max) {
                           max[0] = b.max(max[0], totals.get(other));
                         })[0];
  sync();
  return largest;
}

void Threads::forEach(Emitter::Operand end,
                      function_ref<void(Value)> body) const {
  b.loop(id, end, getCount(), {},
         [&](Value index, Emitter::State) { body(index); });
}

void Threads::load(Value end, function_ref<Value(Value)> get,
                   function_ref<void(Value, Value)> put) const {
  constexpr int kAtOnce = 4;
  b.loop(id, end, getCount() * kAtOnce, {}, [&](Value first, Emitter::State) {
    // Indices past the end repeat the last, so that no load is guarded.
    auto indices = llvm::map_to_vector(llvm::seq(kAtOnce), [&](int number) {
      return b.min(b.add(first, number * getCount()), b.sub(end, 1));
    });
    for (auto [number, value] :
         llvm::enumerate(llvm::map_to_vector(indices, get))) {
      Value index = b.add(first, number * getCount());
      b.when(b.less(index, end), [&] { put(index, value); });
    }
  });
}

} // namespace mlac
