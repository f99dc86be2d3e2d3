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

inline float decodeE5m2(std::uint8_t bits) { return decodeF16(bits << 8); }

/// Reads the low nibble.
inline float decodeE2m1(std::uint8_t bits) {
  float magnitude = decodeFinite(bits & 7, 1, 1);
  return bits & 8 ? -magnitude : magnitude;
}

inline float decodeE8m0(std::uint8_t bits) {
  return bits == 0xff ? NAN : std::ldexp(1.0F, bits - 127);
}

/// The inverse of decodeFinite, rounding to nearest even. Ignores the sign, and
/// gives at most `limit`.
inline unsigned encodeFinite(float value, int fractionBits, int bias,
                             int limit) {
  if (!std::isfinite(value))
    return limit;
  int minExponent = 1 - bias;
  int exponent = std::max(std::ilogb(value), minExponent);
  auto steps = static_cast<int>(
      std::lrint(std::ldexp(std::fabs(value), fractionBits - exponent)));
  return std::min(limit, ((exponent - minExponent) << fractionBits) + steps);
}

/// Rounds to nearest even in the format with `fractionBits`: 7 for bf16, 10 for
/// f16.
inline std::uint16_t encodeNarrow(float value, int fractionBits) {
  if (std::isnan(value))
    return 0x7fff;
  int bias = (1 << (14 - fractionBits)) - 1;
  int infinity = 0x8000 - (1 << fractionBits);
  return encodeFinite(value, fractionBits, bias, infinity) |
         (std::signbit(value) ? 0x8000 : 0);
}

/// Overflows to NaN.
inline std::uint8_t encodeE4m3fn(float value) {
  return encodeFinite(value, 3, 7, 0x7f) | (std::signbit(value) ? 0x80 : 0);
}

/// Overflows to NaN, which has the code that a negative zero would.
inline std::uint8_t encodeE4m3fnuz(float value) {
  unsigned magnitude = encodeFinite(value, 3, 8, 0x80);
  return magnitude | (magnitude && std::signbit(value) ? 0x80 : 0);
}

/// Saturates.
inline std::uint8_t encodeE2m1(float value) {
  return encodeFinite(value, 1, 1, 7) | (std::signbit(value) ? 8 : 0);
}

} // namespace mlac::sim

#endif // MLAC_RUNTIME_SIMULATOR_NARROWFLOAT_H
