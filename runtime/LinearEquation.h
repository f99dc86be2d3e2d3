// Whether `a1 * x1 + ... + an * xn = sum` has a solution in whole numbers with
// `0 <= xi <= limit_i`. With strides for coefficients, that is whether two
// indices reach one address.

#ifndef MLAC_RUNTIME_LINEAREQUATION_H
#define MLAC_RUNTIME_LINEAREQUATION_H

#include "mlac/runtime.h"

#include <array>
#include <cstdint>

namespace mlac::runtime {

/// Holds any sum of addresses and 64-bit offsets.
using Wide = __int128_t;

/// The problem is NP-hard, so a search may give up. Slices, steps and
/// transposes of one array take a few steps for each axis.
enum class Answer : uint8_t { No, Yes, TooHard };

class LinearEquation {
public:
  /// Adds `coefficient * x`. Neither number is negative, and the coefficient
  /// fits 64 bits unless the limit is 0.
  void addTerm(Wide coefficient, Wide limit);
  Answer hasSolution(Wide sum) const;

private:
  struct Term {
    uint64_t coefficient;
    Wide limit;
  };

  Wide skipEquivalent(size_t index, Wide sum) const;
  Answer search(size_t index, Wide sum, Wide reach, int &stepsLeft) const;

  /// The largest coefficient first. There is room for two tensors' axes, and
  /// the bytes of their elements.
  std::array<Term, (2 * MLAC_MAX_RANK) + 1> terms;
  size_t count = 0;
  /// The largest sum that the terms can make.
  Wide totalReach = 0;
};

} // namespace mlac::runtime

#endif // MLAC_RUNTIME_LINEAREQUATION_H
