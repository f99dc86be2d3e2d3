// mma.sync on 16 rows of A and 8 columns of B, each of 32 bytes, with f32
// accumulators.
//
// A is cut into blocks of 8 rows of 16 bytes, down and then across. Lane 4r + c
// holds word c of row r of each block; for B, of column r. Of the accumulator's
// two 8x8 squares it holds elements 2c and 2c + 1 of row r.

#include "runtime/Simulator/Matrix.h"
#include "runtime/Simulator/Model.h"
#include "runtime/Simulator/NarrowFloat.h"

namespace mlac::sim::nvidia {
namespace {

constexpr unsigned kSide = 8;
constexpr unsigned kRows = 16, kColumns = 8;

/// Where each matrix's registers start among the operands.
constexpr unsigned kD = 0, kA = 4, kB = 8, kC = 10;

template <auto Decode>
void multiply(std::span<Thread> lanes) {
  constexpr unsigned kBits = getBits(Decode), kPerWord = 32 / kBits;
  constexpr unsigned kBlockDepth = 4 * kPerWord, kDepth = 2 * kBlockDepth;
  Matrix<kRows, kDepth> a;
  Matrix<kDepth, kColumns> b;
  Matrix<kRows, kColumns> d;
  for (const Thread &lane : lanes) {
    Operands operands = lane.getOperands();
    unsigned line = lane.getLane() / 4, word = lane.getLane() % 4;
    for (unsigned index = 0; index < kPerWord; ++index) {
      unsigned along = word * kPerWord + index;
      for (unsigned block = 0; block < 4; ++block)
        a[block % 2 * kSide + line][block / 2 * kBlockDepth + along] =
            Decode(operands.get(kA + block) >> kBits * index);
      for (unsigned block = 0; block < 2; ++block)
        b[block * kBlockDepth + along][line] =
            Decode(operands.get(kB + block) >> kBits * index);
    }
    for (unsigned element = 0; element < 4; ++element)
      d[element / 2 * kSide + line][word * 2 + element % 2] =
          operands.get<float>(kC + element);
  }

  accumulateProduct(a, b, d);

  for (const Thread &lane : lanes)
    for (unsigned element = 0; element < 4; ++element)
      lane.getOperands().set(kD + element,
                             d[element / 2 * kSide + lane.getLane() / 4]
                              [lane.getLane() % 4 * 2 + element % 2]);
}

template <auto Decode>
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
      {"llvm.nvvm.mma.m16n8k32.row.col.f32.e4m3.e4m3.f32",
       always(mma<decodeE4m3fn>), R"(sm_(89|90|1\d\d)[af]?)"},
  };
}

} // namespace mlac::sim::nvidia
