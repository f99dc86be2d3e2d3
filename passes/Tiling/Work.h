// Sharing out a call's work among the blocks of one launch.
//
// A *team* of neighbouring blocks runs a *unit*: consecutive rows of a
// sequence, a tile of them to each block. They read the same keys at the same
// time, so the cache serves all but one.
//
// Teams take whole units in turn, or else balance: all units' keys are laid end
// to end, and each team takes an equal stretch. Every block works that out for
// itself, so there is no plan to go stale. A team's *items* are the units in
// its stretch, of which only the first and the last can be split. It keeps
// their partial results in its rows of two slots, the second for an item that
// begins its unit.

#ifndef MLAC_PASSES_TILING_WORK_H
#define MLAC_PASSES_TILING_WORK_H

#include "passes/Tiling/Plan.h"

namespace mlac {

/// What there is to share out, in a plan or a kernel. All numbers are i32.
struct Workload {
  /// A sequence's entries, and its rows.
  struct Size {
    mlir::Value length, rows;
  };

  Emitter &b;
  tile::ScheduleAttr schedule;
  /// In a plan, `sequences` may be too many.
  mlir::Value sequences, typicalRows, maxLength;
  /// Whether that is known of all sequences.
  bool haveEqualRows = false, haveEqualLengths = false;
  /// Whether one cluster is known to take `typicalRows`, which spares a kernel
  /// many divisions.
  bool fitsOneCluster = false;
  /// Whether rows may be split, and whether teams must balance.
  bool maySplit = false, mustBalance = false;
  /// Whether split rows are then merged.
  bool isMerged = false;
  /// If not null, the reader's, which spares the merge a search of its own.
  mlir::Value unpaddedRequests;
  std::function<Size(mlir::Value sequence)> measure;
};

/// The sizes that its schedule gives a workload.
struct Units : Workload {
  explicit Units(const Workload &work);
  Units(Kernel &kernel, const Workload &work, const Units &ofPlan);

  /// In a sequence of `sequenceRows`.
  mlir::Value countIn(mlir::Value sequenceRows) const;

  /// The keys of one trip of the unrolled loop.
  int64_t tripTokens;
  /// The clusters of a team, and the rows of a unit.
  mlir::Value teamSize, rows;
  /// The units of a typical sequence, and at least as many as the call has.
  mlir::Value perSequence, bound;
  /// `perSequence * teamSize`.
  mlir::Value sharesPerSequence;
};

/// What a plan decides for a launch.
struct Grid {
  explicit Grid(const Units &units);
  Grid(Kernel &kernel, const Grid &ofPlan);

  /// Both i1. With few units, each is split into many parts.
  mlir::Value isBalanced, hasFewUnits;
  /// Both i32. An item costs `overhead` more than its steps through the keys.
  mlir::Value teams, overhead;
};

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

/// The columns of a table of split units, which says how many teams share each.
/// A unit has the row of its second team or, if the grid `hasFewUnits`, that of
/// its own number. In other rows that could have one, `Parts` is 0.
enum SplitField {
  Parts,
  FirstTeam,
  SequenceNumber,
  FirstRow,
  UnpaddedRequests,
  /// A power of two, as a tile's size is.
  kSplitFields = 8
};

/// Emits a kernel's loop over its items. `splits` is that table, if split rows
/// are merged.
void emitItems(const Units &units, const Grid &grid, mlir::Value splits,
               llvm::function_ref<void(const Item &)> emitItem);

} // namespace mlac

#endif // MLAC_PASSES_TILING_WORK_H
