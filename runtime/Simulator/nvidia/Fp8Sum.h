// How Hopper's wgmma sums FP8 products, which is in fewer bits than f32 has.
// The PTX ISA does not say; Xie et al. measured it ("MMA-Sim", 2025).

#ifndef MLAC_RUNTIME_SIMULATOR_NVIDIA_FP8SUM_H
#define MLAC_RUNTIME_SIMULATOR_NVIDIA_FP8SUM_H

#include <array>

namespace mlac::sim::nvidia {

/// The e4m3 values of one row of A or one column of B, for one instruction.
struct Fp8Line {
  static constexpr unsigned kDepth = 32;

  void set(unsigned k, float value);

  std::array<float, kDepth> values;
  /// Two to the power of each one's exponent as it is encoded, or 0 for a zero.
  std::array<float, kDepth> powers;
};

/// `sum` plus the products of `a` and `b`. Each term is cut off 13 bits below
/// the largest term's exponent, and the result 13 bits below its own.
float addFp8Products(float sum, const Fp8Line &a, const Fp8Line &b);

} // namespace mlac::sim::nvidia

#endif // MLAC_RUNTIME_SIMULATOR_NVIDIA_FP8SUM_H
