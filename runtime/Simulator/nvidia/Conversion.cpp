// Conversions of pairs, to and from narrow formats. The first of two sources,
// or the upper half of one, goes to the upper half of the result.

#include "runtime/Simulator/Model.h"
#include "runtime/Simulator/NarrowFloat.h"

namespace mlac::sim::nvidia {
namespace {

using Encode = std::uint32_t (*)(float);

std::uint32_t roundToBf16(float value) { return encodeNarrow(value, 7); }
std::uint32_t roundToF16(float value) { return encodeNarrow(value, 10); }

std::uint32_t saturateToE4m3(float value) {
  constexpr float kLargest = 448;
  return std::isnan(value)
             ? 0x7f
             : encodeE4m3fn(std::clamp(value, -kLargest, kLargest));
}

/// The format has no NaN, so one becomes the largest positive number.
std::uint32_t saturateToE2m1(float value) {
  return encodeE2m1(std::isnan(value) ? INFINITY : value);
}

/// Ignores the sign.
template <bool RoundsUp>
std::uint32_t saturateToE8m0(float value) {
  if (std::isnan(value))
    return 0xff;
  float magnitude = std::clamp(std::fabs(value), 0x1p-127F, 0x1p127F);
  std::uint32_t code = std::ilogb(magnitude) + 127;
  return code + (RoundsUp && decodeE8m0(code) < magnitude);
}

/// Operands: a result with two codes of `bits` each, and two f32.
auto narrowFloats(Encode encode, unsigned bits) {
  return always([=](Thread &, Operands operands) {
    operands.set(0, encode(operands.get<float>(1)) << bits |
                        encode(operands.get<float>(2)));
  });
}

/// Operands: a result with two codes of `toBits` each, and a source with two of
/// `fromBits`.
template <typename Bits>
auto convertPair(float (*decode)(Bits), unsigned fromBits, Encode encode,
                 unsigned toBits) {
  return always([=](Thread &, Operands operands) {
    auto convert = [&](unsigned half) {
      return encode(decode(operands.getElement(1, half, fromBits)));
    };
    operands.set(0, convert(1) << toBits | convert(0));
  });
}

} // namespace

Models getConversionModels() {
  constexpr const char *kWithFp8 = R"(sm_(89|90|1\d\d)[af]?)";
  constexpr const char *kWithFp4 = R"(sm_1\d\d[af])";
  return {
      {"llvm.nvvm.ff2bf16x2.rn|cvt.rn.bf16x2.f32",
       narrowFloats(roundToBf16, 16)},
      {"llvm.nvvm.ff2f16x2.rn|cvt.rn.f16x2.f32", narrowFloats(roundToF16, 16)},
      {"llvm.nvvm.ff.to.e4m3x2.rn|cvt.rn.satfinite.e4m3x2.f32",
       narrowFloats(saturateToE4m3, 8), kWithFp8},
      {"llvm.nvvm.f16x2.to.e4m3x2.rn",
       convertPair(decodeF16, 16, saturateToE4m3, 8), kWithFp8},
      {"llvm.nvvm.e4m3x2.to.f16x2.rn|cvt.rn.f16x2.e4m3x2",
       convertPair(decodeE4m3fn, 8, roundToF16, 16), kWithFp8},
      {"llvm.nvvm.ff.to.e2m1x2.rn.satfinite", narrowFloats(saturateToE2m1, 4),
       kWithFp4},
      {"llvm.nvvm.e2m1x2.to.f16x2.rn",
       convertPair(decodeE2m1, 4, roundToF16, 16), kWithFp4},
      {"llvm.nvvm.ff.to.ue8m0x2.rz.satfinite",
       narrowFloats(saturateToE8m0<false>, 8), kWithFp4},
      {"llvm.nvvm.ff.to.ue8m0x2.rp.satfinite",
       narrowFloats(saturateToE8m0<true>, 8), kWithFp4},
      {"llvm.nvvm.ue8m0x2.to.bf16x2",
       convertPair(decodeE8m0, 8, roundToBf16, 16), kWithFp4},
  };
}

} // namespace mlac::sim::nvidia
