// A product of two matrices of small integers, which every format holds
// exactly.

#ifndef MLAC_TEST_UNIT_SIMULATOR_PRODUCT_H
#define MLAC_TEST_UNIT_SIMULATOR_PRODUCT_H

#include "test/unit/Simulator/Kernel.h"

#include "llvm/ADT/APFloat.h"

#include <bit>
#include <cstring>

namespace mlac::test {

struct Product {
  /// Element `index` of the input, which is A and then B, both by rows.
  static int getElement(unsigned index) {
    return static_cast<int>(index * index * 2654435761U >> 26) - 32;
  }

  /// Writes the input in f16 or bf16, and makes room for the result.
  void load(Kernel &kernel, bool isHalf) const {
    std::vector<std::uint16_t> elements(size_t{rows + columns} * depth);
    for (auto [index, element] : llvm::enumerate(elements)) {
      llvm::APFloat value(isHalf ? llvm::APFloat::IEEEhalf()
                                 : llvm::APFloat::BFloat(),
                          std::to_string(getElement(index)));
      element = value.bitcastToAPInt().getZExtValue();
    }
    kernel.in.resize(elements.size() / 2);
    std::memcpy(kernel.in.data(), elements.data(), elements.size() * 2);
    kernel.out.resize(size_t{rows} * columns);
  }

  /// The f32 bits of an element of the product plus `addend`.
  std::uint32_t getBits(unsigned row, unsigned column, unsigned addend) const {
    auto sum = static_cast<int>(addend);
    for (unsigned k = 0; k < depth; ++k)
      sum += getElement(row * depth + k) *
             getElement(rows * depth + k * columns + column);
    return std::bit_cast<std::uint32_t>(static_cast<float>(sum));
  }

  unsigned rows, columns, depth;
};

} // namespace mlac::test

#endif // MLAC_TEST_UNIT_SIMULATOR_PRODUCT_H
