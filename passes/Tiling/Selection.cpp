#include "passes/Tiling/Selection.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace mlac {

/// With the histogram, the candidates and their keys take 56 KiB.
constexpr int64_t kCandidates = mla::kMaxTopK * 3 / 2;
constexpr int kPartBits = 11, kParts = 1 << kPartBits;
/// A thread's loads in flight while it counts, and while it lists.
constexpr int kCountedAtOnce = 8, kWordBits = 32;
/// The candidates are few, so short runs of them keep all threads busy.
constexpr int kCandidateRun = 4;
/// A sample has one in up to `kSparsest` runs of entries, which fill a sector
/// of memory, and at least `kLeastSample` entries.
constexpr int64_t kSparsest = 16, kSampledRun = 8, kLeastSample = 2000;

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
  explicit Selection(const Threads &threads)
      : threads(threads), b(threads.b), histogram(b, kParts),
        found(b, kFields) {}

  /// Until `room` holds the keys in and above the bin, or those in it are
  /// equal.
  Bin narrow(const Entries &entries, const Bin &bin, Value wanted, Value room);
  /// Narrows all keys by a sample of one in `sparsity`. Unless that is 1, the
  /// bin is only likely to hold from `wanted` to `room` keys.
  Bin estimate(const Entries &entries, Value sparsity, Value wanted,
               Value room);
  /// Gives `put` each entry above the bin, and the first in it that `room` has
  /// left over, each with its place among them. Returns their number. A thread
  /// takes `run` consecutive entries at a time.
  Value list(const Entries &entries, int run, const Bin &bin, Value room,
             function_ref<void(Value place, Value entry)> put);

private:
  /// Gives `kNoKey` past the end, with no branch between loads.
  Value getKey(const Entries &entries, Value entry) {
    return b.select(b.less(entry, entries.count),
                    entries.getKey(b.min(entry, b.sub(entries.count, 1))),
                    kNoKey);
  }
  void countParts(const Entries &entries, const Bin &bin, Value shift);
  Bin choosePart(const Bin &bin, Value shift, Value wanted);
  Marks compare(const Bin &bin, int count, function_ref<Value(int)> getKeyAt);
  Marks markWord(const Entries &entries, const Bin &bin, Value groupFirst);
  Value countBits(Value word) { return math::CtPopOp::create(b, word); }

  const Threads &threads;
  Emitter &b;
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

Bin Selection::choosePart(const Bin &bin, Value shift, Value wanted) {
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

Bin Selection::narrow(const Entries &entries, const Bin &bin, Value wanted,
                      Value room) {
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
        llvm::copy(choosePart(now, shift, wanted).list(), state.begin());
      }));
}

Bin Selection::estimate(const Entries &entries, Value sparsity, Value wanted,
                        Value room) {
  Value isExact = b.equal(sparsity, 1), stride = b.mul(sparsity, kSampledRun);
  auto getKey = [&](Value entry) {
    return entries.getKey(b.add(b.mul(b.div(entry, kSampledRun), stride),
                                b.rem(entry, kSampledRun)));
  };
  Value count = b.select(isExact, entries.count,
                         b.mul(b.div(entries.count, stride), kSampledRun));
  // The margins are over three standard deviations of the sample's count.
  Value least = b.ceilDiv(wanted, sparsity), most = b.div(room, sparsity);
  least = b.min(b.add(b.add(least, b.div(least, 4)), 16), count);
  most = b.sub(most, b.div(most, 6));
  Value top = b.i32(INT32_MAX), zero = b.i32(0);
  Bin bin =
      narrow({count, getKey}, {b.i32(kNoKey + 1), top, zero, count},
             b.select(isExact, wanted, least), b.select(isExact, room, most));
  return {bin.low, b.select(isExact, bin.high, top),
          b.select(isExact, bin.above, zero), bin.size};
}

Marks Selection::compare(const Bin &bin, int count,
                         function_ref<Value(int)> getKeyAt) {
  Marks marks{b.i32(0), b.i32(0)};
  for (int index : llvm::seq(count)) {
    Value key = getKeyAt(index), bit = b.i32(int32_t(1U << index));
    marks.reaching =
        b.bitOr(marks.reaching, b.select(b.atLeast(key, bin.low), bit, 0));
    marks.above = b.bitOr(marks.above, b.select(b.less(bin.high, key), bit, 0));
  }
  return marks;
}

/// Neighbouring lanes load neighbouring entries, and then trade their marks.
Marks Selection::markWord(const Entries &entries, const Bin &bin,
                          Value groupFirst) {
  const Lanes &lanes = threads.lanes;
  Value none = b.i32(0), first = b.add(groupFirst, lanes.own);
  auto getEntry = [&](int index) { return b.add(first, index * lanes.count); };
  // Usually no entry is past the end and no key above the bin, which halves the
  // work.
  Value left = b.sub(entries.count, groupFirst);
  Value isPlain = b.bitAnd(b.atLeast(left, kWordBits * lanes.count),
                           b.equal(bin.high, INT32_MAX));
  auto markPlainly = [&]() -> SmallVector<Value> {
    Marks marks = compare(bin, kWordBits, [&](int index) {
      return entries.getKey(getEntry(index));
    });
    return {marks.reaching, none};
  };
  auto markFully = [&]() -> SmallVector<Value> {
    Marks marks = compare(bin, kWordBits, [&](int index) {
      return getKey(entries, getEntry(index));
    });
    return {marks.reaching, marks.above};
  };
  ValueRange words = b.choose(isPlain, markPlainly, {none, none});
  words = b.choose(b.bitAnd(b.equal(isPlain, 0), b.less(none, left)), markFully,
                   words);
  // A warp may hold several groups, which must all take part in an exchange.
  return {lanes.transposeBits(words[0]), lanes.transposeBits(words[1])};
}

Value Selection::list(const Entries &entries, int run, const Bin &bin,
                      Value room, function_ref<void(Value, Value)> put) {
  // One scan counts both kinds of entry, in the halves of a word.
  constexpr int kHalf = kWordBits / 2;
  auto addHalves = [&](ValueRange counts, Value both) {
    return std::pair(b.add(counts[0], b.bitAnd(both, (1 << kHalf) - 1)),
                     b.add(counts[1], b.shift(both, -kHalf)));
  };
  Value quota = b.sub(room, bin.above), zero = b.i32(0);
  // `seen` counts the entries above the bin, and those in it.
  auto listSome = [&](Value first, Emitter::State seen) {
    Value own = b.add(first, b.mul(threads.id, run));
    Marks marks = run == kWordBits
                      ? markWord(entries, bin,
                                 b.add(first, b.mul(threads.group,
                                                    threads.lanes.count * run)))
                      : compare(bin, run, [&](int index) {
                          return getKey(entries, b.add(own, index));
                        });
    Value within = b.bitXor(marks.reaching, marks.above);
    Sums sums = threads.scan(
        b.bitOr(countBits(marks.above), b.shift(countBits(within), kHalf)));
    auto [aboveBefore, withinBefore] = addHalves(seen, sums.before);
    std::tie(seen[0], seen[1]) = addHalves(seen, sums.total);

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
  ValueRange seen = b.loop(zero, entries.count, threads.getCount() * run,
                           {zero, zero}, listSome);
  threads.sync();
  return b.add(seen[0], b.min(seen[1], quota));
}

Table emitSelection(const Threads &threads, const Entries &entries,
                    Value wanted) {
  Emitter &b = threads.b;
  Selection selection(threads);
  Table candidates(b, kCandidates), keys(b, kCandidates);
  Value room = b.i32(kCandidates);
  Value sparsity =
      b.select(b.less(room, entries.count),
               b.min(b.div(entries.count, kLeastSample), kSparsest), 1);
  auto listCandidates = [&](Emitter::State state) {
    Value tried = std::exchange(state.back(), b.i32(1));
    Bin bin = selection.estimate(entries, tried, wanted, room);
    Value count = selection.list(
        entries, kWordBits, bin, room,
        [&](Value place, Value entry) { candidates.set(place, entry); });
    bin.size = b.sub(count, bin.above);
    llvm::copy(bin.list(), state.begin());
    return b.bitAnd(b.less(b.i32(1), tried),
                    b.bitOr(b.less(count, wanted), b.equal(count, room)));
  };
  // The state is a bin, and the sparsity to try.
  Bin bin = Bin::of(b.repeat(SmallVector<Value>(5, sparsity), listCandidates));
  Value count = b.add(bin.above, bin.size);
  threads.forEach(count, [&](Value place) {
    keys.set(place, entries.getKey(candidates.get(place)));
  });
  threads.sync();

  auto getKey = [&](Value place) { return keys.get(place); };
  bin = selection.narrow({count, getKey}, bin, wanted, wanted);
  // The list takes the keys' place. It never gets ahead of those still unread.
  selection.list({count, getKey}, kCandidateRun, bin, wanted,
                 [&](Value place, Value entry) {
                   keys.set(place, candidates.get(entry));
                 });
  return keys;
}

} // namespace mlac
