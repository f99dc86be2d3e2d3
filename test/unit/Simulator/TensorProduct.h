// Lays out a product for tcgen05.mma, and works out its result.

#ifndef MLAC_TEST_UNIT_SIMULATOR_TENSORPRODUCT_H
#define MLAC_TEST_UNIT_SIMULATOR_TENSORPRODUCT_H

#include "test/unit/Simulator/Codes.h"
#include "test/unit/Simulator/Tcgen05.h"

#include "llvm/Support/FormatVariadic.h"

#include <bit>
#include <cmath>

namespace mlac::test::tcgen05 {

struct Type {
  const llvm::fltSemantics &format;
  /// In the instruction descriptor.
  unsigned code;
  unsigned bits, perChunk;
};

inline const Type kF16{llvm::APFloat::IEEEhalf(), 0, 16, 8},
    kBf16{llvm::APFloat::BFloat(), 1, 16, 8},
    kE4m3{llvm::APFloat::Float8E4M3FN(), 0, 8, 16},
    kE5m2{llvm::APFloat::Float8E5M2(), 1, 8, 16},
    kPaddedFp4{llvm::APFloat::Float4E2M1FN(), 5, 4, 16},
    kFp4{llvm::APFloat::Float4E2M1FN(), 1, 4, 32};

/// Each row has 128 bytes, which take four instructions.
inline constexpr unsigned kSteps = 4;
inline constexpr unsigned kColumnOfD = 16, kColumnOfA = 280,
                          kColumnOfScales[] = {312, 344};

/// Ones + A * B.
struct Product {
  const Type *a = &kBf16, *b = a;
  /// That of a block-scaled form.
  std::string suffix;
  unsigned rows = 128, columns = 32, lineBytes = 128, lane = 0;
  bool transposeA = false, transposeB = false, aInTensorMemory = false;
  bool keepOnes = true, scalesAreE4m3 = false;
  /// Bits to flip in the instruction descriptor, such as those that negate.
  uint32_t flipped = 0;

  unsigned getStepDepth() const { return 2 * a->perChunk; }
  unsigned getDepth() const { return kSteps * getStepDepth(); }
  unsigned getBlockSize() const { return suffix.ends_with("16") ? 16 : 32; }
  unsigned getRows(unsigned operand) const { return operand ? columns : rows; }
  unsigned getLane(unsigned row) const {
    return rows == 128 ? row : lane + row + row / 16 * 16;
  }

  Tile getTile(unsigned operand) const {
    bool isTransposed = operand ? transposeB : transposeA;
    return {operand * 16384, isTransposed ? getDepth() : getRows(operand),
            lineBytes, isTransposed};
  }

  double getScale(unsigned operand, unsigned row, unsigned k) const {
    if (suffix.empty())
      return 1;
    unsigned choice = scatter(2 + operand, row, k / getBlockSize());
    return scalesAreE4m3 ? 0.5 * (1 + choice % 4) : std::ldexp(0.5, choice % 3);
  }

  /// Each word has a row's scales for four blocks.
  unsigned locateScale(unsigned operand, unsigned block) const {
    return kColumnOfScales[operand] + block / 4 * 8;
  }

  void putElement(Machine &machine, unsigned operand, unsigned row,
                  unsigned k) const {
    const Type &type = operand ? *b : *a;
    Tile tile = getTile(operand);
    uint32_t code = encode(type.format, getElement(operand, row, k));
    unsigned along = tile.isTransposed ? row : k;
    unsigned bit =
        along / type.perChunk * 128 + along % type.perChunk * type.bits;
    if (operand == 0 && aInTensorMemory) {
      machine.getWord(getLane(row), kColumnOfA + bit / 32) |= code << bit % 32;
      return;
    }
    unsigned byte = tile.locate(tile.isTransposed ? k : row, bit / 8);
    machine.shared.at(byte) |= code << bit % 8;
    if (type.bits == 16)
      machine.shared.at(byte + 1) |= code >> 8;
  }

  void putScale(Machine &machine, unsigned operand, unsigned row,
                unsigned k) const {
    unsigned block = k / getBlockSize();
    uint32_t code = encode(scalesAreE4m3 ? llvm::APFloat::Float8E4M3FN()
                                         : llvm::APFloat::Float8E8M0FNU(),
                           getScale(operand, row, k));
    for (unsigned copy = row % 32; copy < 128; copy += 32)
      machine.getWord(copy, locateScale(operand, block) + row / 32) |=
          code << block % 4 * 8;
  }

  Machine prepare() const {
    Machine machine;
    for (unsigned operand : {0, 1})
      for (unsigned row = 0; row < getRows(operand); ++row)
        for (unsigned k = 0; k < getDepth(); ++k) {
          putElement(machine, operand, row, k);
          if (!suffix.empty())
            putScale(machine, operand, row, k);
        }
    for (unsigned row = 0; row < 128; ++row)
      std::fill_n(&machine.getWord(row, 0), kColumnOfA,
                  std::bit_cast<uint32_t>(1.0F));
    return machine;
  }

  std::string getInstruction(unsigned step) const {
    auto describe = [&](unsigned operand) {
      Tile tile = getTile(operand);
      return tile.isTransposed ? tile.describe(step * getStepDepth(), 0)
                               : tile.describe(0, step * 32);
    };
    uint32_t descriptor = a->code << 7 | b->code << 10 | transposeA << 15 |
                          transposeB << 16 | columns / 8 << 17 |
                          rows / 16 << 24;
    std::string rest = a->bits == 16 ? "i32 0" : "i32 2";
    if (suffix.empty()) {
      descriptor |= 1 << 4;
    } else {
      unsigned block = step * getStepDepth() / getBlockSize();
      descriptor |= block % 4 << 4 | block % 4 << 29 | !scalesAreE4m3 << 23;
      rest = at(0, locateScale(0, block)) + ", " + at(0, locateScale(1, block));
    }
    return call(
        (aInTensorMemory ? "mma.tensor" : "mma.shared") + suffix,
        llvm::formatv(
            "{0}, {1}, {2}, i32 {3}, i1 {4}, {5}, i32 1, i32 0",
            at(lane, kColumnOfD),
            aInTensorMemory ? at(lane, kColumnOfA + 8 * step) : describe(0),
            describe(1), descriptor ^ flipped, int{step || keepOnes}, rest)
            .str());
  }

  std::string getBody() const {
    std::string code;
    for (unsigned step = 0; step < kSteps; ++step)
      code += getInstruction(step);
    return inThread(33, code + kCommit) + kAwaitCommit;
  }

  void expectRight(int sign = 1) const {
    SCOPED_TRACE(getInstruction(0));
    Machine machine = prepare(), expected = machine;
    for (unsigned m = 0; m < rows; ++m)
      for (unsigned n = 0; n < columns; ++n) {
        double sum = keepOnes;
        for (unsigned k = 0; k < getDepth(); ++k)
          sum += sign * getElement(0, m, k) * getScale(0, m, k) *
                 getElement(1, n, k) * getScale(1, n, k);
        expected.getWord(getLane(m), kColumnOfD + n) =
            std::bit_cast<uint32_t>(static_cast<float>(sum));
      }
    machine.expectResult(getBody(), expected);
  }

  /// With `part` of the first instruction replaced, if there is one.
  void expectFault(const char *message, const std::string &part = "",
                   const std::string &replacement = "") const {
    std::string code = getInstruction(0);
    Machine().expectFault(
        inThread(0, part.empty() ? code : replaced(code, part, replacement)),
        testing::HasSubstr(message));
  }
};

} // namespace mlac::test::tcgen05

#endif // MLAC_TEST_UNIT_SIMULATOR_TENSORPRODUCT_H
