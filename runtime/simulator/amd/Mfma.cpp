// MFMA on 16x16 results from 16-bit or FP8 elements, and the transposing read
// of LDS that feeds it.

#include "runtime/simulator/Matrix.h"
#include "runtime/simulator/NarrowFloat.h"
#include "runtime/simulator/amd/Wave.h"

namespace mlac::sim::amd {
namespace {

constexpr unsigned kSide = 16;

/// What one slot holds.
using FourElements = std::array<std::uint16_t, 4>;
using TwoFloats = std::array<float, 2>;

/// Operands: D, A, B, C, and three controls that broadcast blocks or lanes.
///
/// Lane 16g + i holds the g-th quarter of row i of A, and of column i of B, C
/// and D.
template <unsigned Depth, auto Decode>
void multiply(Thread &thread, std::span<Thread> lanes) {
  constexpr unsigned kBits = getBits(Decode), kPerSlot = 64 / kBits;
  constexpr unsigned kInputSlots = Depth / 4 / kPerSlot;
  constexpr unsigned kA = 2, kB = kA + kInputSlots, kC = kB + kInputSlots;
  for (unsigned control = kC + 2; control < kC + 5; ++control)
    if (thread.getOperands().get(control))
      violate("the simulator has no model of cbsz, abid or blgp");

  Matrix<kSide, Depth> a;
  Matrix<Depth, kSide> b;
  Matrix<kSide, kSide> d;
  for (const Thread &lane : lanes) {
    Operands operands = lane.getOperands();
    unsigned line = lane.getLane() % kSide, quarter = lane.getLane() / kSide;
    for (unsigned i = 0; i < Depth / 4; ++i) {
      unsigned k = quarter * Depth / 4 + i;
      a[line][k] =
          Decode(operands.get<Slot>(kA + i / kPerSlot) >> i % kPerSlot * kBits);
      b[k][line] =
          Decode(operands.get<Slot>(kB + i / kPerSlot) >> i % kPerSlot * kBits);
    }
    for (unsigned i = 0; i < 4; ++i)
      d[quarter * 4 + i][line] = operands.get<TwoFloats>(kC + i / 2)[i % 2];
  }

  accumulateProduct(a, b, d);

  for (const Thread &lane : lanes)
    for (unsigned slot = 0; slot < 2; ++slot) {
      unsigned column = lane.getLane() % kSide;
      unsigned row = lane.getLane() / kSide * 4 + slot * 2;
      lane.getOperands().set(slot,
                             TwoFloats{d[row][column], d[row + 1][column]});
    }
}

template <unsigned Depth, auto Decode>
auto mfma() {
  return always(onWholeWave(multiply<Depth, Decode>));
}

/// Operands: result, address. The elements that a row of lanes points to are a
/// 4x16 matrix, by rows, and each lane gets one column.
void readTransposed(Thread &thread, std::span<Thread> lanes) {
  constexpr unsigned kBytes = sizeof(FourElements);
  SharedMemory &shared = thread.getBlock().getShared();
  for (unsigned first = 0; first < kWaveSize; first += kRowSize) {
    std::array<std::array<std::uint16_t, kRowSize>, 4> rows;
    for (std::size_t i = 0; i < kRowSize; ++i)
      std::memcpy(&rows[i / 4][i % 4 * 4],
                  shared.access(thread.getAccessor(), AccessKind::Read,
                                lanes[first + i].getOperands().get(1), kBytes,
                                kBytes),
                  kBytes);
    for (unsigned i = 0; i < kRowSize; ++i)
      lanes[first + i].getOperands().set(
          0, FourElements{rows[0][i], rows[1][i], rows[2][i], rows[3][i]});
  }
}

} // namespace

Models getMfmaModels() {
  return {
      {"llvm.amdgcn.mfma.f32.16x16x16bf16.1k", mfma<16, decodeBf16>()},
      {"llvm.amdgcn.mfma.f32.16x16x16f16", mfma<16, decodeF16>()},
      {"llvm.amdgcn.mfma.f32.16x16x32.bf16", mfma<32, decodeBf16>(),
       kFromCdna4},
      {"llvm.amdgcn.mfma.f32.16x16x32.f16", mfma<32, decodeF16>(), kFromCdna4},
      {"llvm.amdgcn.mfma.f32.16x16x32.fp8.fp8", mfma<32, decodeE4m3fn>(),
       kFromCdna4},
      {"llvm.amdgcn.mfma.f32.16x16x32.fp8.fp8", mfma<32, decodeE4m3fnuz>()},
      {"llvm.amdgcn.ds.read.tr16.b64.v4(?:i|f|bf)16",
       always(onWholeWave(readTransposed)), kFromCdna4},
  };
}

} // namespace mlac::sim::amd
