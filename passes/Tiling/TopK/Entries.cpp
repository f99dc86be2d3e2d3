#include "passes/Tiling/TopK/Entries.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace mlac {

Value countBits(Emitter &b, Value word) {
  return math::CtPopOp::create(b, word);
}

void listMarked(const Threads &threads, const Marks &marks, Value own,
                Value quota, Emitter::State seen,
                function_ref<void(Value, Value)> put) {
  Emitter &b = threads.b;
  Value zero = b.i32(0);
  // One scan counts both kinds of entry, in the halves of a word.
  constexpr int kHalf = kWordBits / 2;
  auto addHalves = [&](ValueRange counts, Value both) {
    return std::pair(b.add(counts[0], b.bitAnd(both, (1 << kHalf) - 1)),
                     b.add(counts[1], b.shift(both, -kHalf)));
  };
  Value within = b.bitXor(marks.reaching, marks.above);
  Sums sums = threads.scan(
      b.bitOr(countBits(b, marks.above), b.shift(countBits(b, within), kHalf)));
  auto [aboveBefore, withinBefore] = addHalves(seen, sums.before);
  std::tie(seen[0], seen[1]) = addHalves(seen, sums.total);

  enum { Bits, Place, Left };
  b.loopWhile(
      {marks.reaching, b.add(aboveBefore, b.min(withinBefore, quota)),
       b.sub(quota, withinBefore)},
      [&](Emitter::State state) {
        state[Bits] = b.select(b.less(zero, state[Left]), state[Bits],
                               b.bitAnd(state[Bits], marks.above));
        return b.less(zero, countBits(b, state[Bits]));
      },
      [&](Emitter::State state) {
        Value bit = b.bitAnd(state[Bits], b.sub(zero, state[Bits]));
        put(state[Place], b.add(own, countBits(b, b.sub(bit, 1))));
        state[Bits] = b.bitXor(state[Bits], bit);
        state[Place] = b.add(state[Place], 1);
        state[Left] = b.sub(state[Left], countBits(b, b.bitAnd(bit, within)));
      });
}

} // namespace mlac
