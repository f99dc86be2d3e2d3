// MFMA to f32, from 16-bit or FP8 elements.

#include "runtime/Simulator/NarrowFloat.h"
#include "runtime/Simulator/amd/Accumulator.h"

namespace mlac::sim::amd {
namespace {

/// Operands: D, A, B, C, and three controls that broadcast blocks or lanes.
///
/// Lane `Side * g + i` holds the g-th part of row i of A, and of column i of B.
template <unsigned Side, unsigned Depth, auto Decode>
void multiply(Thread &thread, std::span<Thread> lanes) {
  using Sums = Accumulator<Side>;
  constexpr unsigned kBits = getBits(Decode), kPerLane = Depth / Sums::kRuns;
  constexpr unsigned kInputSlots = kPerLane * kBits / 64;
  constexpr unsigned kA = Sums::kSlots, kB = kA + kInputSlots,
                     kC = kB + kInputSlots;
  for (unsigned control = 0; control < 3; ++control)
    if (thread.getOperands().get(kC + Sums::kSlots + control))
      violate("the simulator has no model of cbsz, abid or blgp");

  Matrix<Side, Depth> a;
  Matrix<Depth, Side> b;
  for (const Thread &lane : lanes) {
    Operands operands = lane.getOperands();
    unsigned line = lane.getLane() % Side, part = lane.getLane() / Side;
    for (unsigned i = 0; i < kPerLane; ++i) {
      a[line][part * kPerLane + i] = Decode(operands.getElement(kA, i, kBits));
      b[part * kPerLane + i][line] = Decode(operands.getElement(kB, i, kBits));
    }
  }
  Sums sums(lanes, kC);
  accumulateProduct(a, b, sums.values);
  sums.write(lanes);
}

template <unsigned Side, unsigned Depth, auto Decode>
auto mfma() {
  return always(onWholeWave(multiply<Side, Depth, Decode>));
}

} // namespace

Models getMfmaModels() {
  return {
      {"llvm.amdgcn.mfma.f32.16x16x16bf16.1k", mfma<16, 16, decodeBf16>()},
      {"llvm.amdgcn.mfma.f32.16x16x16f16", mfma<16, 16, decodeF16>()},
      {"llvm.amdgcn.mfma.f32.16x16x32.bf16", mfma<16, 32, decodeBf16>(),
       kFromCdna4},
      {"llvm.amdgcn.mfma.f32.16x16x32.f16", mfma<16, 32, decodeF16>(),
       kFromCdna4},
      {"llvm.amdgcn.mfma.f32.16x16x32.fp8.fp8", mfma<16, 32, decodeE4m3fn>(),
       kFromCdna4},
      {"llvm.amdgcn.mfma.f32.16x16x32.fp8.fp8", mfma<16, 32, decodeE4m3fnuz>()},
      {"llvm.amdgcn.mfma.f32.32x32x16.fp8.fp8", mfma<32, 16, decodeE4m3fn>(),
       kFromCdna4},
      {"llvm.amdgcn.mfma.f32.32x32x16.fp8.fp8", mfma<32, 16, decodeE4m3fnuz>()},
  };
}

} // namespace mlac::sim::amd
