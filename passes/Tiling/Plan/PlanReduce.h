#ifndef MLAC_PASSES_TILING_PLAN_PLANREDUCE_H
#define MLAC_PASSES_TILING_PLAN_PLANREDUCE_H

#include "passes/Tiling/Plan/Plan.h"

namespace mlac {

/// The host's side of an `mla.online_reduce` that has a state.
void planReduction(Plan &plan, mla::OnlineReduceOp op);

} // namespace mlac

#endif // MLAC_PASSES_TILING_PLAN_PLANREDUCE_H
