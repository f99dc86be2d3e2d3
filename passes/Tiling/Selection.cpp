#include "passes/Tiling/Selection.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace mlac {

/// With the histogram, the candidates and their keys take 56 KiB.
constexpr int64_t kCandidates = mla::kMaxTopK * 3 / 2;
constexpr int kPartBits = 11, kParts = 1 << kPartBits;
/// A thread's loads in flight while it counts, and while it lists.
constexpr int kCountedAtOnce = 8, kWordBits = 32;

namespace {

struct Bin {
  /// Both are in it.
  Value low, high;
  /// The keys above it, and at least those in it.
  Value above, size;

  static Bin of(ValueRange state) {
    return {state[0], state[1], state[2], state[3]};
  }
  std::array<Value, 4> list() const { return {low, high, above, size}; }
};

/// Which of a thread's consecutive entries are in or above a bin, a bit for
/// each.
struct Marks {
  Value reaching, above;
};

class Selection {
public:
  Selection(const Threads &threads, Value wanted)
      : threads(threads), b(threads.b), wanted(wanted), histogram(b, kParts),
        found(b, kFields) {}

  /// Until `room` holds the keys in and above the bin, or those in it are
  /// equal.
  Bin narrow(const Entries &entries, const Bin &bin, Value room);
  /// Gives `put` each entry above the bin, and the first in it that `room` has
  /// left over, each with its place among them. Returns their number.
  Value list(const Entries &entries, const Bin &bin, Value room,
             function_ref<void(Value place, Value entry)> put);

private:
  /// Gives `kNoKey` past the end, with no branch between loads.
  Value getKey(const Entries &entries, Value entry) {
    return b.select(b.less(entry, entries.count),
                    entries.getKey(b.min(entry, b.sub(entries.count, 1))),
                    kNoKey);
  }
  void countParts(const Entries &entries, const Bin &bin, Value shift);
  Bin choosePart(const Bin &bin, Value shift);
  Marks mark(const Entries &entries, const Bin &bin, Value groupFirst);
  Value countBits(Value word) { return math::CtPopOp::create(b, word); }

  const Threads &threads;
  Emitter &b;
  Value wanted;
  Table histogram;
  /// What the thread that has the chosen part tells the others.
  enum Field { Part, Above, Size, kFields };
  Table found;
};

} // namespace

void Selection::countParts(const Entries &entries, const Bin &bin,
                           Value shift) {
  threads.forEach(kParts, [&](Value part) { histogram.set(part, b.i32(0)); });
  threads.sync();
  int64_t stride = threads.getCount();
  auto count = [&](Value first, Emitter::State) {
    SmallVector<Value> keys;
    for (int index : llvm::seq(kCountedAtOnce))
      keys.push_back(getKey(entries, b.add(first, index * stride)));
    for (Value key : keys)
      b.when(b.bitAnd(b.atLeast(key, bin.low), b.atLeast(bin.high, key)), [&] {
        histogram.tally(arith::ShRUIOp::create(b, b.sub(key, bin.low), shift));
      });
  };
  b.loop(threads.id, entries.count, stride * kCountedAtOnce, {}, count);
  threads.sync();
}

Bin Selection::choosePart(const Bin &bin, Value shift) {
  // Each thread has a run of parts, from the highest down.
  int64_t run = kParts / threads.getCount();
  auto addUp = [&](Value sum, function_ref<void(Value, Value, Value)> visit) {
    Value first = b.mul(threads.id, run);
    return b.loop(first, b.add(first, run), 1, sum,
                  [&](Value rank, Emitter::State above) {
                    Value part = b.sub(b.i32(kParts - 1), rank);
                    Value size = histogram.get(part);
                    visit(part, above[0], size);
                    above[0] = b.add(above[0], size);
                  })[0];
  };
  Value own = addUp(b.i32(0), [](Value, Value, Value) {});
  addUp(b.add(bin.above, threads.scan(own).before),
        [&](Value part, Value above, Value size) {
          b.when(b.inRange(b.sub(b.sub(wanted, 1), above), size), [&] {
            found.set(b.i32(Part), part);
            found.set(b.i32(Above), above);
            found.set(b.i32(Size), size);
          });
        });
  threads.sync();

  Value low =
      b.add(bin.low, arith::ShLIOp::create(b, found.get(b.i32(Part)), shift));
  Value span = b.sub(arith::ShLIOp::create(b, b.i32(1), shift), 1);
  return {low,
          b.add(low, arith::MinUIOp::create(b, span, b.sub(bin.high, low))),
          found.get(b.i32(Above)), found.get(b.i32(Size))};
}

Bin Selection::narrow(const Entries &entries, const Bin &bin, Value room) {
  return Bin::of(b.loopWhile(
      bin.list(),
      [&](Emitter::State state) {
        Bin now = Bin::of(state);
        return b.bitAnd(b.less(room, b.add(now.above, now.size)),
                        b.less(now.low, now.high));
      },
      [&](Emitter::State state) {
        Bin now = Bin::of(state);
        Value unused =
            math::CountLeadingZerosOp::create(b, b.sub(now.high, now.low));
        Value shift = b.max(b.sub(b.i32(kWordBits - kPartBits), unused), 0);
        countParts(entries, now, shift);
        llvm::copy(choosePart(now, shift).list(), state.begin());
      }));
}

/// Neighbouring lanes load neighbouring entries, and then trade their marks.
Marks Selection::mark(const Entries &entries, const Bin &bin,
                      Value groupFirst) {
  const Lanes &lanes = threads.lanes;
  Value none = b.i32(0);
  auto compare = [&]() -> SmallVector<Value> {
    Value first = b.add(groupFirst, lanes.own), reaching = none, above = none;
    for (int index : llvm::seq(kWordBits)) {
      Value key = getKey(entries, b.add(first, index * lanes.count));
      Value bit = b.i32(int32_t(1U << index));
      reaching = b.bitOr(reaching, b.select(b.atLeast(key, bin.low), bit, 0));
      above = b.bitOr(above, b.select(b.less(bin.high, key), bit, 0));
    }
    return {reaching, above};
  };
  ValueRange words =
      b.choose(b.less(groupFirst, entries.count), compare, {none, none});
  return {lanes.transposeBits(words[0]), lanes.transposeBits(words[1])};
}

Value Selection::list(const Entries &entries, const Bin &bin, Value room,
                      function_ref<void(Value, Value)> put) {
  // One scan counts both kinds of entry, in the halves of a word.
  constexpr int kHalf = kWordBits / 2;
  auto addHalves = [&](ValueRange counts, Value both) {
    return std::pair(b.add(counts[0], b.bitAnd(both, (1 << kHalf) - 1)),
                     b.add(counts[1], b.shift(both, -kHalf)));
  };
  Value quota = b.sub(room, bin.above), zero = b.i32(0);
  // `seen` counts the entries above the bin, and those in it.
  auto listSome = [&](Value first, Emitter::State seen) {
    Marks marks = mark(
        entries, bin,
        b.add(first, b.mul(threads.group, threads.lanes.count * kWordBits)));
    Value within = b.bitXor(marks.reaching, marks.above);
    Sums sums = threads.scan(
        b.bitOr(countBits(marks.above), b.shift(countBits(within), kHalf)));
    auto [aboveBefore, withinBefore] = addHalves(seen, sums.before);
    std::tie(seen[0], seen[1]) = addHalves(seen, sums.total);

    Value own = b.add(first, b.mul(threads.id, kWordBits));
    enum { Bits, Place, Left };
    b.loopWhile(
        {marks.reaching, b.add(aboveBefore, b.min(withinBefore, quota)),
         b.sub(quota, withinBefore)},
        [&](Emitter::State state) {
          state[Bits] = b.select(b.less(zero, state[Left]), state[Bits],
                                 b.bitAnd(state[Bits], marks.above));
          return b.less(zero, countBits(state[Bits]));
        },
        [&](Emitter::State state) {
          Value bit = b.bitAnd(state[Bits], b.sub(zero, state[Bits]));
          put(state[Place], b.add(own, countBits(b.sub(bit, 1))));
          state[Bits] = b.bitXor(state[Bits], bit);
          state[Place] = b.add(state[Place], 1);
          state[Left] = b.sub(state[Left], countBits(b.bitAnd(bit, within)));
        });
  };
  ValueRange seen = b.loop(zero, entries.count, threads.getCount() * kWordBits,
                           {zero, zero}, listSome);
  threads.sync();
  return b.add(seen[0], b.min(seen[1], quota));
}

Table emitSelection(const Threads &threads, const Entries &entries,
                    Value wanted) {
  Emitter &b = threads.b;
  Selection selection(threads, wanted);
  Table candidates(b, kCandidates), keys(b, kCandidates);
  Value room = b.i32(kCandidates);
  Bin bin = selection.narrow(
      entries, {b.i32(kNoKey + 1), b.i32(INT32_MAX), b.i32(0), entries.count},
      room);
  Value count =
      selection.list(entries, bin, room, [&](Value place, Value entry) {
        candidates.set(place, entry);
      });
  threads.forEach(count, [&](Value place) {
    keys.set(place, entries.getKey(candidates.get(place)));
  });
  threads.sync();

  auto getKey = [&](Value place) { return keys.get(place); };
  bin.size = b.sub(count, bin.above);
  bin = selection.narrow({count, getKey}, bin, wanted);
  // The list takes the keys' place. It never gets ahead of those still unread.
  selection.list({count, getKey}, bin, wanted, [&](Value place, Value entry) {
    keys.set(place, candidates.get(entry));
  });
  return keys;
}

} // namespace mlac
