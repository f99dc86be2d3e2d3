#include "passes/Tiling/TopK/BitPlanes.h"

using namespace mlir;

namespace mlac {

/// The search takes a byte of the keys in each trip, and can stop after any.
constexpr int kTripBits = 8, kStepBits = 2;

/// One round of transposing bits: it swaps the two blocks that are off the
/// diagonal of every square of twice their `side`. Rounds commute.
static void swapBlocks(Emitter &b, Emitter::State words, int side) {
  auto low = int32_t(UINT32_MAX / ((1U << side) + 1));
  for (size_t index : llvm::seq(words.size())) {
    if (index & side)
      continue;
    Value &first = words[index], &second = words[index + side];
    Value changes = b.bitAnd(b.bitXor(b.shift(first, -side), second), low);
    first = b.bitXor(first, b.shift(changes, side));
    second = b.bitXor(second, changes);
  }
}

namespace {

/// Some entries: this thread's marks, and the whole block's count.
struct Subset {
  Value marks, count;
};

class Search {
public:
  explicit Search(const Threads &threads)
      : threads(threads), b(threads.b), totals(b, kSums * 2 * threads.groups) {}

  /// The bin is the keys from `Low` on that differ only in `BitsLeft`, and
  /// `Wanted` more entries are to come from it.
  enum Field { Low, BitsLeft, Wanted, Size, Within, Above, kFields };

  /// Narrows the bin by the byte that `words` hold, four keys in each.
  void takeByte(Emitter::State state, Emitter::State words);

private:
  static constexpr int kSums = 2;
  void takeDigit(Emitter::State state, Value high, Value low, int turn);
  std::array<Value, kSums> sum(std::array<Value, kSums> values, int turn);

  const Threads &threads;
  Emitter &b;
  Table totals;
};

} // namespace

/// Successive turns use different halves of `totals`, so each needs one
/// barrier.
std::array<Value, Search::kSums> Search::sum(std::array<Value, kSums> values,
                                             int turn) {
  const Lanes &lanes = threads.lanes;
  for (Value &value : values)
    value = lanes.sum(value);
  if (threads.groups == 1)
    return values;
  auto locate = [&](size_t number, Value group) {
    return b.add(group, (int64_t(turn % 2) * kSums + number) * threads.groups);
  };
  for (auto [number, value] : llvm::enumerate(values))
    totals.set(locate(number, threads.group), value);
  threads.sync();
  for (auto [number, value] : llvm::enumerate(values))
    value = lanes.sum(b.select(
        b.less(lanes.own, threads.groups),
        totals.get(locate(number, b.rem(lanes.own, threads.groups))), 0));
  return values;
}

void Search::takeDigit(Emitter::State state, Value high, Value low, int turn) {
  constexpr int kHalf = kWordBits / 2;
  Value from1 = b.bitAnd(state[Within], b.bitOr(high, low));
  Value from2 = b.bitAnd(state[Within], high), from3 = b.bitAnd(from2, low);
  auto [one, two] =
      sum({countBits(b, from1),
           b.bitOr(countBits(b, from2), b.shift(countBits(b, from3), kHalf))},
          turn);
  // The bin's entries whose digit is at least 0, 1, 2, 3 and 4.
  Value zero = b.i32(0);
  std::array<Subset, 5> from{{{state[Within], state[Size]},
                              {from1, one},
                              {from2, b.bitAnd(two, (1 << kHalf) - 1)},
                              {from3, b.shift(two, -kHalf)},
                              {zero, zero}}};
  Subset reaching = from[0], above = from[1];
  Value digit = zero;
  for (int tried : llvm::seq(1, 1 << kStepBits)) {
    Value suffices = b.atLeast(from[tried].count, state[Wanted]);
    auto take = [&](Subset &old, const Subset &next) {
      old = {b.select(suffices, next.marks, old.marks),
             b.select(suffices, next.count, old.count)};
    };
    take(reaching, from[tried]);
    take(above, from[tried + 1]);
    digit = b.select(suffices, b.i32(tried), digit);
  }
  state[BitsLeft] = b.sub(state[BitsLeft], kStepBits);
  state[Low] =
      b.add(state[Low], arith::ShLIOp::create(b, digit, state[BitsLeft]));
  state[Wanted] = b.sub(state[Wanted], above.count);
  state[Size] = b.sub(reaching.count, above.count);
  state[Within] = b.bitXor(reaching.marks, above.marks);
  state[Above] = b.bitOr(state[Above], above.marks);
}

void Search::takeByte(Emitter::State state, Emitter::State words) {
  for (int side = 1; side < kTripBits; side *= 2)
    swapBlocks(b, words, side);
  for (int turn : llvm::seq(kTripBits / kStepBits)) {
    int bit = kTripBits - 1 - turn * kStepBits;
    takeDigit(state, words[bit], words[bit - 1], turn);
  }
}

/// The keys of the entries `first`, `first + stride` and so on, sorted into
/// bytes with the highest last, and made to rank as unsigned.
static SmallVector<Value> loadBytes(Emitter &b, const Entries &entries,
                                    Value first, int64_t stride) {
  auto words = llvm::map_to_vector(llvm::seq(kWordBits), [&](int index) {
    return entries.getKey(
        b.min(b.add(first, index * stride), b.sub(entries.count, 1)));
  });
  for (int side = kTripBits; side < kWordBits; side *= 2)
    swapBlocks(b, words, side);
  for (Value &word : Emitter::State(words).take_back(kTripBits))
    word = b.bitXor(word, int32_t(0x80808080));
  return SmallVector<Value>(words);
}

Chosen selectByBitPlanes(const Threads &threads, const Entries &entries,
                         Value wanted, Value floor) {
  Emitter &b = threads.b;
  const Lanes &lanes = threads.lanes;
  Search search(threads);
  Table chosen(b, std::min(threads.getCount() * kWordBits, mla::kMaxTopK));

  // Neighbouring lanes load neighbouring entries, and trade their marks at the
  // end.
  Value zero = b.i32(0),
        groupFirst = b.mul(threads.group, lanes.count * kWordBits);
  Value first = b.add(groupFirst, lanes.own);
  Value own = b.ceilDiv(b.max(b.sub(entries.count, first), 0), lanes.count);
  Value exist = b.select(
      b.less(own, kWordBits),
      b.sub(arith::ShLIOp::create(b, b.i32(1), b.rem(own, kWordBits)), 1), -1);
  SmallVector<Value> start{
      b.i32(kNoKey), b.i32(kWordBits), wanted, entries.count, exist, zero};
  llvm::append_range(
      start, b.choose(
                 b.less(groupFirst, entries.count),
                 [&] { return loadBytes(b, entries, first, lanes.count); },
                 SmallVector<Value>(kWordBits, zero)));

  ValueRange end = b.loopWhile(
      start,
      [&](Emitter::State state) {
        return b.bitAnd(
            b.less(zero, state[Search::BitsLeft]),
            b.bitOr(b.less(state[Search::Wanted], state[Search::Size]),
                    b.less(state[Search::Low], floor)));
      },
      [&](Emitter::State state) {
        Emitter::State words = state.drop_front(Search::kFields);
        search.takeByte(state, words.take_back(kTripBits));
        std::shift_right(words.begin(), words.end(), kTripBits);
      });

  Value quota =
      b.select(b.less(end[Search::Low], floor), zero, end[Search::Wanted]);
  Marks marks{
      lanes.transposeBits(b.bitOr(end[Search::Within], end[Search::Above])),
      lanes.transposeBits(end[Search::Above])};
  std::array seen{zero, zero};
  listMarked(threads, marks, b.mul(threads.id, kWordBits), quota, seen,
             [&](Value place, Value entry) { chosen.set(place, entry); });
  threads.sync();
  return {chosen, b.add(seen[0], quota)};
}

} // namespace mlac
