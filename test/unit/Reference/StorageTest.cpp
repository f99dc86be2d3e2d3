// The expected bytes are worked out from the types' definitions.

#include "test/unit/Reference/Fixture.h"

using namespace testing;

namespace mlac::reference {
namespace {

using Bits = std::vector<uint64_t>;

Bits readBits(const Result &result, int64_t first, int64_t count) {
  Bits bits;
  for (int64_t offset : llvm::seq(first, first + count))
    bits.push_back(result.values.getBits(offset));
  return bits;
}

class QuantizeTest : public Fixture {
protected:
  /// The first codes of one row without a scale.
  Bits round(const std::string &type, const std::vector<double> &values) {
    pass("rows", f32, {1, 64}, {values});
    std::string codes = "tensor<1x64x" + type + ">";
    return readBits(call(codes, "%r = mla.quantize %rows : !rows -> " + codes +
                                    " return %r : " + codes)
                        .results.at(0),
                    0, std::ssize(values));
  }

  /// The scale of each of `rows`. `codes` are then the first row's first four.
  Bits scale(const std::string &element, const std::string &type,
             const std::string &fields,
             const std::vector<std::vector<double>> &rows) {
    pass("rows", f32, {std::ssize(rows), 64}, rows);
    int64_t bytes = element == "f4E2M1FN" ? 32 : 64;
    std::string types = llvm::formatv("tensor<?x{0}xi8>, tensor<?x1x{1}>",
                                      bytes, type == "f32" ? "f32" : "i8");
    Evaluation evaluation =
        call(types, llvm::formatv(R"(
        %r:2 = mla.quantize %rows format(#mla.format<planes = [{0}], segments = [
            <width = 64, type = {1}, offset = 0,
             scale = <type = {2}, group = 64, offset = 0, apart = true {3}>>]>)
            : !rows -> {4}
        return %r#0, %r#1 : {4})",
                                  bytes, element, type, fields, types));
    codes = readBits(evaluation.results.at(0), 0, 4);
    return readBits(evaluation.results.at(1), 0, std::ssize(rows));
  }

  static uint64_t bitsOf(float value) { return std::bit_cast<uint32_t>(value); }

  Bits codes;
};

TEST_F(QuantizeTest, RoundsToEvenAndSaturates) {
  EXPECT_EQ(round("f8E4M3FN", {17, 19, 17.01, 1e9, -kInf, kNaN}),
            Bits({0x58, 0x5a, 0x59, 0x7e, 0x7f, 0x7f}));
  EXPECT_EQ(round("f8E4M3FN", {0x1p-10, 0x3p-10, -1e-9}), Bits({0, 2, 0x80}));
}

TEST_F(QuantizeTest, FnuzStopsAt224AndHasOneZero) {
  EXPECT_EQ(round("f8E4M3FNUZ", {1, 240, -1e9, -1e-9, -0.0, kNaN}),
            Bits({0x40, 0x7e, 0xfe, 0, 0, 0x80}));
}

TEST_F(QuantizeTest, QuotientFloorsTheScaleAndProductTheMagnitude) {
  EXPECT_EQ(scale("f8E4M3FN", "f32", ", floor = 0.5", {{1, -896}, {3}}),
            Bits({bitsOf(2), bitsOf(0.5)}));
  EXPECT_EQ(codes, Bits({0x30, 0xfe, 0, 0}));
  EXPECT_EQ(
      scale("f8E4M3FN", "f32", ", floor = 0.5, rule = product", {{}, {3}}),
      Bits({bitsOf(0.5F * (1 / 448.F)), bitsOf(3 * (1 / 448.F))}));
}

TEST_F(QuantizeTest, PowersOfTwoRoundUp) {
  EXPECT_EQ(
      scale("f8E4M3FN", "f8E8M0FNU", "", {{448}, {449, kNaN}, {}, {kInf}}),
      Bits({127, 128, 0, 0}));
  EXPECT_EQ(scale("f8E4M3FNUZ", "f32", ", power_of_two = true", {{225}}),
            Bits({bitsOf(2)}));
}

TEST_F(QuantizeTest, ExponentStepsAtAMantissaOf175) {
  EXPECT_EQ(scale("f4E2M1FN", "f8E8M0FNU", ", rule = exponent",
                  {{6.9, -0.5, 0.25, 0.75, 5, 2.5}, {7}, {}, {1e-39}}),
            Bits({127, 128, 0, 0}));
  EXPECT_EQ(codes, Bits({0x97, 0x20, 0x46, 0}));
}

TEST_F(QuantizeTest, ElementsWithNoNaNLeaveItToTheirScale) {
  EXPECT_EQ(scale("f4E2M1FN", "f8E8M0FNU", "", {{1, kNaN}, {6}, {-kInf}}),
            Bits({0xff, 127, 0xff}));
  EXPECT_EQ(codes, Bits({0, 0, 0, 0}));
}

TEST_F(QuantizeTest, AScaleOfZeroGivesZeros) {
  EXPECT_EQ(scale("f4E2M1FN", "f8E4M3FN", "", {{-1e-5}, {6.3}, {1e9}}),
            Bits({0, 0x38, 0x7e}));
  EXPECT_EQ(codes, Bits({0, 0, 0, 0}));
}

TEST_F(QuantizeTest, FindsOneScaleForTheTensor) {
  pass("rows", bf16, {2, 1, 64}, {{2}, {-896}});
  Evaluation evaluation = call("tensor<2x1x64xf8E4M3FN>, tensor<1xf32>", R"(
      %r:2 = mla.quantize %rows : !rows -> tensor<2x1x64xf8E4M3FN>, tensor<1xf32>
      return %r#0, %r#1 : tensor<2x1x64xf8E4M3FN>, tensor<1xf32>)");
  EXPECT_THAT(read(evaluation.results.at(0), 0, 64), ElementsAre(1, -448));
  EXPECT_THAT(read(evaluation.results.at(1)), ElementsAre(2));
}

/// Two pages of two rows: their codes, then for each a scale and a pad byte.
class CacheTest : public Fixture {
protected:
  static constexpr int64_t kPage = 2 * 66;
  std::string clauses = R"(paged tensor_scale(%factor : !factor)
      format(#mla.format<planes = [64, 2], segments = [<width = 64,
          type = f8E4M3FN, offset = 0,
          scale = <type = f8E8M0FNU, group = 64, offset = 64>>]>))";
  Tensor factor = pass("factor", f32, {1}, {{4}});
  Tensor slots = pass("slots", i32, {3}, {{-1, 3, 4}});
};

TEST_F(CacheTest, StoresPlaneByPlaneAndTouchesNothingElse) {
  pass("rows", bf16, {3, 1, 64}, {{1}, {8, 3584}, {1}});
  Tensor cache = pass("written", i8, {2, 2, 1, 66});
  llvm::fill(cache.getBytes(), 0x55);
  Bits expected(2 * kPage, 0x55);
  std::fill_n(&expected[kPage + 64], 64, 0);
  expected[kPage + 64] = 0x38;
  expected[kPage + 65] = 0x7e;
  expected[kPage + 128 + 2] = 128;
  Evaluation evaluation =
      call("", "mla.store_kv %rows to %written[%slots] " + clauses +
                   " : !rows, !written, !slots return");
  EXPECT_EQ(readBits(evaluation.written.at(0), 0, 2 * kPage), expected);
  EXPECT_THAT(cache.getBytes(), Each(0x55));
}

TEST_F(CacheTest, LoadsPlaneByPlane) {
  Tensor cache = pass("cache", i8, {2, 2, 1, 66});
  llvm::fill(cache.getBytes(), '\xff');
  cache.setInteger(kPage + 65, 0xbc);
  cache.setInteger(kPage + 128 + 2, 126);
  Evaluation evaluation =
      call("tensor<3x1x64xf16>",
           "%r = mla.load_kv %cache[%slots] " + clauses +
               " : !cache, !slots -> tensor<3x1x64xf16> return %r : "
               "tensor<3x1x64xf16>");
  EXPECT_THAT(read(evaluation.results.at(0), 1, 64), ElementsAre(0, -3, 0));
}

TEST_F(CacheTest, RoundsACodeTimesItsScalesOnce) {
  constexpr int kThree = 0x44;
  pass("cache", i8, {1, 1, 64}).setInteger(0, kThree);
  pass("scales", f32, {1, 1, 1}, {{0.3348}});
  pass("slots", i32, {1}, {{0}});
  Evaluation evaluation = call("tensor<1x1x64xbf16>", R"(
      %r = mla.load_kv %cache[%slots] scales(%scales : !scales)
          format(#mla.format<planes = [64], segments = [<width = 64,
              type = f8E4M3FN, offset = 0,
              scale = <type = f32, group = 64, offset = 0, apart = true>>]>)
          : !cache, !slots -> tensor<1x1x64xbf16>
      return %r : tensor<1x1x64xbf16>)");
  EXPECT_EQ(evaluation.results.at(0).values.getFloat(0), 1 + 0x1p-7);
}

} // namespace
} // namespace mlac::reference
