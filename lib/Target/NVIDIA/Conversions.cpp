// Converting 8- and 4-bit floats, two at a time.

#include "lib/Target/NVIDIA/NvidiaTarget.h"

using namespace mlir;

namespace mlac::nvidia {

/// Sets the top bit of each byte of `word` that is NaN as a `type`.
static Value markNaNs(Emitter &b, Value word, FloatType type) {
  Value magnitudes = b.bitAnd(word, 0x7F7F7F7F);
  if (isa<Float8E4M3FNType>(type))
    return b.add(magnitudes, 0x01010101);
  return b.bitAnd(word, b.bitXor(b.add(magnitudes, 0x7F7F7F7F), -1));
}

/// Moves a byte's sign and magnitude to their places in a wider float, where
/// they stand for the value but for the difference in bias. Subnormals stay so,
/// and NaN becomes all ones.
static Value widenByShifting(Emitter &b, Value word, int pair, FloatType from,
                             FloatType to) {
  constexpr int kSignExtend = 0x9180, kOnlySigns = 0x9988, kNextPair = 0x2222;
  auto spread = [&](Value bytes, int selector) {
    return permute(b, bytes, bytes, b.i32(selector + pair * kNextPair));
  };
  int shift = int(to.getFPMantissaWidth() - from.getFPMantissaWidth());
  uint32_t kept = 0x8000 | 0x7F << shift;
  Value bits = b.bitOr(b.bitAnd(b.shift(spread(word, kSignExtend), shift),
                                int32_t(kept << 16 | kept)),
                       spread(markNaNs(b, word, from), kOnlySigns));
  int rebias = APFloat::semanticsMinExponent(from.getFloatSemantics()) -
               APFloat::semanticsMinExponent(to.getFloatSemantics());
  Value factor = b.constant(to, std::ldexp(1.0, rebias));
  return b.mul(b.bitcast(bits, VectorType::get(2, to)),
               b.pack({factor, factor}));
}

/// Looks up four nibbles' magnitudes at once, in tables of the results' bytes.
/// Two pairs share all but the last instruction.
static Value widenByTable(Emitter &b, Value word, int pair, FloatType from,
                          FloatType to) {
  std::array<uint64_t, 2> tables{};
  for (unsigned code : llvm::seq(8)) {
    APFloat value(from.getFloatSemantics(), APInt(4, code));
    bool losesInfo = false;
    value.convert(to.getFloatSemantics(), APFloat::rmNearestTiesToEven,
                  &losesInfo);
    for (auto [byte, table] : llvm::enumerate(tables))
      table |= value.bitcastToAPInt().extractBitsAsZExtValue(8, 8 * byte)
               << 8 * code;
  }
  bool isUpper = pair >= 2;
  Value codes = b.shift(b.bitAnd(word, 0x77777777), isUpper ? -16 : 0);
  auto lookUp = [&](uint64_t table) {
    return permute(b, b.i32(int32_t(table)), b.i32(int32_t(table >> 32)),
                   codes);
  };
  Value signs =
      permute(b, b.shift(word, 4), word, b.i32(isUpper ? 0x7362 : 0x5140));
  Value low = lookUp(tables[0]);
  Value high = b.bitOr(lookUp(tables[1]), b.bitAnd(signs, int32_t(0x80808080)));
  return b.bitcast(permute(b, low, high, b.i32(pair % 2 ? 0x7362 : 0x5140)),
                   VectorType::get(2, to));
}

Value NvidiaTarget::widenPair(Emitter &b, Value word, int pair, FloatType from,
                              FloatType to) const {
  auto wanted = VectorType::get(2, to);
  if (widensToF16(from)) {
    Value halves = widenE4m3ToF16(b, word, pair);
    if (!to.isBF16())
      return b.convert(halves, wanted);
    // The instruction from f16 to bf16 is slow, and takes one at a time.
    SmallVector<Value> floats =
        b.unpack(b.convert(halves, VectorType::get(2, b.getF32Type())));
    return b.call("llvm.nvvm.ff2bf16x2.rn", {floats[1], floats[0]}, wanted);
  }
  FloatType half = to.isF32() ? b.getF16Type() : to;
  return b.convert(from.getWidth() == 4
                       ? widenByTable(b, word, pair, from, half)
                       : widenByShifting(b, word, pair, from, half),
                   wanted);
}

bool NvidiaTarget::narrowsTo(FloatType type) const {
  return generation >= 89 && isa<Float8E4M3FNType>(type);
}

Value NvidiaTarget::narrow(Emitter &b, ValueRange values, FloatType) const {
  auto narrowPair = [&](Value low, Value high) {
    return b.call("llvm.nvvm.ff.to.e4m3x2.rn", {high, low}, b.getI16Type());
  };
  return b
      .toWords(
          {narrowPair(values[0], values[1]), narrowPair(values[2], values[3])})
      .front();
}

} // namespace mlac::nvidia
