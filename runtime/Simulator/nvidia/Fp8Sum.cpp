#include "runtime/Simulator/nvidia/Fp8Sum.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

namespace mlac::sim::nvidia {

constexpr unsigned kKeptBits = 13;
constexpr float kLeastNormal = 0x1p-6F;

/// Rounds towards zero, to `bits` bits after the leading one.
static float keepFraction(float value, unsigned bits) {
  return std::bit_cast<float>(std::bit_cast<std::uint32_t>(value) &
                              ~0U << (23 - bits));
}

void Fp8Line::set(unsigned k, float value) {
  values[k] = value;
  powers[k] =
      value == 0 ? 0 : std::max(keepFraction(std::abs(value), 0), kLeastNormal);
}

float addFp8Products(float sum, const Fp8Line &a, const Fp8Line &b) {
  // A product is not normalised first: its exponent is the sum of the two.
  float largest = keepFraction(std::abs(sum), 0), plain = sum;
  for (unsigned k = 0; k < Fp8Line::kDepth; ++k) {
    largest = std::max(largest, a.powers[k] * b.powers[k]);
    plain += a.values[k] * b.values[k];
  }
  if (largest == 0 || !std::isfinite(plain))
    return plain;

  double perUnit = double{1 << kKeptBits} / largest;
  auto units = static_cast<std::int32_t>(sum * perUnit);
  for (unsigned k = 0; k < Fp8Line::kDepth; ++k)
    units += static_cast<std::int32_t>(a.values[k] * b.values[k] * perUnit);
  return keepFraction(static_cast<float>(units / perUnit), kKeptBits);
}

} // namespace mlac::sim::nvidia
