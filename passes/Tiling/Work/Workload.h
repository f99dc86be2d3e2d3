// What a launch has to do, for `mla_tile.plan_work` to divide among its blocks.
// Work.h says how that is done.

#ifndef MLAC_PASSES_TILING_WORK_WORKLOAD_H
#define MLAC_PASSES_TILING_WORK_WORKLOAD_H

#include "dialect/Tile/Tile.h"

namespace mlac {

/// What one block does with one item. All but `isWhole` are i32.
struct Item {
  mlir::Value sequence;
  /// The block's first row in the sequence, and its cluster's last.
  mlir::Value firstRow, lastRow;
  /// The item's entries. `end` is null if there is no end but the sequence's.
  mlir::Value begin, end;
  /// Null if rows are never split. `partialRow` is the block's first in both
  /// slots, laid end to end.
  mlir::Value isWhole, partialRow;
  /// Whether the block's cluster typically has all of the sequence's rows.
  bool hasAllRows = false;
};

/// In a plan or a kernel. All numbers are i32.
struct Workload {
  /// A sequence's entries, and its rows.
  struct Size {
    mlir::Value length, rows;
  };

  /// In a plan.
  tile::PlanWorkOp plan() const;
  /// In a kernel, which has received the result of `planned` as `work`.
  /// `splits` is the table of split units, if they are merged, and `round` is
  /// null without a `partLength`.
  void forEachItem(tile::PlanWorkOp planned, mlir::Value work,
                   mlir::Value splits, mlir::Value round,
                   llvm::function_ref<void(const Item &)> emitItem) const;

  Emitter &b;
  tile::ScheduleAttr schedule;
  /// In a plan, `sequences` may be too many.
  mlir::Value sequences, typicalRows, maxLength;
  /// Whether that is known of all sequences.
  bool haveEqualRows = false, haveEqualLengths = false;
  /// Whether one cluster is known to take `typicalRows`, which spares a kernel
  /// many divisions.
  bool fitsOneCluster = false;
  /// Whether a row's keys may be divided among teams, and whether the launch
  /// must use stream-K.
  bool maySplit = false, mustBalance = false;
  /// Whether split rows are then merged.
  bool isMerged = false;
  /// Whether only the kernel knows `sequences`, and the longest come first.
  bool isSorted = false;
  /// In a plan, and null unless later rows see more keys: one more for that
  /// many rows.
  mlir::Value rowsPerKey;
  /// If set, every unit's keys are cut at the multiples of this.
  std::optional<int64_t> partLength;
  /// If not null, the reader's, which spares the merge a search of its own.
  mlir::Value unpaddedRequests;
  std::function<Size(mlir::Value sequence)> measure;
};

/// The most units that count as few.
inline constexpr int64_t kFewUnits = 32;

/// The columns of a table of split units, which says how many teams divide each
/// one's keys. A unit has the row of its second team or, if the grid
/// `hasFewUnits`, that of its own number. In other rows that could have one,
/// `Parts` is 0.
enum SplitField {
  Parts,
  FirstTeam,
  SequenceNumber,
  FirstRow,
  /// The sequence's. With these, the merge loads partial results at once.
  SequenceRows,
  UnpaddedRequests,
  /// A power of two, as a tile's size is.
  kSplitFields = 8
};

} // namespace mlac

#endif // MLAC_PASSES_TILING_WORK_WORKLOAD_H
