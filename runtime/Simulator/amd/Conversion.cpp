// Conversions to and from FP8 and FP4.

#include "runtime/Simulator/NarrowFloat.h"
#include "runtime/Simulator/amd/Wave.h"

namespace mlac::sim::amd {
namespace {

using Pair = std::array<float, 2>;

struct Format {
  Pair unpack(std::uint32_t word, unsigned place) const {
    word >>= 2 * bits * place;
    return {decode(word), decode(word >> bits)};
  }

  /// Keeps the rest of `word`.
  std::uint32_t pack(std::uint32_t word, unsigned place, Pair pair) const {
    unsigned shift = 2 * bits * place;
    std::uint32_t codes = encode(pair[0]) | encode(pair[1]) << bits;
    return (word & ~(((1U << 2 * bits) - 1) << shift)) | codes << shift;
  }

  unsigned bits;
  float (*decode)(std::uint8_t);
  std::uint8_t (*encode)(float);
};

std::uint8_t encodeFp4(float value) {
  if (std::isnan(value))
    violate("the simulator has no model of a NaN that becomes FP4");
  return encodeE2m1(value);
}

// FP8 overflows to NaN, as it does while MODE.FP16_OVFL is clear. Nothing that
// sets that bit has a model.
constexpr Format kFp8OfCdna3{8, decodeE4m3fnuz, encodeE4m3fnuz};
constexpr Format kFp8{8, decodeE4m3fn, encodeE4m3fn};
constexpr Format kFp4{4, decodeE2m1, encodeFp4};

/// Operands: result, four codes, the one to take.
auto widenOne(Format format) {
  return always([=](Thread &, Operands operands) {
    operands.set(0, format.decode(operands.getElement(1, operands.get(2), 8)));
  });
}

/// Operands: result, four codes, whether to take the upper two.
auto widenPair(Format format) {
  return always([=](Thread &, Operands operands) {
    operands.set(0, format.unpack(operands.get(1), operands.get(2)));
  });
}

/// Operands: result, two values, four codes, whether to replace the upper two.
auto narrowPair(Format format) {
  return always([=](Thread &, Operands operands) {
    operands.set(0,
                 format.pack(operands.get(3), operands.get(4),
                             {operands.get<float>(1), operands.get<float>(2)}));
  });
}

/// Only the exponent counts.
float getScale(std::uint32_t bits) { return decodeE8m0(bits >> 23); }

/// Qualifiers: the types to and from. Operands: result, codes, scale, the pair
/// to take.
Behavior decodeScaledWidening(const Qualifiers &qualifiers) {
  bool isF32 = qualifiers[0] == "f32";
  int fractionBits = qualifiers[0] == "bf16" ? 7 : 10;
  Format format = qualifiers[1] == "fp8" ? kFp8 : kFp4;
  return [=](Thread &, Operands operands) {
    Pair pair = format.unpack(operands.get(1), operands.get(3));
    for (float &value : pair)
      value *= getScale(operands.get(2));
    if (isF32)
      operands.set(0, pair);
    else
      operands.set(0, std::array{encodeNarrow(pair[0], fractionBits),
                                 encodeNarrow(pair[1], fractionBits)});
  };
}

/// Qualifiers: the types to and from. Operands: result, codes, two floats or
/// one pair of halves, the scale to divide by, the pair to replace.
Behavior decodeScaledNarrowing(const Qualifiers &qualifiers) {
  Format format = qualifiers[0] == "fp8" ? kFp8 : kFp4;
  bool isF32 = qualifiers[1] == "f32";
  auto *decodeHalf = qualifiers[1] == "bf16" ? decodeBf16 : decodeF16;
  unsigned scale = isF32 ? 4 : 3;
  return [=](Thread &, Operands operands) {
    Pair pair;
    for (unsigned i = 0; i < 2; ++i)
      pair[i] = (isF32 ? operands.get<float>(2 + i)
                       : decodeHalf(operands.getElement(2, i, 16))) /
                getScale(operands.get(scale));
    operands.set(0,
                 format.pack(operands.get(1), operands.get(scale + 1), pair));
  };
}

} // namespace

Models getConversionModels() {
  return {
      {"llvm.amdgcn.cvt.f32.fp8", widenOne(kFp8), kFromCdna4},
      {"llvm.amdgcn.cvt.f32.fp8", widenOne(kFp8OfCdna3)},
      {"llvm.amdgcn.cvt.pk.f32.fp8", widenPair(kFp8), kFromCdna4},
      {"llvm.amdgcn.cvt.pk.f32.fp8", widenPair(kFp8OfCdna3)},
      {"llvm.amdgcn.cvt.pk.fp8.f32", narrowPair(kFp8), kFromCdna4},
      {"llvm.amdgcn.cvt.pk.fp8.f32", narrowPair(kFp8OfCdna3)},
      {"llvm.amdgcn.cvt.scalef32.pk.(f32|f16|bf16).(fp8|fp4)",
       decodeScaledWidening, kFromCdna4},
      {"llvm.amdgcn.cvt.scalef32.pk.(fp8|fp4).(f32|f16|bf16)",
       decodeScaledNarrowing, kFromCdna4},
  };
}

} // namespace mlac::sim::amd
