// mma.sync on a 16x16 A and a 16x8 B of 16-bit elements, with f32 accumulators.
//
// All three matrices are cut into 8x8 squares, down and then across. Lane
// 4r + c holds elements 2c and 2c + 1 of row r of each square; for B, of
// column r.

#include "runtime/simulator/Matrix.h"
#include "runtime/simulator/Model.h"
#include "runtime/simulator/NarrowFloat.h"

namespace mlac::sim::nvidia {
namespace {

constexpr unsigned kSide = 8;
constexpr unsigned kRows = 16, kColumns = 8, kDepth = 16;

/// Where each matrix's registers start among the operands.
constexpr unsigned kD = 0, kA = 4, kB = 8, kC = 10;

template <float (*Decode)(std::uint16_t)>
void multiply(std::span<Thread> lanes) {
  Matrix<kRows, kDepth> a;
  Matrix<kDepth, kColumns> b;
  Matrix<kRows, kColumns> d;
  for (const Thread &lane : lanes) {
    Operands operands = lane.getOperands();
    unsigned line = lane.getLane() / 4;
    for (unsigned half = 0; half < 2; ++half) {
      unsigned along = lane.getLane() % 4 * 2 + half;
      for (unsigned square = 0; square < 4; ++square)
        a[square % 2 * kSide + line][square / 2 * kSide + along] =
            Decode(operands.get(kA + square) >> 16 * half);
      for (unsigned square = 0; square < 2; ++square) {
        b[square * kSide + along][line] =
            Decode(operands.get(kB + square) >> 16 * half);
        d[square * kSide + line][along] =
            operands.get<float>(kC + 2 * square + half);
      }
    }
  }

  accumulateProduct(a, b, d);

  for (const Thread &lane : lanes)
    for (unsigned element = 0; element < 4; ++element)
      lane.getOperands().set(kD + element,
                             d[element / 2 * kSide + lane.getLane() / 4]
                              [lane.getLane() % 4 * 2 + element % 2]);
}

template <float (*Decode)(std::uint16_t)>
void mma(Thread &thread, Operands) {
  thread.meet(kAllLanes, [&] {
    thread.getWarp().requireEveryLane();
    multiply<Decode>(thread.getWarp().lanes);
  });
}

} // namespace

Models getMmaModels() {
  return {
      {"llvm.nvvm.mma.m16n8k16.row.col.bf16", always(mma<decodeBf16>)},
      // With f16 inputs, the name gives the types of D and C instead.
      {"llvm.nvvm.mma.m16n8k16.row.col.f32.f32", always(mma<decodeF16>)},
  };
}

} // namespace mlac::sim::nvidia
