// A *long* call of a view with indices, such as a prefill, first rewrites its
// indices as lists. For each chunk of its queries:
//
//   unite     builds each group's union, and decides whether sharing it pays
//   sort      lists the groups that share
//   grouped   runs all heads of a group in one tile, over the union, with a
//             mask for each query
//   compact   lists each remaining query's valid indices
//   sort
//   listed    runs those queries one by one, under the op's usual schedule
//
// All is decided on the device. A masked key still has the weight 0 in an MMA,
// which a NaN would survive. So a group whose sums hold NaN is marked, and its
// queries run again one by one.

#ifndef MLAC_PASSES_TILING_LISTS_PLANLISTS_H
#define MLAC_PASSES_TILING_LISTS_PLANLISTS_H

#include "passes/Tiling/Lists/Groups.h"

namespace mlac {

class ListPlan {
public:
  /// `schedule` is the op's grouped one.
  ListPlan(Plan &plan, const Reader &reader, tile::ScheduleAttr schedule);

  /// An i1.
  mlir::Value isLong() const { return longCall; }
  /// The plan's reader, for the launches of groups or of single queries.
  Reader getReader(bool isGrouped) const;
  /// Emits the loop over chunks. Each function adds the launches that read the
  /// lists.
  void launch(llvm::function_ref<void()> launchGrouped,
              llvm::function_ref<void()> launchListed);

private:
  mlir::Value chooseGroupSize();
  void addWorkspace();
  mlir::Value countRecords(bool isGrouped) const;

  Plan &plan;
  const Reader &reader;
  Emitter &b;
  tile::ScheduleAttr schedule;
  Groups groups;
  mlir::Value longCall, chunks;
};

} // namespace mlac

#endif // MLAC_PASSES_TILING_LISTS_PLANLISTS_H
