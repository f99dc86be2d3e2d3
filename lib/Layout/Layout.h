// Layouts say where a tile's elements live: in which thread's registers, or at
// which offset in shared memory.
//
// Both kinds are linear maps over bits. A layout lists an *image* for each bit
// of its input, and an input maps to the XOR of the images of its set bits.
//
// A ThreadLayout maps a thread's number to the (row, column) of its first
// element. Take a 4x8 tile, and two warps of only four lanes:
//
//   lanes = [(0, 2), (1, 0)]    thread bits 0 and 1
//   warps = [(2, 0)]            thread bit 2
//
// No image has the column bits of value 1 and 4, so those select a register.
// Each element is then at thread:register:
//
//   column   0    1    2    3    4    5    6    7
//   row 0   0:0  0:1  1:0  1:1  0:2  0:3  1:2  1:3
//   row 1   2:0  2:1  3:0  3:1  2:2  2:3  3:2  3:3
//   row 2   4:0  4:1  5:0  5:1  4:2  4:3  5:2  5:3
//   row 3   6:0  6:1  7:0  7:1  6:2  6:3  7:2  7:3
//
// Thread 5 has bits 0 and 2, so it starts at (0, 2) ^ (2, 0) = (2, 2), and
// holds what thread 0 does, moved by that much. If the warp bit's image were
// zero, both warps would hold a copy of the whole tile.
//
// A SharedLayout maps a (row, column) to an offset, in elements. Take an 8x64
// tile of bf16, whose rows are each eight 16-byte *chunks* and span all the
// banks. If it were row-major, the eight rows of an MMA fragment would all be
// in the same banks. The swizzle prevents that by XORing the row into the
// chunk's number:
//
//   columns = [1, 2, 4, 8, 16, 32]
//   rows    = [64 ^ 8, 128 ^ 16, 256 ^ 32]
//
//   place in the row   0  1  2  3  4  5  6  7
//   row 0 has chunk    0  1  2  3  4  5  6  7
//   row 1              1  0  3  2  5  4  7  6
//   row 2              2  3  0  1  6  7  4  5
//   row 3              3  2  1  0  7  6  5  4    and so on
//
// Element (3, 16), which starts chunk 2 of row 3, is at 72 ^ 144 ^ 16 = 200:
// place 1 of that row. A wider tile is several such *panels*, one after
// another.
//
// Since both maps are linear, the offset of a thread's register is the offset
// of its first element XOR a constant. So a thread computes a few base
// addresses, and each access is one of those plus an immediate.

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

  /// The bits of the thread number in which threads with the same elements
  /// differ.
  int64_t getReplicaMask() const;

  /// Whether this divides a tile of `shape` evenly among the threads.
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

  /// The layout of a tile of `shape` once each `group` of its rows is summed
  /// into one. A lane bit that told those rows apart takes over a bit that
  /// selected a register, if any is left. It prefers a row bit, since each row
  /// that a thread has costs it registers.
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
