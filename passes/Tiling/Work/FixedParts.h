// Dividing each unit's keys at fixed places, so that a row's bits do not depend
// on the rest of the call. Work.h has the terms.
//
// Each part of a unit has a slot for its partial results, so to the merge it is
// a team of its own. The teams that really run take the parts in turn. To bound
// the workspace, a call is cut into *rounds* of as many units each, and its
// last round may repeat some.

#ifndef MLAC_PASSES_TILING_WORK_FIXEDPARTS_H
#define MLAC_PASSES_TILING_WORK_FIXEDPARTS_H

#include "passes/Tiling/Work/Work.h"

namespace mlac {

/// All numbers are i32.
struct FixedParts {
  explicit FixedParts(const Units &units);
  FixedParts(Kernel &kernel, const FixedParts &ofPlan);

  /// Emits a kernel's loop over its items, as `emitItems` does.
  void emitItems(const Units &units, mlir::Value round, mlir::Value splits,
                 llvm::function_ref<void(const Item &)> emitItem) const;

  /// The parts of a unit, the units of a round, and the rounds.
  mlir::Value parts, perRound, rounds;
};

} // namespace mlac

#endif // MLAC_PASSES_TILING_WORK_FIXEDPARTS_H
