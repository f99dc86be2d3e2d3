// The small matrices that one warp's instruction multiplies.

#ifndef MLAC_RUNTIME_SIMULATOR_MATRIX_H
#define MLAC_RUNTIME_SIMULATOR_MATRIX_H

#include <array>
#include <cstddef>

namespace mlac::sim {

template <std::size_t Rows, std::size_t Columns>
using Matrix = std::array<std::array<float, Columns>, Rows>;

/// Of the elements that a function decodes.
template <typename Bits>
constexpr unsigned getBits(float (*)(Bits)) {
  return 8 * sizeof(Bits);
}

/// Either scale alone may take the sum out of f32's range.
inline float applyScales(float sum, float first, float second) {
  return static_cast<float>(static_cast<double>(sum) * first * second);
}

/// d += a * b.
template <std::size_t Rows, std::size_t Columns, std::size_t Depth>
void accumulateProduct(const Matrix<Rows, Depth> &a,
                       const Matrix<Depth, Columns> &b,
                       Matrix<Rows, Columns> &d) {
  for (std::size_t m = 0; m < Rows; ++m) {
    // A copy cannot alias the inputs, so it stays in vector registers.
    std::array<float, Columns> sums = d[m];
    for (std::size_t k = 0; k < Depth; ++k)
      for (std::size_t n = 0; n < Columns; ++n)
        sums[n] += a[m][k] * b[k][n];
    d[m] = sums;
  }
}

} // namespace mlac::sim

#endif // MLAC_RUNTIME_SIMULATOR_MATRIX_H
