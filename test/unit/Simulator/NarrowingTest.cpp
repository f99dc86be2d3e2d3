// Conversions to FP8 and FP4, against LLVM's own floating point.

#include "test/unit/Simulator/Codes.h"
#include "test/unit/Simulator/Kernel.h"

#include "llvm/Support/FormatVariadic.h"

#include <bit>
#include <cmath>

using namespace mlac::test;
using llvm::APFloat;
using llvm::formatv;
using testing::HasSubstr;

namespace {

/// Every code of FP8 and FP4, every tie between two, and values beyond their
/// ranges. bf16 and f16 hold all of them exactly.
std::vector<float> getSamples() {
  std::vector<float> samples = {0, INFINITY};
  for (int exponent = -13; exponent < 11; ++exponent)
    for (int steps = 32; steps < 64; ++steps)
      samples.push_back(std::ldexp(steps, exponent - 5));
  return samples;
}

std::vector<float> getSamplesAndNan() {
  std::vector<float> samples = getSamples();
  samples.push_back(NAN);
  return samples;
}

/// Runs `code`, which makes the i32 %y from the floats %a and %b. They are also
/// in the vector %pair. Each sample is %a once, and its negation %b.
void checkSamples(const std::string &code, const char *chip,
                  const std::vector<float> &samples,
                  llvm::function_ref<uint32_t(float a, float b)> expected) {
  SCOPED_TRACE(code);
  Kernel kernel(samples.size(), R"(
    %at = getelementptr <2 x float>, ptr addrspace(1) %in, i32 %tid
    %pair = load <2 x float>, ptr addrspace(1) %at
    %a = extractelement <2 x float> %pair, i32 0
    %b = extractelement <2 x float> %pair, i32 1
  )" + code + "\nstore i32 %y, ptr %target",
                chip);
  auto getB = [&](size_t i) { return -samples[(i + 40) % samples.size()]; };
  kernel.in.clear();
  for (auto [i, a] : llvm::enumerate(samples))
    llvm::append_values(kernel.in, std::bit_cast<uint32_t>(a),
                        std::bit_cast<uint32_t>(getB(i)));
  kernel.expectOutput(
      [&](uint32_t i) { return expected(samples[i], getB(i)); });
}

uint32_t saturate(const llvm::fltSemantics &format, double value) {
  double largest = APFloat::getLargest(format).convertToDouble();
  return encode(format, std::clamp(value, -largest, largest));
}

/// Checks a call that makes an i16, and that the chip `before` lacks it.
void checkNvidia(const std::string &call, const char *chip, const char *before,
                 const std::vector<float> &samples,
                 llvm::function_ref<uint32_t(float a, float b)> expected) {
  std::string code =
      "%halves = fptrunc <2 x float> %pair to <2 x half>\n%codes = call i16 " +
      call + "\n%y = zext i16 %codes to i32";
  checkSamples(code, chip, samples, expected);
  Kernel(1, R"(
    %pair = bitcast i64 0 to <2 x float>
    %a = bitcast i32 0 to float
    %b = bitcast i32 0 to float
  )" + code,
         before)
      .expectFault(HasSubstr("lacks this instruction"));
}

TEST(Narrowing, NvidiaSaturatesFp8) {
  auto pack = [](float upper, float lower) {
    auto narrow = [](float value) {
      return std::isnan(value) ? 0x7f
                               : saturate(APFloat::Float8E4M3FN(), value);
    };
    return narrow(upper) << 8 | narrow(lower);
  };
  for (
      const char *call :
      {"@llvm.nvvm.ff.to.e4m3x2.rn(float %a, float %b)",
       R"(asm "cvt.rn.satfinite.e4m3x2.f32 $0, $1, $2;", "=h,f,f"(float %a, float %b))"})
    checkNvidia(call, "sm_89", "sm_86", getSamplesAndNan(), pack);
  checkNvidia("@llvm.nvvm.f16x2.to.e4m3x2.rn(<2 x half> %halves)", "sm_90a",
              "sm_86", getSamplesAndNan(),
              [&](float a, float b) { return pack(b, a); });
}

TEST(Narrowing, NvidiaSaturatesFp4AndMakesNanSix) {
  auto narrow = [](float value) {
    return saturate(APFloat::Float4E2M1FN(), std::isnan(value) ? 6 : value);
  };
  for (const char *chip : {"sm_100a", "sm_120a"})
    checkNvidia("@llvm.nvvm.ff.to.e2m1x2.rn.satfinite(float %a, float %b)",
                chip, "sm_90a", getSamplesAndNan(),
                [&](float a, float b) { return narrow(a) << 4 | narrow(b); });
}

TEST(Narrowing, NvidiaRoundsScalesUpOrDown) {
  std::vector<float> samples = {0,         0x1p-149F,  0x1p-127F, 0x1.8p-127F,
                                0x1p-126F, 0.75,       1,         0x1.000002p0F,
                                0x1p127F,  0x1.8p127F, INFINITY,  NAN};
  for (bool roundsUp : {false, true}) {
    auto narrow = [&](float value) -> uint32_t {
      if (std::isnan(value))
        return 0xff;
      double exponent = std::log2(std::fabs(double{value}));
      return 127 +
             std::clamp(roundsUp ? std::ceil(exponent) : std::floor(exponent),
                        -127.0, 127.0);
    };
    checkNvidia(
        formatv("@llvm.nvvm.ff.to.ue8m0x2.{0}.satfinite(float %a, float %b)",
                roundsUp ? "rp" : "rz"),
        "sm_100a", "sm_90a", samples,
        [&](float a, float b) { return narrow(a) << 8 | narrow(b); });
  }
}

TEST(Narrowing, AmdOverflowsItsOwnFp8ToNan) {
  for (auto [chip, format] : {std::pair{"gfx942", &APFloat::Float8E4M3FNUZ()},
                              {"gfx950", &APFloat::Float8E4M3FN()}})
    for (unsigned word : {0, 1})
      checkSamples(formatv("%y = call i32 @llvm.amdgcn.cvt.pk.fp8.f32(float "
                           "%a, float %b, i32 u0x12345678, i1 {0})",
                           word),
                   chip, getSamplesAndNan(), [&](float a, float b) {
                     uint32_t codes = encode(*format, a) | encode(*format, b)
                                                               << 8;
                     return word ? codes << 16 | 0x5678 : 0x12340000 | codes;
                   });
}

/// The name of each source type, code that prepares it, and its operands.
const std::tuple<const char *, const char *, const char *> kSources[] = {
    {"f32", "", "float %a, float %b"},
    {"bf16", "%narrow = fptrunc <2 x float> %pair to <2 x bfloat>",
     "<2 x bfloat> %narrow"},
    {"f16", "%narrow = fptrunc <2 x float> %pair to <2 x half>",
     "<2 x half> %narrow"}};

TEST(Narrowing, AmdDividesFp8ByTheExponentOfAScale) {
  for (auto [name, prepare, operands] : kSources)
    checkSamples(formatv(R"({1}
      %halves = call <2 x i16> @llvm.amdgcn.cvt.scalef32.pk.fp8.{0}(
          <2 x i16> <i16 u0x5678, i16 u0x1234>, {2}, float -3.0, i1 true)
      %y = bitcast <2 x i16> %halves to i32)",
                         name, prepare, operands),
                 "gfx950", getSamples(), [](float a, float b) {
                   return encode(APFloat::Float8E4M3FN(), b / 2) << 24 |
                          encode(APFloat::Float8E4M3FN(), a / 2) << 16 | 0x5678;
                 });
}

TEST(Narrowing, AmdSaturatesFp4) {
  for (auto [name, prepare, operands] : kSources)
    checkSamples(formatv(R"({1}
      %y = call i32 @llvm.amdgcn.cvt.scalef32.pk.fp4.{0}(i32 u0x12345678, {2}, float 0.375, i32 2))",
                         name, prepare, operands),
                 "gfx950", getSamples(), [](float a, float b) {
                   return saturate(APFloat::Float4E2M1FN(), b * 4) << 20 |
                          saturate(APFloat::Float4E2M1FN(), a * 4) << 16 |
                          0x12005678;
                 });
}

TEST(Narrowing, AmdRefusesWhatIsNotKnown) {
  const char *code =
      "call i32 @llvm.amdgcn.cvt.scalef32.pk.fp4.f32(i32 0, float "
      "0x7FF8000000000000, float 1.0, float 1.0, i32 0)";
  Kernel(1, code, "gfx950")
      .expectFault(HasSubstr("no model of a NaN that becomes FP4"));
  Kernel(1, code, "gfx942")
      .expectFault(HasSubstr("gfx942 lacks this instruction"));
}

} // namespace
