#ifndef MLAC_PASSES_TILING_PLANATTENTION_H
#define MLAC_PASSES_TILING_PLANATTENTION_H

#include "passes/Tiling/Plan.h"

namespace mlac {

/// Adds `op`'s checks, outputs and launches, and those of its `mla.combine`.
void planAttention(Plan &plan, mla::AttentionOp op);

} // namespace mlac

#endif // MLAC_PASSES_TILING_PLANATTENTION_H
