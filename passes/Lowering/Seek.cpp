// Lowers `mla_tile.seek`, which finds where a prefix sum passes a target, to a
// warp's search in two levels. Each lane sums a range of the indices, which
// gives the total. Then all lanes search the one range that has the target.

#include "passes/Lowering/Scalars.h"
#include "passes/Support/Lanes.h"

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
  constexpr int kMeasuredAtOnce = 2;
  Value zero = b.i32(0), stride = b.ceilDiv(op.getCount(), warp.count);
  SmallVector<Value> zeros(op.getSearchResult(0).sums.size(), zero);
  auto addSome = [&](Value first, Emitter::State sums) {
    for (int number : llvm::seq(kMeasuredAtOnce)) {
      Value step = b.add(first, number);
      Value index =
          b.select(b.less(step, stride), b.add(b.mul(warp.own, stride), step),
                   op.getCount());
      for (auto [sum, value] : llvm::zip(sums, measure(index)))
        sum = b.add(sum, value);
    }
  };
  ValueRange ofStretch = b.loop(zero, stride, kMeasuredAtOnce, zeros, addSome);
  Sums all = warp.scan(ofStretch.front());
  SmallVector<Value> results{sumLanes(ofStretch.front())};

  // Each step is mostly latency, so all targets take theirs together.
  SmallVector<Value> targets =
      inlineRegion(b, op.getTargets(), results.front());
  size_t fields = FirstSum + zeros.size();
  SmallVector<Value> coarse(fields * targets.size(), zero);
  for (auto [number, target] : llvm::enumerate(targets))
    advance(Emitter::State(coarse).slice(number * fields, fields), target,
            ofStretch, all.before, stride);
  auto refine = [&](Emitter::State states) {
    Value goesOn = b.constant(b.getI1Type(), 0);
    auto measured =
        llvm::map_to_vector(llvm::seq(targets.size()), [&](size_t number) {
          return measure(b.add(states[number * fields + Index], warp.own));
        });
    for (auto [number, target, values] : llvm::enumerate(targets, measured))
      goesOn =
          b.bitOr(advance(states.slice(number * fields, fields), target, values,
                          warp.scan(values.front()).before, b.i32(1)),
                  goesOn);
    return goesOn;
  };
  auto refineAll = [&]() -> SmallVector<Value> {
    return b.repeat(coarse, refine);
  };
  llvm::append_range(results,
                     b.choose(b.less(b.i32(1), stride), refineAll, coarse));
  return results;
}

void lowerSeek(SeekOp op, const GpuTarget *gpu) {
  op->replaceAllUsesWith(Search(op, gpu).emit());
  op.erase();
}

} // namespace mlac
