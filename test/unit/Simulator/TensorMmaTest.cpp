// The results of tcgen05.mma, and the operands that it refuses.

#include "test/unit/Simulator/TensorProduct.h"

using namespace mlac::test;
using namespace mlac::test::tcgen05;
using testing::HasSubstr;

namespace {

struct TensorMmaLayout
    : testing::TestWithParam<std::tuple<unsigned, bool, bool>> {};

TEST_P(TensorMmaLayout, Multiplies) {
  auto [lineBytes, transposeA, transposeB] = GetParam();
  for (const Type *type : {&kBf16, &kE4m3})
    Product{.a = type,
            .columns = 128,
            .lineBytes = lineBytes,
            .transposeA = transposeA,
            .transposeB = transposeB}
        .expectRight();
}

INSTANTIATE_TEST_SUITE_P(All, TensorMmaLayout,
                         testing::Combine(testing::Values(16, 32, 64, 128),
                                          testing::Bool(), testing::Bool()));

TEST(TensorMma, ShapesTypesAndSigns) {
  Product{.a = &kF16, .columns = 8}.expectRight();
  Product{.columns = 256, .transposeB = true, .keepOnes = false}.expectRight();
  Product{.a = &kE5m2, .b = &kPaddedFp4, .columns = 72}.expectRight();
  Product{.a = &kPaddedFp4, .b = &kE4m3}.expectRight();
  Product{.flipped = 1 << 13}.expectRight(-1);
  Product{.flipped = 1 << 14}.expectRight(-1);
  Product{.flipped = 3 << 13}.expectRight();
}

TEST(TensorMma, SixtyFourRowsTakeHalfOfEachQuarter) {
  for (unsigned lane : {0, 16})
    for (bool aInTensorMemory : {false, true})
      Product{.rows = 64,
              .columns = 24,
              .lane = lane,
              .aInTensorMemory = aInTensorMemory}
          .expectRight();
}

TEST(TensorMma, ReadsAFromTensorMemory) {
  for (const Type *type : {&kBf16, &kE4m3})
    Product{.a = type, .transposeB = true, .aInTensorMemory = true}
        .expectRight();
}

constexpr const char *kMxFp8 = ".mxf8f6f4.block_scale",
                     *kMxFp4 = ".mxf4.block_scale",
                     *kNvFp4 = ".mxf4nvf4.block_scale.block16";

TEST(TensorMma, ScalesBlocks) {
  for (bool inTensor : {false, true}) {
    Product{.a = &kE4m3,
            .b = &kPaddedFp4,
            .suffix = kMxFp8,
            .aInTensorMemory = inTensor}
        .expectRight();
    Product{.a = &kFp4,
            .suffix = kMxFp4,
            .columns = 256,
            .aInTensorMemory = inTensor}
        .expectRight();
    Product{.a = &kFp4,
            .suffix = kNvFp4,
            .columns = 80,
            .aInTensorMemory = inTensor,
            .scalesAreE4m3 = true}
        .expectRight();
  }
  Product{.a = &kE4m3,
          .suffix = ".mxf8f6f4.block_scale.block32",
          .transposeB = true}
      .expectRight();
  Product{.a = &kFp4, .suffix = ".mxf4.block_scale.block32", .columns = 8}
      .expectRight();
  Product{
      .a = &kFp4, .suffix = ".mxf4nvf4.block_scale.block32", .lineBytes = 64}
      .expectRight();
  Product{.a = &kFp4, .suffix = kNvFp4, .keepOnes = false}.expectRight();
}

TEST(TensorMma, TakesEachOperandsScalesFromItsOwnByte) {
  // Only bytes 1 of A's scales and 2 of B's are numbers, at opposite extremes.
  Product product{.a = &kE4m3, .suffix = kMxFp8, .flipped = 1 << 29 | 2 << 4};
  Machine machine = product.prepare();
  for (unsigned lane = 0; lane < 128; ++lane) {
    std::fill_n(&machine.getWord(lane, kColumnOfScales[0]), 4, 0xfffffeff);
    machine.getWord(lane, kColumnOfScales[1]) = 0xff00ffff;
  }
  Machine expected = machine;
  for (unsigned m = 0; m < 128; ++m)
    for (unsigned n = 0; n < 32; ++n) {
      float sum = 1;
      for (unsigned k = 0; k < 32; ++k)
        sum += getElement(0, m, k) * getElement(1, n, k);
      expected.getWord(m, kColumnOfD + n) = std::bit_cast<uint32_t>(sum);
    }
  machine.expectResult(inThread(0, product.getInstruction(0) + kCommit) +
                           kAwaitCommit,
                       expected);
}

TEST(TensorMma, NeedsTheScalesInEveryQuarter) {
  Product product{.a = &kFp4, .suffix = kMxFp4};
  Machine machine = product.prepare();
  machine.getWord(69, kColumnOfScales[1]) = 0;
  machine.expectFault(product.getBody(),
                      HasSubstr("lanes 5 and 69 of tensor memory hold "
                                "different scales in column 344"));
}

TEST(TensorMma, RefusesBadDescriptors) {
  for (unsigned bit : {2, 3, 6, 23, 29, 31})
    Product{.flipped = 1U << bit}.expectFault("sets reserved bits");
  Product{.a = &kFp4, .suffix = kMxFp4, .flipped = 1U << 31}.expectFault(
      "sets reserved bits");
  Product{.rows = 32}.expectFault("M is 64 or 128, not 32");
  Product{.a = &kFp4, .suffix = kMxFp4, .rows = 64}.expectFault(
      "M is 128, not 64");
  Product{.columns = 0}.expectFault("N is a multiple of 8 up to 256, not 0");
  Product{.columns = 264}.expectFault("not 264");
  Product{.a = &kE4m3, .columns = 24, .transposeB = true}.expectFault(
      "N is a multiple of 16");
  Product{.columns = 24, .aInTensorMemory = true}.expectFault(
      "N is a multiple of 16");
  Product{.a = &kPaddedFp4, .suffix = kMxFp4}.expectFault(
      "has no element type 5");
  Product{.a = &kFp4, .suffix = kMxFp4, .transposeB = true}.expectFault(
      "FP4 must be K-major");
  Product{.transposeA = true, .aInTensorMemory = true}.expectFault(
      "A must be K-major in tensor memory");
  Product{.a = &kFp4, .suffix = kMxFp4, .scalesAreE4m3 = true}.expectFault(
      "ue4m3 scales need block16");
  Product{.a = &kFp4, .suffix = kMxFp4, .flipped = 1 << 29}.expectFault(
      "2 scales cannot start at byte 1");
  Product{.a = &kFp4, .suffix = kNvFp4, .flipped = 2 << 4}.expectFault(
      "4 scales cannot start at byte 2");
}

TEST(TensorMma, RefusesBadAddresses) {
  Product{.lane = 16}.expectFault("D starts at lane 0, not 16");
  Product{.rows = 64, .lane = 32}.expectFault(
      "D starts at lane 0 or 16, not 32");
  Product{}.expectFault("out of bounds: column 512", at(0, kColumnOfD),
                        at(0, 496));
  Product half{.rows = 64, .aInTensorMemory = true};
  half.expectFault("A starts at lane 16, but D at lane 0", at(0, kColumnOfA),
                   at(16, kColumnOfA));
  half.expectFault("overlaps itself at column 40", at(0, kColumnOfA),
                   at(0, 40));
  Product{.a = &kFp4, .suffix = kMxFp4}.expectFault(
      "scales start at lane 0, not 32", at(0, kColumnOfScales[0]), at(32, 0));
}

TEST(TensorMma, SaysWhatHasNoModel) {
  Product{.flipped = 1 << 4}.expectFault(
      "no model of an accumulator that is not f32");
  Product{.b = &kF16}.expectFault("no model of f16 times bf16");
  Product{.a = &kE4m3, .flipped = 3 << 7}.expectFault("no model of FP6");
  Product{.a = &kPaddedFp4, .aInTensorMemory = true}.expectFault(
      "no model of padded FP4 in tensor memory");
  Product{}.expectFault("no model of kind::tf32", "i32 0, i32 1,",
                        "i32 1, i32 1,");
  Product{}.expectFault("no model of cta_group::2", "i32 1, i32 0)",
                        "i32 2, i32 0)");
  Product{}.expectFault("no model of the collector buffer", "i32 0)", "i32 2)");
}

} // namespace
