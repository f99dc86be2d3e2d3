// MFMA from FP8 and FP4, with and without scales, and the transposed reads that
// feed it. The inputs go from a matrix's elements to lanes, as AMD's tables do.

#include "test/unit/Simulator/AmdCode.h"
#include "test/unit/Simulator/Codes.h"
#include "test/unit/Simulator/Kernel.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/Support/FormatVariadic.h"

#include <bit>
#include <cmath>

using namespace llvm;
using namespace mlac::test;
using testing::HasSubstr;

namespace {

/// A lane's input: eight words each of A and B, a word of scales for each, and
/// from word 32 on its part of C.
constexpr unsigned kLaneWords = 48, kScaleWord = 16, kAddendWord = 32;

struct Shape {
  unsigned countRegisters() const { return side * side / 64; }
  /// Where in the output an element of D is.
  unsigned locate(unsigned row, unsigned column) const {
    if (side == 16)
      return (column + 16 * (row / 4)) * 4 + row % 4;
    return (column + 32 * (row / 4 % 2)) * 16 + row / 8 * 4 + row % 4;
  }

  unsigned side, depth;
};

/// `call` makes %d from %a and %b, which have the given types.
struct ProductKernel : Kernel {
  ProductKernel(const char *chip, Shape shape, StringRef typeOfA,
                StringRef typeOfB, const std::string &call)
      : Kernel(64,
               formatv(R"(
    %atA = getelementptr [48 x i32], ptr addrspace(1) %in, i32 %tid
    %atB = getelementptr i32, ptr addrspace(1) %atA, i32 8
    %atScaleA = getelementptr i32, ptr addrspace(1) %atA, i32 16
    %atScaleB = getelementptr i32, ptr addrspace(1) %atA, i32 17
    %atC = getelementptr i32, ptr addrspace(1) %atA, i32 32
    %a = load {1}, ptr addrspace(1) %atA, align 4
    %b = load {2}, ptr addrspace(1) %atB, align 4
    %scaleA = load i32, ptr addrspace(1) %atScaleA
    %scaleB = load i32, ptr addrspace(1) %atScaleB
    %c = load <{0} x float>, ptr addrspace(1) %atC, align 4
    %d = call <{0} x float> {3}
    %to = getelementptr <{0} x float>, ptr %out, i32 %tid
    store <{0} x float> %d, ptr %to, align 4)",
                       shape.countRegisters(), typeOfA, typeOfB, call),
               chip),
        shape(shape) {
    in.assign(64 * kLaneWords, 0);
    out.resize(shape.side * shape.side);
    unsigned count = shape.countRegisters();
    for (unsigned i : seq(64 * count))
      in[i / count * kLaneWords + kAddendWord + i % count] =
          std::bit_cast<uint32_t>(static_cast<float>(i));
  }

  void put(unsigned lane, unsigned word, unsigned bit, uint32_t code) {
    putBits(in, (lane * kLaneWords + word) * 32 + bit, code);
  }

  /// `weigh(row, column, k)` is the product of the scales.
  void expectProduct(function_ref<double(unsigned, unsigned, unsigned)> weigh) {
    std::vector<float> d(out.size());
    for (unsigned row : seq(shape.side))
      for (unsigned column : seq(shape.side)) {
        double sum = shape.locate(row, column);
        for (unsigned k : seq(shape.depth))
          sum += getElement(0, row, k) * getElement(1, column, k) *
                 weigh(row, column, k);
        d[shape.locate(row, column)] = sum;
      }
    expectOutput([&](uint32_t i) { return std::bit_cast<uint32_t>(d[i]); });
  }

  Shape shape;
};

double unscaled(unsigned, unsigned, unsigned) { return 1; }

TEST(NarrowMfma, MultipliesWideTilesOfEachChipsFp8) {
  for (auto [chip, format] : {std::pair{"gfx942", &APFloat::Float8E4M3FNUZ()},
                              {"gfx950", &APFloat::Float8E4M3FN()}}) {
    ProductKernel kernel(chip, {32, 16}, "i64", "i64",
                         "@llvm.amdgcn.mfma.f32.32x32x16.fp8.fp8(i64 %a, i64 "
                         "%b, <16 x float> %c, i32 0, i32 0, i32 0)");
    for (unsigned operand : seq(2U))
      for (unsigned line : seq(32U))
        for (unsigned k : seq(16U))
          kernel.put(line + k / 8 * 32, 8 * operand, k % 8 * 8,
                     encode(*format, getElement(operand, line, k)));
    kernel.expectProduct(unscaled);
  }
}

constexpr unsigned kFp8 = 0, kFp4 = 4;

/// An operand's format, its registers, and the byte that has its scale.
struct Operand {
  unsigned format = kFp8, words = 8, scaleByte = 0;
};

/// Either scale alone would take some products out of f32's range.
int getExponent(unsigned operand, unsigned line, unsigned block) {
  return static_cast<int>(scatter(operand + 2, line, block) % 3) +
         (operand ? -125 : 124);
}

struct ScaledKernel : ProductKernel {
  ScaledKernel(Shape shape, Operand a, Operand b, StringRef scaleA = "%scaleA",
               StringRef scaleB = "%scaleB", const char *chip = "gfx950")
      : ProductKernel(
            chip, shape, getType(a), getType(b),
            formatv("@llvm.amdgcn.mfma.scale.f32.{0}x{0}x{1}.f8f6f4({2} %a, "
                    "{3} %b, <{4} x float> %c, i32 {5}, i32 {6}, i32 {7}, i32 "
                    "{8}, i32 {9}, i32 {10})",
                    shape.side, shape.depth, getType(a), getType(b),
                    shape.countRegisters(), a.format, b.format, a.scaleByte,
                    scaleA, b.scaleByte, scaleB)) {
    fill(0, a);
    fill(1, b);
  }

  static std::string getType(Operand operand) {
    return formatv("<{0} x i32>", operand.words);
  }

  void fill(unsigned number, Operand operand) {
    unsigned half = shape.depth / 2;
    for (unsigned line : seq(shape.side))
      for (unsigned k : seq(shape.depth)) {
        double value = getElement(number, line, k);
        unsigned blockLane = line + k / 32 * shape.side;
        if (operand.format == kFp4)
          put(blockLane, 8 * number, k % 32 * 4,
              encode(APFloat::Float4E2M1FN(), value));
        else
          put(line + k % half / 16 * shape.side, 8 * number + k / half * 4,
              k % 16 * 8, encode(APFloat::Float8E4M3FN(), value));
        put(blockLane, kScaleWord + number, 8 * operand.scaleByte,
            127 + getExponent(number, line, k / 32));
      }
  }
};

constexpr Shape kSmall{16, 128}, kLarge{32, 64};

TEST(NarrowMfma, ScalesBlocksOfEitherFormat) {
  for (Shape shape : {kSmall, kLarge})
    for (auto [a, b] : {std::pair<Operand, Operand>{{kFp8, 8, 0}, {kFp8, 8, 3}},
                        {{kFp4, 4, 1}, {kFp4, 4, 2}},
                        {{kFp8, 8, 2}, {kFp4, 8, 1}},
                        {{kFp4, 4, 3}, {kFp8, 8, 0}}})
      ScaledKernel(shape, a, b)
          .expectProduct([](unsigned row, unsigned column, unsigned k) {
            return std::ldexp(1.0, getExponent(0, row, k / 32) +
                                       getExponent(1, column, k / 32));
          });
}

TEST(NarrowMfma, OnlyTwoConstantZerosMeanNoScales) {
  ScaledKernel(kSmall, {}, {.scaleByte = 2}, "0", "0").expectProduct(unscaled);
  ScaledKernel(kSmall, {}, {}, "0", "253")
      .expectProduct([](unsigned, unsigned, unsigned) { return 0.5; });
}

TEST(NarrowMfma, RefusesWhatItDoesNotModel) {
  ScaledKernel(kSmall, {.format = 2, .words = 6}, {})
      .expectFault(HasSubstr("no model of the format 2"));
  ScaledKernel(kSmall, {}, {.scaleByte = 4})
      .expectFault(HasSubstr("one of bytes 0 to 3, not 4"));
  ScaledKernel(kSmall, {}, {}, "0", "0", "gfx942")
      .expectFault(HasSubstr("gfx942 lacks this instruction"));
}

/// Copies two words a lane to LDS, and reads through the mirrored lane's
/// address, so that the result depends on the addresses.
Kernel readTransposed(unsigned bits, const char *chip = "gfx950",
                      unsigned offset = 0) {
  return {64,
          formatv(R"(
    %from = getelementptr i64, ptr addrspace(1) %in, i32 %tid
    %to = getelementptr i64, ptr addrspace(3) @shared, i32 %tid
    %x = load i64, ptr addrspace(1) %from
    store i64 %x, ptr addrspace(3) %to
    {1}
    %mirror = xor i32 %tid, 63
    %at = getelementptr [8 x i8], ptr addrspace(3) @shared, i32 %mirror, i32 {2}
    %y = call <2 x i32> @llvm.amdgcn.ds.read.tr{0}.b64(ptr addrspace(3) %at)
    %result = getelementptr i64, ptr %out, i32 %tid
    store <2 x i32> %y, ptr %result)",
                  bits, kFencedBarrier, offset),
          chip};
}

TEST(TransposedRead, GivesEachLaneAColumnOfBytesOrNibbles) {
  for (unsigned bits : {8, 4}) {
    Kernel kernel = readTransposed(bits);
    kernel.in.assign(128, 0);
    kernel.out.resize(128);
    std::vector<uint32_t> expected(128);
    for (unsigned first : {0, 16, 32, 48})
      for (unsigned row : seq(64 / bits))
        for (unsigned column : seq(16U)) {
          // A row of 16 bytes takes two lanes' addresses, and of nibbles one.
          unsigned pointer = first + (bits == 8 ? 2 * row + column / 8 : row);
          uint32_t code = scatter(first, row, column) >> (8 - bits);
          putBits(kernel.in, (63 - pointer) * 64 + column * bits % 64, code);
          putBits(expected, (first + column) * 64 + row * bits, code);
        }
    kernel.expectOutput([&](uint32_t i) { return expected[i]; });
  }
}

TEST(TransposedRead, ChecksTheChipAndTheAlignment) {
  for (auto [chip, fault] : {std::pair{"gfx942", "gfx942 lacks this"},
                             {"gfx950", "not aligned to 8"}}) {
    Kernel kernel = readTransposed(8, chip, 4);
    kernel.in.resize(128);
    kernel.expectFault(HasSubstr(fault));
  }
}

} // namespace
