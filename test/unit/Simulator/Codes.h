// Numbers in narrow formats, by LLVM's own floating point.

#ifndef MLAC_TEST_UNIT_SIMULATOR_CODES_H
#define MLAC_TEST_UNIT_SIMULATOR_CODES_H

#include "llvm/ADT/APFloat.h"

#include <vector>

namespace mlac::test {

/// The code nearest to `value`.
inline std::uint32_t encode(const llvm::fltSemantics &format, double value) {
  llvm::APFloat number(value);
  bool isInexact = false;
  number.convert(format, llvm::APFloat::rmNearestTiesToEven, &isInexact);
  return number.bitcastToAPInt().getZExtValue();
}

/// Scatters its arguments over 0 to 255.
inline unsigned scatter(unsigned first, unsigned second, unsigned third) {
  unsigned mixed = (first * 1031 + second) * 1033 + third + 1;
  mixed *= 2654435761U;
  return (mixed ^ mixed >> 15) * 2246822519U >> 24;
}

/// An element of the A (0) or B (1) operand. Every format holds it, and sums of
/// products of such are exact.
inline double getElement(unsigned operand, unsigned line, unsigned k) {
  constexpr double kValues[] = {0, 0.5, 1, 1.5, 2, 3, 4, 6};
  unsigned choice = scatter(operand, line, k);
  return choice & 8 ? -kValues[choice % 8] : kValues[choice % 8];
}

/// Sets the bits of `words` from `position` on, which must be clear.
inline void putBits(std::vector<std::uint32_t> &words, unsigned position,
                    std::uint32_t bits) {
  words.at(position / 32) |= bits << position % 32;
}

} // namespace mlac::test

#endif // MLAC_TEST_UNIT_SIMULATOR_CODES_H
