// A search in two levels. Each lane sums a stretch of the indices, which gives
// the total. Then all lanes share out the stretch that has a target.

#include "passes/Lanes.h"
#include "passes/Lowering/Scalars.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

static SmallVector<Value> inlineRegion(Emitter &b, Region &region,
                                       Value argument) {
  IRMapping mapping;
  mapping.map(region.getArgument(0), argument);
  for (Operation &inner : region.front().without_terminator())
    b.clone(inner, mapping);
  return llvm::map_to_vector(
      region.front().getTerminator()->getOperands(),
      [&](Value value) { return mapping.lookupOrDefault(value); });
}

namespace {

class Search {
public:
  Search(SeekOp op, const GpuTarget *gpu)
      : op(op), gpu(gpu), b(op.getLoc(), op),
        warp{b, gpu ? gpu->getLimits().warpSize : 1,
             gpu ? gpu->getLaneId(b) : b.i32(0)} {}

  SmallVector<Value> emit();

private:
  /// A state is the op's results for one target.
  enum Field { Index, Own, FirstSum };

  SmallVector<Value> measure(Value index);
  Value toUniform(Value value) {
    return gpu ? gpu->makeUniform(b, value) : value;
  }
  Value sumLanes(Value value) {
    Value sum = gpu ? gpu->sumLanes(b, value) : Value();
    return sum ? sum : toUniform(warp.scan(value).total);
  }
  Value advance(Emitter::State state, Value target, ValueRange values,
                Value before, Value stride);

  SeekOp op;
  const GpuTarget *gpu;
  Emitter b;
  Lanes warp;
};

} // namespace

/// Zeros past the end.
SmallVector<Value> Search::measure(Value index) {
  return llvm::map_to_vector(
      inlineRegion(b, op.getMeasure(), index), [&](Value value) {
        return b.select(b.less(index, op.getCount()), value, 0);
      });
}

/// Moves `state` past the lanes that end by `target`. Each has the `values` of
/// `stride` indices, with `before` ahead of its first. Returns whether there is
/// further to go.
Value Search::advance(Emitter::State state, Value target, ValueRange values,
                      Value before, Value stride) {
  auto sumWhere = [&](Value condition, Value value) {
    return sumLanes(b.select(condition, value, 0));
  };
  Value rest = b.sub(b.sub(target, state[FirstSum]), before);
  Value isPassed = b.atLeast(rest, values.front());
  Value passed = sumWhere(isPassed, b.i32(1));
  state[Index] =
      b.min(b.add(state[Index], b.mul(passed, stride)), op.getCount());
  state[Own] = sumWhere(b.inRange(rest, values.front()), values.front());
  for (auto [sum, value] : llvm::zip(state.drop_front(FirstSum), values))
    sum = b.add(sum, sumWhere(isPassed, value));
  return b.bitAnd(b.equal(passed, warp.count),
                  b.less(state[Index], op.getCount()));
}

SmallVector<Value> Search::emit() {
  Value zero = b.i32(0), stride = b.ceilDiv(op.getCount(), warp.count);
  SmallVector<Value> zeros(op.getSought(0).sums.size(), zero);
  ValueRange ofStretch =
      b.loop(zero, stride, 1, zeros, [&](Value step, Emitter::State sums) {
        Value index = b.add(b.mul(warp.own, stride), step);
        for (auto [sum, value] : llvm::zip(sums, measure(index)))
          sum = b.add(sum, value);
      });
  Sums all = warp.scan(ofStretch.front());

  SmallVector<Value> results{sumLanes(ofStretch.front())};
  for (Value target : inlineRegion(b, op.getTargets(), results.front())) {
    SmallVector<Value> coarse(FirstSum + zeros.size(), zero);
    advance(coarse, target, ofStretch, all.before, stride);
    auto refine = [&]() -> SmallVector<Value> {
      return b.repeat(coarse, [&](Emitter::State state) {
        SmallVector<Value> values = measure(b.add(state[Index], warp.own));
        return advance(state, target, values, warp.scan(values.front()).before,
                       b.i32(1));
      });
    };
    llvm::append_range(results,
                       b.choose(b.less(b.i32(1), stride), refine, coarse));
  }
  return results;
}

void lowerSeek(SeekOp op, const GpuTarget *gpu) {
  op->replaceAllUsesWith(Search(op, gpu).emit());
  op.erase();
}

} // namespace mlac
