#include "passes/Tiling/TopK/Histograms.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

/// With the histogram, the candidates and their keys take 56 KiB.
constexpr int64_t kCandidates = mla::kMaxTopK * 3 / 2;
/// A cluster has fewer: one for each thread to send.
constexpr int64_t kParts = 1 << 11;
/// A thread's loads in flight while it counts, and while it lists.
constexpr int kCountedAtOnce = 4, kMarkedAtOnce = 8;
constexpr int64_t kRunsAhead = 2;
/// The last wanted key is likely within two octaves of the sample's bound.
constexpr int kLikelyBits = 24;
/// The candidates are few, so short runs of them keep all threads busy. An odd
/// length spreads a warp's reads over the banks.
constexpr int kCandidateRun = 5;
/// A sample has one in up to `2^kMostHalvings` runs of entries, which fill a
/// sector of memory, and at least `kLeastSample` entries.
constexpr int64_t kMostHalvings = 4, kSampledRun = 8, kLeastSample = 2000;

namespace {

struct Bin {
  /// Both are in it.
  Value low, high;
  /// The keys above it, and at least those in it.
  Value above, size;
  /// The same in the cluster's earlier blocks.
  Value earlierAbove, earlierSize;
  /// The cluster's exchanges so far.
  Value round;

  static Bin of(ValueRange state) {
    return {state[0], state[1], state[2], state[3],
            state[4], state[5], state[6]};
  }
  SmallVector<Value> list() const {
    return {low, high, above, size, earlierAbove, earlierSize, round};
  }
};

class Selection {
public:
  Selection(const Threads &threads, int64_t blocks)
      : threads(threads), b(threads.b), blocks(blocks),
        parts(blocks > 1 ? threads.getCount() : kParts), histogram(b, parts),
        found(b, kFields), mailbox(addMailbox(parts)) {}

  /// Over the same thread of each block, after a barrier. Advances `round`.
  Sums sumBlocks(Value value, Value &round, Value table);
  /// A table for that, if the first `width` threads' values count.
  Value addMailbox(int64_t width);
  /// A cluster's blocks have too few warps to hide a load's latency, so each
  /// thread loads its words for `list` early: these, from entry 0 on.
  SmallVector<Value> loadAhead(const Entries &entries);
  /// Until `room` holds the keys in and above the bin, or those in it are
  /// equal. The first histogram's parts are at most `2^widest` wide, but for
  /// the last.
  Bin narrow(const Entries &entries, const Bin &bin, Value wanted, Value room,
             Value widest);
  /// Narrows all `total` keys by a sample of one in `2^halvings`. Unless that
  /// is all, the bin is only likely to hold from `wanted` to `room` keys.
  Bin estimate(const Entries &entries, Value total, Value halvings,
               Value wanted, Value room, Value round);
  /// Gives `put` each entry above the bin, and the first `quota` in it, each
  /// with its place among them. Returns their number. A thread takes `run`
  /// consecutive entries at a time.
  Value list(const Entries &entries, int run, const Bin &bin, Value quota,
             function_ref<void(Value place, Value entry)> put,
             ValueRange ahead = {});

private:
  /// Gives `kNoKey` past the end, with no branch between loads.
  Value getKey(const Entries &entries, Value entry) {
    return b.select(b.less(entry, entries.count),
                    entries.getKey(b.min(entry, b.sub(entries.count, 1))),
                    kNoKey);
  }
  void countParts(const Entries &entries, const Bin &bin, Value shift);
  Bin choosePart(Bin bin, Value shift, Value wanted);
  Value packBits(int count, function_ref<Value(int)> holds);
  Marks markRun(const Entries &entries, const Bin &bin, Value first, int count,
                int64_t stride);
  Marks markWord(const Entries &entries, const Bin &bin, Value groupFirst,
                 ValueRange loaded);
  Value getGroupFirst(Value first) {
    return b.add(first, b.mul(threads.group, threads.lanes.count * kWordBits));
  }
  Value isFull(const Entries &entries, Value groupFirst) {
    return b.atLeast(b.sub(entries.count, groupFirst),
                     kWordBits * threads.lanes.count);
  }
  ValueRange loadIfFull(const Entries &entries, Value first);

  const Threads &threads;
  Emitter &b;
  int64_t blocks, parts;
  Table histogram;
  /// What the thread that has the chosen part tells the others.
  enum Field { Part, Above, Size, EarlierAbove, EarlierSize, kFields };
  Table found;
  Value mailbox;
};

} // namespace

void Selection::countParts(const Entries &entries, const Bin &bin,
                           Value shift) {
  threads.forEach(parts, [&](Value part) { histogram.set(part, b.i32(0)); });
  threads.sync();
  int64_t stride = threads.getCount();
  auto count = [&](Value first, Emitter::State) {
    SmallVector<Value> keys;
    for (int index : llvm::seq(kCountedAtOnce))
      keys.push_back(getKey(entries, b.add(first, index * stride)));
    for (Value key : keys)
      b.when(b.bitAnd(b.atLeast(key, bin.low), b.atLeast(bin.high, key)), [&] {
        Value part = arith::ShRUIOp::create(b, b.sub(key, bin.low), shift);
        histogram.tally(blocks > 1 ? b.min(part, parts - 1) : part);
      });
  };
  b.loop(threads.id, entries.count, stride * kCountedAtOnce, {}, count);
  threads.sync();
}

Value Selection::addMailbox(int64_t width) {
  return blocks > 1
             ? TableOp::create(b, AllGatherOp::countEntries(blocks, width),
                               /*offset=*/nullptr)
             : Value();
}

Sums Selection::sumBlocks(Value value, Value &round, Value table) {
  Sums sums{b.i32(0), value};
  if (blocks == 1)
    return sums;
  auto all = AllGatherOp::create(b, SmallVector(blocks, value.getType()), value,
                                 round, table);
  round = b.add(round, 1);
  Value rank = BlockRankOp::create(b);
  sums.total = b.i32(0);
  for (auto [number, own] : llvm::enumerate(all.getValues())) {
    sums.before = b.select(b.equal(rank, number), sums.total, sums.before);
    sums.total = b.add(sums.total, own);
  }
  return sums;
}

Bin Selection::choosePart(Bin bin, Value shift, Value wanted) {
  // Each thread has a run of parts, from the highest down.
  int64_t run = parts / threads.getCount();
  Value last = b.sub(b.i32(parts - 1), b.mul(threads.id, run)), own = b.i32(0);
  int64_t atOnce = std::min<int64_t>(run, kCountedAtOnce);
  own = b.loop(own, run, atOnce, own, [&](Value rank, Emitter::State sum) {
    for (int64_t index : llvm::seq(atOnce))
      sum[0] = b.add(sum[0], histogram.get(b.sub(last, b.add(rank, index))));
  })[0];
  Sums size = sumBlocks(own, bin.round, mailbox);
  SmallVector<Value> counts{size.total};
  if (blocks > 1)
    counts.push_back(size.before);
  SmallVector<Sums> higher = threads.scanAll(counts);
  Value before = b.add(bin.above, higher.front().before);
  b.when(b.inRange(b.sub(b.sub(wanted, 1), before), size.total), [&] {
    auto tryNext = [&](Emitter::State state) {
      state[Part] = b.sub(state[Part], 1);
      state[Above] = b.add(state[Above], state[Size]);
      state[Size] = histogram.get(state[Part]);
      return b.less(b.add(state[Above], state[Size]), wanted);
    };
    SmallVector<Value> fields =
        blocks > 1 ? SmallVector{last, before, size.total,
                                 b.add(bin.earlierAbove, higher.back().before),
                                 size.before}
                   : SmallVector<Value>(
                         b.repeat({b.add(last, 1), before, b.i32(0)}, tryNext));
    for (auto [field, value] : llvm::enumerate(fields))
      found.set(b.i32(field), value);
  });
  threads.sync();

  auto get = [&](Field field) { return found.get(b.i32(field)); };
  bin.low = b.add(bin.low, arith::ShLIOp::create(b, get(Part), shift));
  Value span = b.sub(arith::ShLIOp::create(b, b.i32(1), shift), 1);
  span = b.select(b.equal(get(Part), parts - 1), b.i32(-1), span);
  bin.high =
      b.add(bin.low, arith::MinUIOp::create(b, span, b.sub(bin.high, bin.low)));
  bin.above = get(Above);
  bin.size = get(Size);
  if (blocks > 1) {
    bin.earlierAbove = get(EarlierAbove);
    bin.earlierSize = get(EarlierSize);
  }
  return bin;
}

Bin Selection::narrow(const Entries &entries, const Bin &bin, Value wanted,
                      Value room, Value widest) {
  SmallVector<Value> start = bin.list();
  start.push_back(widest);
  return Bin::of(b.loopWhile(
      start,
      [&](Emitter::State state) {
        Bin now = Bin::of(state);
        return b.bitAnd(b.less(room, b.add(now.above, now.size)),
                        b.less(now.low, now.high));
      },
      [&](Emitter::State state) {
        Bin now = Bin::of(state);
        Value unused =
            math::CountLeadingZerosOp::create(b, b.sub(now.high, now.low));
        Value shift =
            b.max(b.sub(b.i32(kWordBits - llvm::Log2_64(parts)), unused), 0);
        shift = b.min(shift, std::exchange(state.back(), b.i32(kWordBits)));
        countParts(entries, now, shift);
        llvm::copy(choosePart(now, shift, wanted).list(), state.begin());
      }));
}

Bin Selection::estimate(const Entries &entries, Value total, Value halvings,
                        Value wanted, Value room, Value round) {
  auto thin = [&](Value number) {
    return arith::ShRUIOp::create(b, number, halvings);
  };
  auto getKey = [&](Value entry) {
    Value inRun = b.rem(entry, kSampledRun);
    return entries.getKey(
        b.add(arith::ShLIOp::create(b, b.sub(entry, inRun), halvings), inRun));
  };
  Value isExact = b.equal(halvings, 0);
  auto countSampled = [&](Value count) {
    return b.select(isExact, count, b.bitAnd(thin(count), -kSampledRun));
  };
  Value count = countSampled(total);
  // The margins are over three standard deviations of the sample's count.
  Value least = thin(wanted), most = thin(room);
  least = b.min(b.add(b.add(least, b.div(least, 4)), 16), count);
  most = b.sub(most, b.div(most, 6));
  Value top = b.i32(INT32_MAX), zero = b.i32(0);
  Bin bin = narrow({countSampled(entries.count), getKey},
                   {b.i32(kLeastKey), top, zero, count, zero, zero, round},
                   b.select(isExact, wanted, least),
                   b.select(isExact, room, most), b.i32(kWordBits));
  bin.high = b.select(isExact, bin.high, top);
  bin.above = b.select(isExact, bin.above, zero);
  bin.earlierAbove = b.select(isExact, bin.earlierAbove, zero);
  return bin;
}

Value Selection::packBits(int count, function_ref<Value(int)> holds) {
  Value word = b.i32(0);
  for (int index : llvm::seq(count))
    word =
        b.bitOr(word, b.select(holds(index), b.i32(int32_t(1U << index)), 0));
  return word;
}

Marks Selection::markRun(const Entries &entries, const Bin &bin, Value first,
                         int count, int64_t stride) {
  auto keys = llvm::map_to_vector(llvm::seq(count), [&](int index) {
    return getKey(entries, b.add(first, index * stride));
  });
  return {packBits(count,
                   [&](int index) { return b.atLeast(keys[index], bin.low); }),
          packBits(count,
                   [&](int index) { return b.less(bin.high, keys[index]); })};
}

/// Neighbouring lanes load neighbouring entries, and then trade their marks.
Marks Selection::markWord(const Entries &entries, const Bin &bin,
                          Value groupFirst, ValueRange loaded) {
  const Lanes &lanes = threads.lanes;
  Value none = b.i32(0), first = b.add(groupFirst, lanes.own);
  // Usually no entry is past the end and no key above the bin, which spares
  // most of the work.
  Value left = b.sub(entries.count, groupFirst);
  Value hasAbove = b.less(bin.high, INT32_MAX);
  Value isPlain = b.bitAnd(b.bitAnd(isFull(entries, groupFirst),
                                    b.atLeast(bin.low, kLeastOrdinaryKey)),
                           b.equal(hasAbove, 0));
  auto reaches = [&](int index) {
    Value entry = b.add(first, index * lanes.count);
    Value word = loaded.empty() ? entries.load(entry) : loaded[index];
    return entries.reaches ? entries.reaches(word, entry, bin.low)
                           : b.atLeast(word, bin.low);
  };
  auto markPlainly = [&]() -> SmallVector<Value> {
    return {packBits(kWordBits, reaches), none};
  };
  auto markFully = [&]() -> SmallVector<Value> {
    auto markSome = [&](Value bit, Emitter::State words) {
      Marks marks = markRun(entries, bin, b.add(first, b.mul(bit, lanes.count)),
                            kMarkedAtOnce, lanes.count);
      for (auto [word, own] :
           llvm::zip(words, std::array{marks.reaching, marks.above}))
        word = b.bitOr(word, arith::ShLIOp::create(b, own, bit));
    };
    return b.loop(none, kWordBits, kMarkedAtOnce, {none, none}, markSome);
  };
  ValueRange words = b.choose(isPlain, markPlainly, {none, none});
  words = b.choose(b.bitAnd(b.equal(isPlain, 0), b.less(none, left)), markFully,
                   words);
  // A warp may hold several groups, which must all take part in an exchange.
  auto tradeAbove = [&] { return SmallVector{lanes.transposeBits(words[1])}; };
  return {lanes.transposeBits(words[0]),
          b.choose(hasAbove, tradeAbove, none).front()};
}

ValueRange Selection::loadIfFull(const Entries &entries, Value first) {
  Value groupFirst = getGroupFirst(first);
  auto load = [&] {
    SmallVector<Value> words;
    for (int index : llvm::seq(kWordBits))
      words.push_back(entries.load(b.add(b.add(groupFirst, threads.lanes.own),
                                         index * threads.lanes.count)));
    return words;
  };
  return b.choose(isFull(entries, groupFirst), load,
                  SmallVector<Value>(kWordBits, b.i32(0)));
}

SmallVector<Value> Selection::loadAhead(const Entries &entries) {
  SmallVector<Value> words;
  for (int64_t run : llvm::seq(blocks > 1 ? kRunsAhead : 0))
    llvm::append_range(
        words,
        loadIfFull(entries, b.i32(run * threads.getCount() * kWordBits)));
  return words;
}

Value Selection::list(const Entries &entries, int run, const Bin &bin,
                      Value quota, function_ref<void(Value, Value)> put,
                      ValueRange ahead) {
  int64_t stride = threads.getCount() * run;
  int64_t runs = std::max<int64_t>(ahead.size() / kWordBits, 1);
  auto listSome = [&](Value start, Emitter::State state) {
    for (int64_t number : llvm::seq(runs)) {
      Value first = b.add(start, number * stride);
      Value own = b.add(first, b.mul(threads.id, run));
      Emitter::State loaded;
      if (!ahead.empty())
        loaded = state.slice(2 + number * kWordBits, kWordBits);
      Marks marks = run == kWordBits
                        ? markWord(entries, bin, getGroupFirst(first),
                                   SmallVector<Value>(loaded))
                        : markRun(entries, bin, own, run, 1);
      if (!ahead.empty())
        llvm::copy(loadIfFull(entries, b.add(first, runs * stride)),
                   loaded.begin());
      listMarked(threads, marks, own, quota, state.take_front(2), put);
    }
  };
  Value zero = b.i32(0);
  SmallVector<Value> start{zero, zero};
  llvm::append_range(start, ahead);
  ValueRange seen = b.loop(zero, entries.count, runs * stride, start, listSome);
  threads.sync();
  return b.add(seen[0], b.min(seen[1], quota));
}

std::pair<Value, Value> divideEntries(Emitter &b, Value total, int64_t blocks) {
  // All but the last range then give the sample whole runs.
  constexpr int64_t kGranule = kSampledRun << kMostHalvings;
  Value size = b.mul(b.ceilDiv(total, blocks * kGranule), kGranule);
  Value first = b.min(b.mul(BlockRankOp::create(b), size), total);
  return {first, b.min(size, b.sub(total, first))};
}

Chosen selectByHistograms(const Threads &threads, const Entries &entries,
                          Value wanted, Value floor, int64_t blocks,
                          Value total) {
  Emitter &b = threads.b;
  total = total ? total : entries.count;
  Selection selection(threads, blocks);
  Table candidates(b, kCandidates), keys(b, kCandidates);
  Value counts = selection.addMailbox(/*width=*/1);
  Value room = b.i32(kCandidates), zero = b.i32(0);
  Value unused =
      math::CountLeadingZerosOp::create(b, b.div(total, kLeastSample));
  Value halvings =
      b.select(b.less(room, total),
               b.min(b.sub(b.i32(kWordBits - 1), unused), kMostHalvings), 0);
  // The state is a bin, this block's candidates, and the halvings to try.
  auto listCandidates = [&](Emitter::State state) {
    Value tried = state.back();
    SmallVector<Value> ahead = selection.loadAhead(entries);
    Bin bin = selection.estimate(entries, total, tried, wanted, room,
                                 Bin::of(state).round);
    Value hasAll = b.atLeast(floor, bin.low);
    bin.low = b.max(bin.low, floor);
    Value own = selection.list(
        entries, kWordBits, bin, b.sub(room, bin.above),
        [&](Value place, Value entry) { candidates.set(place, entry); }, ahead);
    Value round = b.zeroExtend(b.less(tried, halvings), b.getI32Type());
    Sums listed = selection.sumBlocks(own, round, counts);
    bin.size = b.sub(listed.total, bin.above);
    bin.earlierSize = b.sub(listed.before, bin.earlierAbove);
    llvm::copy(llvm::concat<Value>(bin.list(), SmallVector{own, zero}),
               state.begin());
    Value areFew = b.bitAnd(b.less(listed.total, wanted), b.equal(hasAll, 0));
    return b.bitAnd(b.less(zero, tried),
                    b.bitOr(areFew, b.atLeast(listed.total, room)));
  };
  SmallVector<Value> start = Bin::of(SmallVector(7, zero)).list();
  start.append({zero, halvings});
  ValueRange state = b.repeat(start, listCandidates);
  Bin bin = Bin::of(state);
  Value count = state.drop_back().back();
  threads.load(
      count, [&](Value place) { return entries.getKey(candidates.get(place)); },
      [&](Value place, Value key) { keys.set(place, key); });
  threads.sync();

  auto getKey = [&](Value place) { return keys.get(place); };
  Value widest = b.i32(kWordBits);
  if (blocks > 1)
    widest = b.select(b.less(zero, halvings),
                      b.i32(kLikelyBits - llvm::Log2_64(threads.getCount())),
                      widest);
  bin = selection.narrow({count, getKey}, bin, wanted, wanted, widest);
  Value quota = b.sub(wanted, bin.above);
  Value taken = b.min(bin.earlierSize, quota);
  // The list takes the keys' place. It never gets ahead of those still unread.
  Chosen chosen{keys, selection.list({count, getKey}, kCandidateRun, bin,
                                     b.sub(quota, taken),
                                     [&](Value place, Value entry) {
                                       keys.set(place, candidates.get(entry));
                                     })};
  if (blocks > 1)
    chosen.inCluster = {b.add(bin.earlierAbove, taken),
                        b.add(bin.above, b.min(bin.size, quota))};
  return chosen;
}

} // namespace mlac
