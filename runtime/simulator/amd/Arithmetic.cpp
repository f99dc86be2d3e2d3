// Instructions that one lane computes from its registers.

#include "runtime/simulator/Block.h"
#include "runtime/simulator/NarrowFloat.h"

namespace mlac::sim::amd {
namespace {

/// The host's function stands in for the chip's, which knows no subnormals.
auto approximate(float (*function)(float)) {
  return always([function](Thread &, Operands operands) {
    operands.set(
        0, flushSubnormal(function(flushSubnormal(operands.get<float>(1)))));
  });
}

/// Operands: result, four codes, whether to take the upper two. The chip
/// decides which format they are in.
void widenFp8Pair(Thread &thread, Operands operands) {
  std::string_view chip = thread.getBlock().getImage().chip;
  auto *decode = chip == "gfx942" ? decodeE4m3fnuz : decodeE4m3fn;
  std::uint32_t pair = operands.get(1) >> (operands.get(2) ? 16 : 0);
  operands.set(0, std::array{decode(pair), decode(pair >> 8)});
}

/// Operands: result, eight codes, scale, the byte to take. Only the scale's
/// exponent counts.
void widenScaledFp4Pair(Thread &, Operands operands) {
  std::uint32_t pair = operands.get(1) >> 8 * operands.get(3);
  float scale = decodeE8m0(operands.get(2) >> 23);
  operands.set(
      0, std::array{decodeE2m1(pair) * scale, decodeE2m1(pair >> 4) * scale});
}

} // namespace

Models getArithmeticModels() {
  return {
      {"llvm.amdgcn.exp2.f32",
       approximate([](float x) { return std::exp2(x); })},
      {"llvm.amdgcn.log.f32",
       approximate([](float x) { return std::log2(x); })},
      {"llvm.amdgcn.rcp.f32", approximate([](float x) { return 1 / x; })},
      {"llvm.amdgcn.cvt.pk.f32.fp8", always(widenFp8Pair)},
      {"llvm.amdgcn.cvt.scalef32.pk.f32.fp4", always(widenScaledFp4Pair),
       "gfx950"},
  };
}

} // namespace mlac::sim::amd
