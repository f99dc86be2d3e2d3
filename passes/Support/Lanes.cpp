#include "passes/Support/Lanes.h"

#include "dialect/Tile/Tile.h"

using namespace mlir;

namespace mlac {

Sums Lanes::scan(Value value) const {
  Value before = b.i32(0);
  for (int bit = 1; bit < count; bit *= 2) {
    Value other = tile::ExchangeOp::create(b, value, bit);
    before =
        b.select(b.equal(b.bitAnd(own, bit), 0), before, b.add(before, other));
    value = b.add(value, other);
  }
  return {before, value};
}

Value Lanes::sum(Value value) const {
  return count == 1 ? value : tile::SumLanesOp::create(b, value, count);
}

/// Each round swaps the two blocks that are off the diagonal of every square of
/// twice their side.
Value Lanes::transposeBits(Value word) const {
  for (int side = 1; side < count; side *= 2) {
    auto low = int32_t(UINT32_MAX / ((1U << side) + 1));
    Value other = tile::ExchangeOp::create(b, word, side);
    word = b.select(
        b.equal(b.bitAnd(own, side), 0),
        b.bitOr(b.bitAnd(word, low), b.shift(b.bitAnd(other, low), side)),
        b.bitOr(b.bitAnd(word, ~low), b.shift(b.bitAnd(other, ~low), -side)));
  }
  return word;
}

} // namespace mlac
