// Where a tile's elements live: in which thread, or at which shared offset.
//
// Both kinds of layout are linear over bits. Each input bit has an image, and
// an input's image is the XOR of the images of its set bits. So the image of
// "this thread's share plus a constant" is "this thread's image XOR a
// constant", and every address is a per-thread base and an immediate.

#ifndef MLAC_LIB_LAYOUT_LAYOUT_H
#define MLAC_LIB_LAYOUT_LAYOUT_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"

#include <array>
#include <cstdint>

namespace mlac {

/// A (row, column) position or size. A vector is a tile of one column.
struct Coord : std::array<int64_t, 2> {
  constexpr Coord(int64_t row = 0, int64_t column = 0) : array{row, column} {}

  /// `value` on `axis`, and `other` on the other one.
  static constexpr Coord along(int axis, int64_t value, int64_t other = 0) {
    return axis == 0 ? Coord(value, other) : Coord(other, value);
  }
  static Coord ofShape(llvm::ArrayRef<int64_t> shape) {
    return {shape[0], shape.size() > 1 ? shape[1] : 1};
  }

  int64_t row() const { return (*this)[0]; }
  int64_t column() const { return (*this)[1]; }
  bool isZero() const { return row() == 0 && column() == 0; }
  Coord operator+(Coord other) const {
    return {row() + other.row(), column() + other.column()};
  }
  Coord operator*(Coord other) const {
    return {row() * other.row(), column() * other.column()};
  }
  Coord operator/(Coord other) const {
    return {row() / other.row(), column() / other.column()};
  }
};

/// Spreads a tile over the threads of a role.
///
/// Each bit of the lane and warp numbers selects one bit of the row or the
/// column, or nothing, in which case the threads that it tells apart hold
/// copies. All other coordinate bits select a register. A layout therefore
/// does not depend on the tile's size, which need not be a power of two.
class ThreadLayout {
public:
  ThreadLayout() = default;
  ThreadLayout(llvm::ArrayRef<Coord> lanes, llvm::ArrayRef<Coord> warps)
      : lanes(lanes), warps(warps) {}

  /// Row-major: each thread holds runs of `run` columns, and up to
  /// `threadsPerRow` neighbours hold adjacent runs.
  static ThreadLayout getBlocked(Coord shape, int64_t run,
                                 int64_t threadsPerRow, int warpSize,
                                 int warpCount);

  llvm::ArrayRef<Coord> getLanes() const { return lanes; }
  llvm::ArrayRef<Coord> getWarps() const { return warps; }

  /// The image of each bit of the thread number: lanes, then warps.
  llvm::SmallVector<Coord> getThreadBits() const;

  /// The coordinate bits on `axis` that select a thread.
  int64_t getThreadMask(int axis) const;

  /// The bits of the thread number that select nothing.
  int64_t getReplicaMask() const;

  /// Whether the threads' shares of a tile of `shape` are equal and cover it.
  bool covers(Coord shape) const;

  /// What thread 0 holds, in row-major order, which is register order. Another
  /// thread holds the same, moved by the image of its number.
  llvm::SmallVector<Coord> getRegisters(Coord shape) const;

  /// The position of `element` in `getRegisters(shape)`.
  int64_t getRegister(Coord shape, Coord element) const;

  /// How many consecutive elements along `axis` one thread holds.
  int64_t getRun(Coord shape, int axis) const;

  /// The layout of a vector that has an element for each index on `axis`.
  ThreadLayout project(int axis) const;

  ThreadLayout transpose() const;

  /// The layout of a tile that has an element for each block of `unit`. The
  /// threads that share a block hold copies.
  ThreadLayout coarsen(Coord unit) const;

  /// The layout of a tile of `shape` once each `group` of its rows is one. A
  /// thread bit that told those apart takes over a register's bit, if any is
  /// left: a row's first, since each row that a thread has costs it registers.
  ThreadLayout fold(Coord shape, int64_t group) const;

  /// This layout with lane bit `bit` selecting `image`.
  ThreadLayout withLane(int bit, Coord image) const;

  bool operator==(const ThreadLayout &) const = default;

private:
  llvm::SmallVector<Coord, 6> lanes, warps;
};

/// Places a tile in shared memory, as panels of a power-of-two number of
/// columns, one after another. Each bit of the row, and of the column within a
/// panel, has an offset in elements.
class SharedLayout {
public:
  SharedLayout(llvm::ArrayRef<int64_t> rows, llvm::ArrayRef<int64_t> columns)
      : rows(rows), columns(columns) {}

  /// The widest access to shared memory, and the unit that a swizzle moves.
  static constexpr int64_t kChunkBytes = 16;
  /// One pass over all banks.
  static constexpr int64_t kLineBytes = 128;
  /// The lines after which a swizzle repeats.
  static constexpr int64_t kSwizzleRows = kLineBytes / kChunkBytes;

  /// Row-major panels of at most a line's width, in which a chunk's place in
  /// its line is XORed with the line's number. Eight rows' chunks of one column
  /// then fall in different banks.
  static SharedLayout getSwizzled(Coord shape, int64_t elementBytes);

  /// The same panels, row-major.
  SharedLayout withoutSwizzle() const;

  llvm::ArrayRef<int64_t> getRows() const { return rows; }
  llvm::ArrayRef<int64_t> getColumns() const { return columns; }
  int64_t getPanelWidth() const { return int64_t(1) << columns.size(); }
  int64_t getPanelSize() const { return getPanelWidth() << rows.size(); }

  /// Whether each element of a tile of `shape` has an offset of its own, with
  /// no gaps.
  bool covers(Coord shape) const;

  int64_t getOffset(Coord element) const;

  /// How many consecutive elements along `axis` stay consecutive in memory.
  int64_t getRun(int axis) const;

  bool operator==(const SharedLayout &) const = default;

private:
  llvm::SmallVector<int64_t, 8> rows, columns;
};

} // namespace mlac

#endif // MLAC_LIB_LAYOUT_LAYOUT_H
