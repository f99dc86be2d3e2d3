// What decoding a quantised cache takes, against LLVM's own floating point.

#include "test/unit/Simulator/Kernel.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/Support/FormatVariadic.h"

#include <bit>
#include <cmath>

using namespace mlac::test;
using llvm::APFloat;
using llvm::formatv;
using testing::HasSubstr;

namespace {

APFloat decode(const llvm::fltSemantics &format, uint32_t code) {
  return {format, llvm::APInt(32, code).trunc(APFloat::getSizeInBits(format))};
}

float toFloat(const llvm::fltSemantics &format, uint32_t code) {
  // LLVM converts the NaN of e8m0 to an infinity.
  APFloat value = decode(format, code);
  return value.isNaN() ? NAN : value.convertToFloat();
}

/// Runs `code`, which makes the <2 x float> %y from the i32 %x, on 256 inputs.
/// Zeros must have the right sign.
void checkPairs(
    const std::string &code, const char *chip,
    llvm::function_ref<uint32_t(uint32_t)> input,
    llvm::function_ref<float(uint32_t x, unsigned element)> expected) {
  Kernel kernel(256, "%x = load i32, ptr addrspace(1) %source\n" + code + R"(
    %pair = getelementptr <2 x float>, ptr %out, i32 %tid
    store <2 x float> %y, ptr %pair)",
                chip);
  for (auto [index, word] : llvm::enumerate(kernel.in))
    word = input(index);
  kernel.out.resize(512);
  ASSERT_EQ(kernel.run(), "");
  for (auto [index, word] : llvm::enumerate(kernel.out)) {
    float wanted = expected(kernel.in[index / 2], index % 2);
    if (std::isnan(wanted))
      ASSERT_TRUE(std::isnan(std::bit_cast<float>(word))) << index;
    else
      ASSERT_EQ(word, std::bit_cast<uint32_t>(wanted)) << index;
  }
}

/// Each byte takes every value, and no two are equal.
uint32_t everyCode(uint32_t i) { return i * 0x01010101 ^ 0xc5'3a'91'00; }

TEST(Conversion, NvidiaWidensEveryFp8Code) {
  const char *code = R"(
    %codes = trunc i32 %x to i16
    %halves = call <2 x half> @llvm.nvvm.e4m3x2.to.f16x2.rn(i16 %codes)
    %y = fpext <2 x half> %halves to <2 x float>)";
  checkPairs(code, "sm_89", everyCode, [](uint32_t x, unsigned element) {
    return toFloat(APFloat::Float8E4M3FN(), x >> 8 * element);
  });
  Kernel(1, std::string("%x = add i32 0, 0") + code, "sm_86")
      .expectFault(HasSubstr("sm_86 lacks this instruction"));
}

TEST(Conversion, NvidiaWidensFp4AndScales) {
  for (auto [name, type, format] :
       {std::tuple{"e2m1x2.to.f16x2.rn", "half", &APFloat::Float4E2M1FN()},
        {"ue8m0x2.to.bf16x2", "bfloat", &APFloat::Float8E8M0FNU()}}) {
    std::string code = formatv(R"(
      %codes = trunc i32 %x to i16
      %wide = call <2 x {1}> @llvm.nvvm.{0}(i16 %codes)
      %y = fpext <2 x {1}> %wide to <2 x float>)",
                               name, type);
    for (const char *chip : {"sm_100a", "sm_120a"})
      checkPairs(code, chip, everyCode, [&](uint32_t x, unsigned element) {
        return toFloat(*format, x >> APFloat::getSizeInBits(*format) * element);
      });
    Kernel(1, "%x = add i32 0, 0" + code, "sm_90a")
        .expectFault(HasSubstr("sm_90a lacks this instruction"));
  }
}

TEST(Conversion, AmdWidensItsOwnFp8) {
  for (auto [chip, format] : {std::pair{"gfx942", &APFloat::Float8E4M3FNUZ()},
                              {"gfx950", &APFloat::Float8E4M3FN()}})
    for (unsigned word : {0, 1})
      checkPairs(formatv("%y = call <2 x float> "
                         "@llvm.amdgcn.cvt.pk.f32.fp8(i32 %x, i1 {0})",
                         word),
                 chip, everyCode, [&](uint32_t x, unsigned element) {
                   return toFloat(*format, x >> (16 * word + 8 * element));
                 });
}

TEST(Conversion, AmdScalesFp4ByAnExponent) {
  // The codes serve as the scale too, whose sign and fraction must not count.
  auto widen = [](unsigned byte) -> std::string {
    return formatv(R"(
      %scale = bitcast i32 %x to float
      %y = call <2 x float> @llvm.amdgcn.cvt.scalef32.pk.f32.fp4(i32 %x, float %scale, i32 {0}))",
                   byte);
  };
  auto everyScale = [](uint32_t i) {
    return (everyCode(i) & 0x807fffff) | i << 23;
  };
  for (unsigned byte : {0, 3})
    checkPairs(widen(byte), "gfx950", everyScale,
               [&](uint32_t x, unsigned element) {
                 return toFloat(APFloat::Float4E2M1FN(),
                                x >> (8 * byte + 4 * element)) *
                        toFloat(APFloat::Float8E8M0FNU(), x >> 23);
               });
  Kernel(1, "%x = add i32 0, 0" + widen(0), "gfx942")
      .expectFault(HasSubstr("gfx942 lacks this instruction"));
}

TEST(Conversion, AmdWidensOneByte) {
  const char *code = R"(
    %second = call float @llvm.amdgcn.cvt.f32.fp8(i32 %x, i32 1)
    %fourth = call float @llvm.amdgcn.cvt.f32.fp8(i32 %x, i32 3)
    %half = insertelement <2 x float> poison, float %second, i32 0
    %y = insertelement <2 x float> %half, float %fourth, i32 1)";
  for (auto [chip, format] : {std::pair{"gfx942", &APFloat::Float8E4M3FNUZ()},
                              {"gfx950", &APFloat::Float8E4M3FN()}})
    checkPairs(code, chip, everyCode, [&](uint32_t x, unsigned element) {
      return toFloat(*format, x >> (8 + 16 * element));
    });
}

TEST(Conversion, AmdScalesIntoEachWideType) {
  // The scales reach past both ends of f16's range. The codes are the top pair.
  auto input = [](uint32_t i) { return i * 0x01030000 + 100 + i % 47; };
  for (auto [name, type, wide] :
       {std::tuple{"f32", "float", &APFloat::IEEEsingle()},
        {"bf16", "bfloat", &APFloat::BFloat()},
        {"f16", "half", &APFloat::IEEEhalf()}})
    for (unsigned bits : {8, 4})
      checkPairs(formatv(R"(
        %exponent = shl i32 %x, 23
        %scale = bitcast i32 %exponent to float
        %wide = call <2 x {1}> @llvm.amdgcn.cvt.scalef32.pk.{0}.fp{2}(i32 %x, float %scale, {3})
        %y = {4} <2 x {1}> %wide to <2 x float>)",
                         name, type, bits, bits == 8 ? "i1 true" : "i32 3",
                         wide == &APFloat::IEEEsingle() ? "bitcast" : "fpext"),
                 "gfx950", input, [&](uint32_t x, unsigned element) {
                   APFloat value(toFloat(bits == 8 ? APFloat::Float8E4M3FN()
                                                   : APFloat::Float4E2M1FN(),
                                         x >> (32 - (2 - element) * bits)) *
                                 toFloat(APFloat::Float8E8M0FNU(), x));
                   bool isInexact = false;
                   value.convert(*wide, APFloat::rmNearestTiesToEven,
                                 &isInexact);
                   return value.convertToFloat();
                 });
}

/// Decoding in software puts a code in the low bits and scales it up.
TEST(Conversion, NarrowProductsKeepSubnormals) {
  for (auto [type, format, large, small] :
       {std::tuple{"bfloat", &APFloat::BFloat(), 0x7b80, 0x3ec0},
        {"half", &APFloat::IEEEhalf(), 0x5c00, 0x3600}})
    checkPairs(
        formatv(R"(
      %codes = bitcast i32 %x to <2 x {0}>
      %factors = bitcast i32 {1} to <2 x {0}>
      %product = fmul <2 x {0}> %codes, %factors
      %y = fpext <2 x {0}> %product to <2 x float>)",
                type, small << 16 | large),
        "sm_80", [](uint32_t i) { return i * 0x10001 | 0x80000000; },
        [&](uint32_t x, unsigned element) {
          return (decode(*format, x >> 16 * element) *
                  decode(*format, element ? small : large))
              .convertToFloat();
        });
}

TEST(Conversion, CountsLeadingZeros) {
  Kernel(32, R"(
    %y = call i32 @llvm.ctlz.i32(i32 %tid, i1 false)
    store i32 %y, ptr %target)")
      .expectOutput([](uint32_t i) { return std::countl_zero(i); });
}

} // namespace
