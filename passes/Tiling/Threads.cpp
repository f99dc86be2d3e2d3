#include "passes/Tiling/Threads.h"

#include "lib/Target/GpuTarget.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

SmallVector<Value> locateRow(Emitter &b, Value tensor, Value number) {
  SmallVector<Value> indices(cast<ShapedType>(tensor.getType()).getRank() - 1);
  for (size_t axis = indices.size() - 1; axis > 0; --axis) {
    Value size = b.toI32(b.createOrFold<memref::DimOp>(tensor, axis));
    indices[axis] = b.toIndex(b.rem(number, size));
    number = b.div(number, size);
  }
  indices.front() = b.toIndex(number);
  return indices;
}

int64_t countTableEntries(const Target &target, int64_t resident) {
  // Room for the threads' own table, and for what a GPU keeps in each block.
  constexpr int64_t kReservedBytes = 3 << 10, kHostBytes = 128 << 10;
  const GpuTarget *gpu = target.asGpu();
  int64_t bytes =
      gpu ? gpu->getLimits().sharedBytesPerBlock / resident : kHostBytes;
  return (bytes - kReservedBytes) / TableOp::kEntryBytes;
}

static Value enterRole(Emitter &b, const GpuTarget *gpu, int64_t threads) {
  if (gpu) {
    auto role = RoleOp::create(b, "all", threads / gpu->getLimits().warpSize,
                               /*registers=*/nullptr);
    b.createBlock(&role.getRegion());
    b.setInsertionPoint(YieldOp::create(b));
  }
  return ThreadIdOp::create(b);
}

Threads::Threads(Emitter &b, const Target &target, int64_t groups,
                 int64_t lanes)
    : b(b), groups(target.asGpu() ? groups : 1),
      id(enterRole(b, target.asGpu(), groups * lanes)),
      lanes{b, target.asGpu() ? lanes : 1, b.rem(id, lanes)},
      group(b.div(id, lanes)), totals(b, kMaxReduced * this->groups) {}

SmallVector<Sums> Threads::scanAll(ValueRange values) const {
  assert(values.size() <= kMaxReduced);
  auto sums = llvm::to_vector_of<Sums>(
      llvm::map_range(values, [&](Value value) { return lanes.scan(value); }));
  for (auto [number, inGroup] : llvm::enumerate(sums))
    totals.set(b.add(group, number * groups), inGroup.total);
  sync();
  for (auto [number, own] : llvm::enumerate(sums))
    own.total = totals.get(b.add(b.rem(lanes.own, groups), number * groups));
  // So that the next scan may overwrite them.
  sync();
  for (Sums &own : sums) {
    auto sumGroupsBelow = [&](Emitter::Operand end) {
      return lanes.sum(b.select(b.less(lanes.own, end), own.total, 0));
    };
    own = {b.add(sumGroupsBelow(group), own.before), sumGroupsBelow(groups)};
  }
  return sums;
}

void Threads::reduce(Emitter::State values,
                     function_ref<Value(size_t, Value, Value)> combine) const {
  assert(values.size() <= kMaxReduced);
  auto reduceLanes = [&](int64_t count) {
    for (auto [number, value] : llvm::enumerate(values))
      for (int bit = 1; bit < count; bit *= 2)
        value = combine(number, value, ExchangeOp::create(b, value, bit));
  };
  reduceLanes(lanes.count);
  for (auto [number, value] : llvm::enumerate(values))
    totals.set(b.add(group, number * groups), value);
  sync();
  for (auto [number, value] : llvm::enumerate(values))
    value = totals.get(b.add(b.rem(lanes.own, groups), number * groups));
  sync();
  reduceLanes(groups);
}

Value Threads::findMax(Value value) const {
  reduce(value,
         [&](size_t, Value own, Value other) { return b.max(own, other); });
  return value;
}

void Threads::forEach(Emitter::Operand end,
                      function_ref<void(Value)> body) const {
  b.loop(id, end, getCount(), {},
         [&](Value index, Emitter::State) { body(index); });
}

ValueRange
Threads::load(Value end, function_ref<Value(Value)> get, ValueRange state,
              function_ref<void(Value, Value, Emitter::State)> put) const {
  constexpr int kAtOnce = 4;
  auto loadSome = [&](Value first, Emitter::State own) {
    // Indices past the end repeat the last, so that no load is guarded.
    auto indices = llvm::map_to_vector(llvm::seq(kAtOnce), [&](int number) {
      return b.min(b.add(first, number * getCount()), b.sub(end, 1));
    });
    for (auto [number, value] :
         llvm::enumerate(llvm::map_to_vector(indices, get))) {
      Value index = b.add(first, number * getCount());
      auto putOne = [&] {
        SmallVector<Value> next(own);
        put(index, value, next);
        return next;
      };
      if (own.empty())
        b.when(b.less(index, end), putOne);
      else
        llvm::copy(b.choose(b.less(index, end), putOne, own), own.begin());
    }
  };
  return b.loop(id, end, getCount() * kAtOnce, state, loadSome);
}

void Threads::load(Value end, function_ref<Value(Value)> get,
                   function_ref<void(Value, Value)> put) const {
  load(end, get, {},
       [&](Value index, Value value, Emitter::State) { put(index, value); });
}

std::pair<Value, Value> Threads::getRange(Value end) const {
  // With an odd length, neighbouring threads are in different banks.
  Value length = b.bitOr(b.ceilDiv(end, getCount()), 1);
  Value first = b.min(b.mul(id, length), end);
  return {first, b.min(b.add(first, length), end)};
}

} // namespace mlac
