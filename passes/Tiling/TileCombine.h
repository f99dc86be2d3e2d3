#ifndef MLAC_PASSES_TILING_TILECOMBINE_H
#define MLAC_PASSES_TILING_TILECOMBINE_H

#include "passes/Tiling/Plan.h"

namespace mlac {

/// Adds the checks, outputs and launch of an op whose parts are arguments.
void planCombine(Plan &plan, mla::CombineOp op);

} // namespace mlac

#endif // MLAC_PASSES_TILING_TILECOMBINE_H
