#ifndef MLAC_PASSES_TILING_TOPK_TILETOPK_H
#define MLAC_PASSES_TILING_TOPK_TILETOPK_H

#include "passes/Tiling/Plan/Chunk.h"

namespace mlac {

/// Adds `op`'s checks and its output.
void declareTopK(Plan &plan, mla::TopKOp op);

/// Adds the launches for the rows of one chunk.
void launchTopK(Plan &plan, mla::TopKOp op, const Chunk &chunk);

/// Both, for scores that are whole.
void planTopK(Plan &plan, mla::TopKOp op);

} // namespace mlac

#endif // MLAC_PASSES_TILING_TOPK_TILETOPK_H
