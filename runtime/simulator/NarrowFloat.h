// Floating-point formats with less range or precision than the host's f32.

#ifndef MLAC_RUNTIME_SIMULATOR_NARROWFLOAT_H
#define MLAC_RUNTIME_SIMULATOR_NARROWFLOAT_H

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

namespace mlac::sim {

inline float flushSubnormal(float value) {
  return std::fpclassify(value) == FP_SUBNORMAL ? std::copysign(0.0F, value)
                                                : value;
}

inline float decodeBf16(std::uint16_t bits) {
  return std::bit_cast<float>(std::uint32_t{bits} << 16);
}

inline float decodeF16(std::uint16_t bits) {
  std::uint32_t shifted = (bits & 0x7fffU) << 13;
  float magnitude = (bits & 0x7c00) == 0x7c00
                        ? std::bit_cast<float>(shifted | 0x7f800000)
                        : std::bit_cast<float>(shifted) * 0x1p112F;
  return bits & 0x8000 ? -magnitude : magnitude;
}

/// Rounds to nearest even in the format with `fractionBits`: 7 for bf16, 10 for
/// f16.
inline std::uint16_t encodeNarrow(float value, int fractionBits) {
  if (std::isnan(value))
    return 0x7fff;
  int minExponent = 2 - (1 << (14 - fractionBits));
  int bits = 0x8000 - (1 << fractionBits);
  if (std::isfinite(value)) {
    int exponent = std::max(std::ilogb(value), minExponent);
    auto steps = static_cast<int>(
        std::lrint(std::ldexp(std::fabs(value), fractionBits - exponent)));
    bits = std::min(bits, ((exponent - minExponent) << fractionBits) + steps);
  }
  return bits | (std::signbit(value) ? 0x8000 : 0);
}

} // namespace mlac::sim

#endif // MLAC_RUNTIME_SIMULATOR_NARROWFLOAT_H
