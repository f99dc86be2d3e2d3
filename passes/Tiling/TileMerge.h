// The combine step of split-K: kernels that merge the partial states of rows
// whose keys several teams divided, and then run the epilogue. A *part* is one
// team's partial state.

#ifndef MLAC_PASSES_TILING_TILEMERGE_H
#define MLAC_PASSES_TILING_TILEMERGE_H

#include "passes/Tiling/Partials.h"
#include "passes/Tiling/Queries.h"

namespace mlac {

/// The sizes of the launch that may have split rows, as i32; all 0 if there is
/// none.
struct SplitSizes {
  mlir::Value teams, unitRows;
  /// Its units if they are few, and otherwise 0.
  mlir::Value fewUnits;
};

/// Adds the launches that merge the rows that `reader` has split.
void launchMerge(Plan &plan, const Reader &reader, const Partials &partials,
                 const SplitSizes &sizes);

} // namespace mlac

#endif // MLAC_PASSES_TILING_TILEMERGE_H
