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

/// The magnitude of a format that has no infinities, from its bits without the
/// sign.
inline float decodeFinite(unsigned bits, int fractionBits, int bias) {
  int exponent = static_cast<int>(bits >> fractionBits);
  unsigned one = 1U << fractionBits;
  return std::ldexp(static_cast<float>(bits % one + (exponent ? one : 0)),
                    std::max(exponent, 1) - bias - fractionBits);
}

inline float decodeE4m3fn(std::uint8_t bits) {
  float magnitude =
      (bits & 0x7f) == 0x7f ? NAN : decodeFinite(bits & 0x7f, 3, 7);
  return bits & 0x80 ? -magnitude : magnitude;
}

inline float decodeE4m3fnuz(std::uint8_t bits) {
  float magnitude = bits == 0x80 ? NAN : decodeFinite(bits & 0x7f, 3, 8);
  return bits & 0x80 ? -magnitude : magnitude;
}

/// Reads the low nibble.
inline float decodeE2m1(std::uint8_t bits) {
  float magnitude = decodeFinite(bits & 7, 1, 1);
  return bits & 8 ? -magnitude : magnitude;
}

inline float decodeE8m0(std::uint8_t bits) {
  return bits == 0xff ? NAN : std::ldexp(1.0F, bits - 127);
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
