// Dividing a call's work among the blocks of one launch.
//
// A *team* of neighbouring blocks runs a *unit*: consecutive rows of a
// sequence, a tile of them to each block. They read the same keys at the same
// time, so the cache serves all but one.
//
// Teams take whole units in turn, or else equal ranges of all units' keys
// (stream-K). Every block finds its range for itself, from the lengths on the
// device, so there is no plan to go stale. Say that 3 teams share units of 4, 1
// and 7 iterations, so 4 iterations each:
//
//   iterations   A A A A  B C C C  C C C C
//   teams        0 0 0 0  1 1 1 1  2 2 2 2
//
// A team's *items* are the units in its range. Team 1 has all of B and the
// start of C, and team 2 the rest of C, so only C needs a merge. Only a range's
// first and last item can be split, so each team has two slots for partial
// results: the second for an item that begins its unit.
//
// Under a causal mask, each unit of a sequence costs more than the last. So
// does each tile within it, and a team's blocks take those backwards in every
// other unit.
//
// Sorted sequences get both. Only the last one or two rounds are divided into
// ranges. The others are taken in turn, so that teams work on neighbours at the
// same time, and the cache holds their keys.

#ifndef MLAC_PASSES_TILING_WORK_WORK_H
#define MLAC_PASSES_TILING_WORK_WORK_H

#include "passes/Tiling/Plan/Kernel.h"
#include "passes/Tiling/Work/Workload.h"

namespace mlac {

/// The sizes that its schedule gives a workload.
struct Units : Workload {
  explicit Units(const Workload &work);
  /// In a kernel, which knows these parts of the workload better.
  Units(Kernel &kernel, const Units &ofPlan, mlir::Value sequences,
        mlir::Value maxLength, mlir::Value unpaddedRequests,
        std::function<Size(mlir::Value)> measure);

  /// The units in a sequence of `sequenceRows` rows.
  mlir::Value countIn(mlir::Value sequenceRows) const;

  /// The keys of one iteration of the unrolled loop.
  int64_t tokensPerIteration;
  /// The clusters of a team, and the rows of a unit.
  mlir::Value teamSize, rows;
  /// The units of a typical sequence, and at least as many as the call has.
  mlir::Value perSequence, bound;
  /// `perSequence * teamSize`.
  mlir::Value sharesPerSequence;
  /// Null unless a unit has more iterations than the one before it: how many,
  /// in 256ths.
  mlir::Value slope;
};

/// What a plan decides for a launch.
struct Grid {
  explicit Grid(const Units &units);
  Grid(Kernel &kernel, const Grid &ofPlan);

  /// Both i1. *Balanced* means stream-K. With few units, each is divided among
  /// many teams.
  mlir::Value isStreamK, hasFewUnits;
  /// Both i32. An item costs `overhead` more than its steps through the keys.
  mlir::Value teams, overhead;
};

/// The teams that the chip holds at once, with that many blocks to a processor.
mlir::Value countTeams(const Units &units, int64_t resident);

/// Writes `row` of the table of split units, if this block `isWriter`. A field
/// may be null.
void writeSplit(Emitter &b, mlir::Value splits, mlir::Value row,
                mlir::Value isWriter,
                const std::array<mlir::Value, kSplitFields> &fields);

/// Emits a kernel's loop over its items. `splits` is the table of split units,
/// if they are merged. No field of an item is null.
void emitItems(const Units &units, const Grid &grid, mlir::Value splits,
               llvm::function_ref<void(const Item &)> emitItem);

} // namespace mlac

#endif // MLAC_PASSES_TILING_WORK_WORK_H
