// The small matrices that one instruction multiplies.

#ifndef MLAC_RUNTIME_SIMULATOR_MATRIX_H
#define MLAC_RUNTIME_SIMULATOR_MATRIX_H

#include <array>
#include <cstddef>
#include <cstring>
#include <span>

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

/// d += a * b, on tiles small enough for the host's registers. Both `a` and `b`
/// are indexed by k first. `d` is row-major, in whole tiles of 4 by 8.
template <typename LineOfA, typename LineOfB>
void multiplyPanels(std::span<LineOfA> a, std::span<LineOfB> b,
                    std::span<float> d, std::size_t columns) {
  using Eight = float __attribute__((vector_size(32)));
  constexpr std::size_t kTileRows = 4;
  for (std::size_t m = 0; m * columns < d.size(); m += kTileRows)
    for (std::size_t n = 0; n < columns; n += 8) {
      std::array<Eight, kTileRows> sums;
      for (std::size_t i = 0; i < kTileRows; ++i)
        std::memcpy(&sums[i], &d[(m + i) * columns + n], sizeof(Eight));
      for (std::size_t k = 0; k < a.size(); ++k) {
        Eight row;
        std::memcpy(&row, &b[k][n], sizeof(Eight));
        for (std::size_t i = 0; i < kTileRows; ++i)
          sums[i] += a[k][m + i] * row;
      }
      for (std::size_t i = 0; i < kTileRows; ++i)
        std::memcpy(&d[(m + i) * columns + n], &sums[i], sizeof(Eight));
    }
}

} // namespace mlac::sim

#endif // MLAC_RUNTIME_SIMULATOR_MATRIX_H
