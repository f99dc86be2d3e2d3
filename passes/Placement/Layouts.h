// The thread layouts that MMAs, copies and loads call for. lib/Layout/Layout.h
// explains what a layout is.

#ifndef MLAC_PASSES_PLACEMENT_LAYOUTS_H
#define MLAC_PASSES_PLACEMENT_LAYOUTS_H

#include "dialect/Tile/Tile.h"
#include "lib/Target/MatrixAtom.h"

namespace mlac {

/// What the users of an MMA ask of its layout.
struct LayoutConstraints {
  /// Warps should take rows before columns; or only rows.
  bool byRows, wholeRows;
  /// If not 0, groups of this many rows are summed, so warps take columns first
  /// and never divide a group.
  int64_t foldedRows;
  /// Warps never divide this many neighbouring columns.
  int64_t columnSpan = 0;
};

/// Divides an MMA's result among a role's warps. The instruction's m runs along
/// `mAxis`.
ThreadLayout spreadAtom(const MatrixAtom &atom, Coord size, int mAxis,
                        int64_t warpCount, LayoutConstraints constraints);

/// The coalesced layout: neighbouring threads move one 128-byte line of a row.
ThreadLayout getRowMoveLayout(mlir::Value tile, int warpSize, int warps);

/// The same, but with shorter runs in a tile too small for all the threads.
ThreadLayout getGatherLayout(mlir::Value tile, int warpSize, int warps);

/// The coalesced layout for rows that are also computed on. Warps do not divide
/// `span` columns, and threads differ only within the first `limit`.
ThreadLayout getRowWorkLayout(mlir::Value tile, int warpSize, int warps,
                              int64_t span, int64_t limit);

/// A layout for `tile` whose rows are where `rows` has them.
ThreadLayout getLayoutWithRows(mlir::Value tile, const ThreadLayout &rows);

/// The coalesced layout, but with consecutive rows in one warp, as TMA needs.
ThreadLayout getTmaLayout(mlir::Value tile, int warpSize, int warps);

/// The layout in which a thread has the scales of the FP4 that it would move.
ThreadLayout getScaleMoveLayout(tile::GatherScalesOp op, int warpSize,
                                int warps);

/// The layout in which neighbouring threads decode one granule of a row.
ThreadLayout getDecodeLayout(mlir::Value tile, int warpSize, int warps,
                             bool isSent);

/// The layout in which a thread has whole groups of a row, and a warp all the
/// rows that will share a scale.
ThreadLayout getTranscodeLayout(mlir::Value tile, int warpSize, int warps);

/// Where nothing dictates, a row goes to as few threads as keep all of them
/// busy, and stays within a warp, so that it can be reduced.
ThreadLayout getDefaultLayout(mlir::Value tile, int warpSize, int warps);

} // namespace mlac

#endif // MLAC_PASSES_PLACEMENT_LAYOUTS_H
