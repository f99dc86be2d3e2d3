// Lets a schedule serve a kernel that computes more than its author had in
// mind: a prologue before the first MMA, or an epilogue after the last.

#ifndef MLAC_PASSES_SCHEDULE_FUSEDSTAGES_H
#define MLAC_PASSES_SCHEDULE_FUSEDSTAGES_H

#include "passes/Support/Kernels.h"

namespace mlac {

/// `schedule`'s roles, with a step for `kernel`'s prologue if they have none.
llvm::SmallVector<tile::RoleAttr> placePrologue(tile::KernelOp kernel,
                                                tile::ScheduleAttr schedule,
                                                const GpuTarget &gpu);

/// Where the output's layout spreads neighbouring columns over warps, moves the
/// ops that need those together to a stage that gets the tile through a
/// channel.
void relayoutEpilogues(tile::KernelOp kernel, tile::ScheduleAttr schedule,
                       const GpuTarget &gpu);

} // namespace mlac

#endif // MLAC_PASSES_SCHEDULE_FUSEDSTAGES_H
