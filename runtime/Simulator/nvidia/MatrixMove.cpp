// ldmatrix and stmatrix on 8x8 matrices of 16-bit elements.
//
// Lane 8m + r gives the address of row r of matrix m. Register m of lane 4r + c
// holds elements 2c and 2c + 1 of that row; with .trans, of that column.

#include "runtime/Simulator/Block.h"

namespace mlac::sim::nvidia {
namespace {

constexpr unsigned kSide = 8;
constexpr unsigned kElementBytes = 2;
constexpr unsigned kRowBytes = kSide * kElementBytes;

struct MatrixMove {
  bool stores;
  unsigned matrices;
  bool transposes;

  void moveMatrix(Thread &thread, unsigned matrix) const {
    // A load's destinations come before its address, a store's sources after.
    unsigned addressOperand = stores ? 0 : matrices;
    unsigned dataOperand = stores ? matrix + 1 : matrix;
    std::span<Thread> lanes = thread.getWarp().lanes;

    std::array<std::byte *, kSide> rows{};
    for (unsigned row = 0; row < kSide; ++row)
      rows[row] = thread.getBlock().getShared().access(
          thread.getAccessor(), stores ? AccessKind::Write : AccessKind::Read,
          lanes[kSide * matrix + row].getOperands().get(addressOperand),
          kRowBytes, kRowBytes);

    for (const Thread &lane : lanes) {
      Operands operands = lane.getOperands();
      auto pair = operands.get<std::array<std::uint16_t, 2>>(dataOperand);
      for (unsigned half = 0; half < 2; ++half) {
        std::size_t row = lane.getLane() / 4;
        std::size_t column = lane.getLane() % 4 * 2 + half;
        if (transposes)
          std::swap(row, column);
        std::byte *element = rows[row] + column * kElementBytes;
        if (stores)
          std::memcpy(element, &pair[half], kElementBytes);
        else
          std::memcpy(&pair[half], element, kElementBytes);
      }
      if (!stores)
        operands.set(dataOperand, pair);
    }
  }

  void operator()(Thread &thread, Operands) const {
    thread.meet(kAllLanes, [&] {
      thread.getWarp().requireEveryLane();
      for (unsigned matrix = 0; matrix < matrices; ++matrix)
        moveMatrix(thread, matrix);
    });
  }
};

Behavior decode(const Qualifiers &qualifiers) {
  return MatrixMove{.stores = qualifiers[0] == "st",
                    .matrices =
                        static_cast<unsigned>(std::stoul(qualifiers[1])),
                    .transposes = !qualifiers[2].empty()};
}

} // namespace

Models getMatrixMoveModels() {
  return {
      {"llvm.nvvm.(ld)matrix.sync.aligned.m8n8.x([124])(.trans)?.b16.p3",
       decode},
      {"(ld)matrix.sync.aligned.m8n8.x([124])(.trans)?.shared(?:::cta)?.b16",
       decode},
      {"llvm.nvvm.(st)matrix.sync.aligned.m8n8.x([124])(.trans)?.b16.p3",
       decode, kFromSm90},
      {"(st)matrix.sync.aligned.m8n8.x([124])(.trans)?.shared(?:::cta)?.b16",
       decode, kFromSm90},
  };
}

} // namespace mlac::sim::nvidia
