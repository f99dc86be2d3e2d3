#include "passes/Placement/Layouts.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

/// Each warp bit beyond one instruction's halves a warp's piece of the result.
/// A square piece reads the least of the operands, but it is left wide, since
/// each row also keeps registers busy. When nothing is left to halve, further
/// warps repeat others' work.
ThreadLayout spreadAtom(const MatrixAtom &atom, Coord size, int mAxis,
                        int64_t warpCount, LayoutConstraints constraints) {
  const MatrixAtom::Shape &shape = atom.getShape();
  ThreadLayout own =
      mAxis == 1 ? shape.accumulator.transpose() : shape.accumulator;
  Coord unit = Coord::along(mAxis, shape.m, shape.nShare);
  // The highest bits leave each warp the longest runs.
  Coord next((size.row() & -size.row()) / 2,
             (size.column() & -size.column()) / 2);

  SmallVector<Coord> warps(own.getWarps());
  while (warps.size() < llvm::Log2_64(warpCount)) {
    bool rows = next.row() >= std::max(unit.row(), constraints.foldedRows);
    bool columns =
        next.column() >= std::max(unit.column(), constraints.columnSpan) &&
        !constraints.wholeRows;
    bool prefersRows = !constraints.foldedRows &&
                       (constraints.byRows || 2 * size.row() >= size.column());
    int axis = rows && (!columns || prefersRows) ? 0 : 1;
    warps.push_back(rows || columns ? Coord::along(axis, next[axis]) : Coord());
    next[axis] /= 2;
    size[axis] /= 2;
  }
  return {own.getLanes(), warps};
}

ThreadLayout getRowMoveLayout(Value tile, int warpSize, int warps) {
  int64_t elementBytes = getElementTypeOrSelf(tile).getIntOrFloatBitWidth() / 8;
  return ThreadLayout::getBlocked(
      getShape(tile), SharedLayout::kChunkBytes / elementBytes,
      SharedLayout::kLineBytes / SharedLayout::kChunkBytes, warpSize, warps);
}

ThreadLayout getGatherLayout(Value tile, int warpSize, int warps) {
  ThreadLayout layout = getRowMoveLayout(tile, warpSize, warps);
  return layout.getReplicaMask() == 0 ? layout
                                      : getDefaultLayout(tile, warpSize, warps);
}

ThreadLayout getRowWorkLayout(Value tile, int warpSize, int warps, int64_t span,
                              int64_t limit) {
  constexpr int64_t kLine =
      SharedLayout::kLineBytes / SharedLayout::kChunkBytes;
  Coord size = getShape(tile);
  int64_t run = 8 * SharedLayout::kChunkBytes /
                getElementTypeOrSelf(tile).getIntOrFloatBitWidth();
  int64_t threads = std::clamp<int64_t>(int64_t(warpSize) * warps / size.row(),
                                        kLine, warpSize);
  ThreadLayout blocked = ThreadLayout::getBlocked(
      size, run, std::min(threads, std::max<int64_t>(limit / run, 1)), warpSize,
      warps);
  SmallVector<Coord> images = blocked.getThreadBits();
  size_t lanes = blocked.getLanes().size();
  for (auto [bit, image] : llvm::enumerate(images))
    if (image.column() >= limit ||
        (bit >= lanes && image.column() != 0 && image.column() < span))
      image = {};
  return {ArrayRef(images).take_front(lanes),
          ArrayRef(images).drop_front(lanes)};
}

ThreadLayout getLayoutWithRows(Value tile, const ThreadLayout &rows) {
  int64_t columns = getShape(tile).column();
  SmallVector<Coord> lanes(rows.getLanes());
  int64_t next = std::clamp<int64_t>(
      (columns & -columns) >> llvm::count(lanes, Coord()), 1, 4);
  for (Coord &image : lanes)
    if (image.isZero() && columns % (2 * next) == 0)
      image = {0, std::exchange(next, 2 * next)};
  return {lanes, rows.getWarps()};
}

ThreadLayout getTmaLayout(Value tile, int warpSize, int warps) {
  ThreadLayout layout = getRowMoveLayout(tile, warpSize, warps);
  int64_t rows = getShape(tile).row();
  if (rows < SharedLayout::kSwizzleRows || getShape(tile).column() == 1)
    return layout;
  int64_t least =
      std::max(SharedLayout::kSwizzleRows,
               ThreadLayout(layout.getLanes(), {}).getThreadMask(0) + 1);
  SmallVector<Coord> images;
  for (int64_t row = std::max(rows / warps, least); row < rows; row *= 2)
    images.emplace_back(row, 0);
  // In a short tile, only the first warps have rows to copy.
  images.resize(layout.getWarps().size());
  return {layout.getLanes(), images};
}

/// No thread has columns of two segments, and each has as many as a chunk of
/// bytes. Writes to another block are quick only if they fill whole lines, so
/// if the tile `isSent`, a thread has one chunk of it.
ThreadLayout getDecodeLayout(Value tile, int warpSize, int warps, bool isSent) {
  constexpr int64_t kShortestRun = 4;
  int64_t rows = getShape(tile).row();
  int64_t longest = SharedLayout::kChunkBytes;
  if (isSent)
    longest /= getTileType(tile.getType()).getElementTypeBitWidth() / 8;
  int64_t run = std::clamp(rows * mla::kWidthGranule / (warpSize * warps),
                           kShortestRun, longest);
  return ThreadLayout::getBlocked({rows, mla::kWidthGranule}, run,
                                  mla::kWidthGranule / run, warpSize, warps);
}

ThreadLayout getScaleMoveLayout(GatherScalesOp op, int warpSize, int warps) {
  constexpr int64_t kCodesPerChunk = 2 * SharedLayout::kChunkBytes;
  int64_t group = op.getFormat().getScaledFp4().getScale().getGroup();
  return ThreadLayout::getBlocked(
      getShape(op), std::max<int64_t>(kCodesPerChunk / group, 1),
      SharedLayout::kLineBytes / SharedLayout::kChunkBytes, warpSize, warps);
}

ThreadLayout getTranscodeLayout(Value tile, int warpSize, int warps) {
  return ThreadLayout::getBlocked(getShape(tile), mla::kMxGroup,
                                  /*threadsPerRow=*/1, warpSize, warps);
}

ThreadLayout getDefaultLayout(Value tile, int warpSize, int warps) {
  constexpr int64_t kLongestRun = 4;
  Coord size = getShape(tile);
  int64_t threads =
      std::clamp<int64_t>(int64_t(warpSize) * warps / size.row(), 1, warpSize);
  int64_t run = std::clamp<int64_t>(
      llvm::bit_floor(uint64_t(size.column() / threads)), 1, kLongestRun);
  return ThreadLayout::getBlocked(size, run, threads, warpSize, warps);
}

} // namespace mlac
