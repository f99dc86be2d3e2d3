// MFMA from FP8 or FP4 elements that share an exponent in blocks of 32.

#include "runtime/Simulator/NarrowFloat.h"
#include "runtime/Simulator/amd/Accumulator.h"

namespace mlac::sim::amd {
namespace {

/// The elements under one scale. A lane holds as many, though in FP8 not the
/// same ones.
constexpr unsigned kBlock = 32;

/// Where an instruction has A or B, and what goes with it.
struct Places {
  unsigned elements, format, scaleByte, scale;
};

/// A by rows, or B by columns.
template <unsigned Side>
struct Factor {
  static constexpr unsigned kBlocks = kWaveSize / Side,
                            kDepth = kBlocks * kBlock;

  Factor(std::span<Thread> lanes, const Places &places) {
    enum : std::uint8_t { kE4m3 = 0, kE2m1 = 4 };
    Operands controls = lanes.front().getOperands();
    unsigned format = controls.get(places.format);
    if (format != kE4m3 && format != kE2m1)
      violate("the simulator has no model of the format ", format);
    unsigned byte = controls.get(places.scaleByte);
    if (byte > 3)
      violate("a scale is one of bytes 0 to 3, not ", byte);

    unsigned bits = format == kE4m3 ? 8 : 4;
    auto *decode = format == kE4m3 ? decodeE4m3fn : decodeE2m1;
    // The lanes take turns along k, four registers at a time.
    unsigned turn = 128 / bits;
    for (const Thread &lane : lanes) {
      Operands operands = lane.getOperands();
      unsigned line = lane.getLane() % Side, part = lane.getLane() / Side;
      for (unsigned i = 0; i < kBlock; ++i)
        values[line][(i / turn * kBlocks + part) * turn + i % turn] =
            decode(operands.getElement(places.elements, i, bits));
      scales[line][part] =
          decodeE8m0(operands.getElement(places.scale, byte, 8));
    }
  }

  Matrix<Side, kDepth> values;
  Matrix<Side, kBlocks> scales;
};

template <unsigned Side>
void multiply(const Factor<Side> &a, const Factor<Side> &b,
              Matrix<Side, Side> &d) {
  for (unsigned m = 0; m < Side; ++m)
    for (unsigned n = 0; n < Side; ++n)
      for (unsigned block = 0; block < Factor<Side>::kBlocks; ++block) {
        float sum = 0;
        for (unsigned k = block * kBlock; k < (block + 1) * kBlock; ++k)
          sum += a.values[m][k] * b.values[n][k];
        d[m][n] += applyScales(sum, a.scales[m][block], b.scales[n][block]);
      }
}

/// Qualifiers: the registers of A and of B. Operands: D, A, B, C, the formats
/// of A and B, and for each of the two a byte's number and a word of scales.
template <unsigned Side>
Behavior decodeProduct(const Qualifiers &qualifiers) {
  using Sums = Accumulator<Side>;
  unsigned b = Sums::kSlots + std::stoul(qualifiers[0]) / 2;
  unsigned c = b + std::stoul(qualifiers[1]) / 2;
  unsigned rest = c + Sums::kSlots;
  Places ofA{Sums::kSlots, rest, rest + 2, rest + 3};
  Places ofB{b, rest + 1, rest + 4, rest + 5};
  return onWholeWave([=](Thread &, std::span<Thread> lanes) {
    Sums sums(lanes, c);
    multiply<Side>({lanes, ofA}, {lanes, ofB}, sums.values);
    sums.write(lanes);
  });
}

} // namespace

Models getScaledMfmaModels() {
  return {
      {"llvm.amdgcn.mfma.scale.f32.16x16x128.f8f6f4.v([468])i32.v([468])i32",
       decodeProduct<16>, kFromCdna4},
      {"llvm.amdgcn.mfma.scale.f32.32x32x64.f8f6f4.v([468])i32.v([468])i32",
       decodeProduct<32>, kFromCdna4},
  };
}

} // namespace mlac::sim::amd
