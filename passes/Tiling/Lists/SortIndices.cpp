// `mla.sort_indices`. A block copies one row. Most rows come from a top-k, and
// are in order already; any other is then sorted where it lies.

#include "passes/Tiling/Lists/SortIndices.h"

#include "passes/Support/Tiles.h"
#include "passes/Tiling/Threads.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {
namespace {

/// In a kernel. Its numbers are i32.
class SortedRow {
public:
  SortedRow(const Threads &threads, const Scope &scope, mla::SortIndicesOp op,
            Value number)
      : b(threads.b), threads(threads), indices(scope[op.getIndices()]),
        lengths(scope[op.getLengths()]), sorted(scope[op]),
        row(locateRow(b, sorted, number)),
        slots(b.toI32(b.createOrFold<memref::DimOp>(sorted, row.size()))) {}

  /// Returns whether the copy is out of order.
  Value copy() const;
  void sort() const;
  void dropRepeats() const;

private:
  SmallVector<Value> locate(Value slot) const {
    SmallVector<Value> at = row;
    at.push_back(b.toIndex(slot));
    return at;
  }
  Value get(Value slot) const {
    return memref::LoadOp::create(b, sorted, locate(slot));
  }
  void set(Value slot, Value index) const {
    emitStore(b, index, sorted, locate(slot));
  }
  /// Orders each two slots whose numbers differ in the bits of `mask`.
  void exchange(Value mask) const;

  Emitter &b;
  const Threads &threads;
  Value indices, lengths, sorted;
  SmallVector<Value> row;
  Value slots;
};

} // namespace

Value SortedRow::copy() const {
  Value length = slots;
  if (lengths)
    length = loadInteger(b, lengths,
                         ArrayRef(row).take_front(
                             cast<ShapedType>(lengths.getType()).getRank()));
  auto read = [&](Value slot) {
    return b.select(b.less(slot, length),
                    b.max(loadInteger(b, indices, locate(slot)), -1), -1);
  };
  auto copyOne = [&](Value slot, Emitter::State disorder) {
    Value index = read(slot), before = read(b.sub(slot, 1));
    set(slot, index);
    Value follows = b.bitOr(b.bitOr(b.equal(slot, 0), b.less(index, 0)),
                            b.inRange(before, b.max(index, 0)));
    disorder[0] = b.select(follows, disorder[0], 1);
  };
  return b.equal(threads.findMax(b.loop(threads.id, slots, threads.getCount(),
                                        b.i32(0), copyOne)[0]),
                 1);
}

void SortedRow::exchange(Value mask) const {
  threads.forEach(slots, [&](Value low) {
    Value high = b.bitXor(low, mask);
    b.when(b.bitAnd(b.less(low, high), b.less(high, slots)), [&] {
      Value first = get(low), second = get(high);
      // Without its sign, -1 is last.
      set(low, arith::MinUIOp::create(b, first, second));
      set(high, arith::MaxUIOp::create(b, first, second));
    });
  });
  threads.syncGlobal();
}

/// A bitonic sort, in the form whose comparisons all ascend. That serves any
/// length, since slots past the end would never move.
void SortedRow::sort() const {
  auto mergeRuns = [&](Emitter::State run) {
    exchange(b.sub(b.shift(run[0], 1), 1));
    b.loopWhile(
        b.shift(run[0], -1),
        [&](Emitter::State distance) { return b.atLeast(distance[0], 1); },
        [&](Emitter::State distance) {
          exchange(distance[0]);
          distance[0] = b.shift(distance[0], -1);
        });
    run[0] = b.shift(run[0], 1);
  };
  b.loopWhile(
      b.i32(1), [&](Emitter::State run) { return b.less(run[0], slots); },
      mergeRuns);
}

/// An index moves only down. So the last one of a round is still there for the
/// next round to compare with.
void SortedRow::dropRepeats() const {
  auto keepSome = [&](Value first, Emitter::State kept) {
    Value slot = b.add(first, threads.id), last = b.sub(slots, 1);
    Value index = get(b.min(slot, last));
    Value isRepeat =
        b.bitAnd(b.atLeast(slot, 1),
                 b.equal(index, get(b.min(b.max(b.sub(slot, 1), 0), last))));
    Value isKept = b.bitAnd(b.less(slot, slots), b.equal(isRepeat, 0));
    threads.syncGlobal();
    Sums places = threads.scan(b.zeroExtend(isKept, b.getI32Type()));
    b.when(isKept, [&] { set(b.add(kept[0], places.before), index); });
    threads.syncGlobal();
    kept[0] = b.add(kept[0], places.total);
  };
  Value kept =
      b.loop(b.i32(0), slots, threads.getCount(), b.i32(0), keepSome)[0];
  threads.forEach(b.sub(slots, kept),
                  [&](Value spare) { set(b.add(kept, spare), b.i32(-1)); });
}

void planSortIndices(Plan &plan, mla::SortIndicesOp op) {
  constexpr int64_t kGroups = 16;
  Emitter &host = plan.getEmitter();
  plan.requireMatches(op.getAxisMatches());
  plan.requireCountable("slots", mla::Axis::fromEnd(op.getIndices(), "", 1));
  Value rows = host.index(1);
  for (int64_t axis : llvm::seq(op.getType().getRank() - 1))
    rows = host.mul(plan.getSize({op.getIndices(), "", axis}), rows);
  plan.requireAtMost(op.getIndices(), rows, "rows");
  if (op->use_empty())
    return;
  plan.addOutput(op, {op.getIndices(), "indices", 0});
  plan.launch("sort", nullptr, rows, [&](Kernel &kernel) {
    Emitter &b = kernel.b;
    Value number = BlockIdOp::create(b);
    Threads threads(b, plan.getTarget(), kGroups);
    SortedRow row(threads, kernel.scope, op, number);
    b.when(row.copy(), [&] {
      threads.syncGlobal();
      row.sort();
      row.dropRepeats();
    });
  });
}

} // namespace mlac
