#ifndef MLAC_PASSES_TILING_PLANSCORES_H
#define MLAC_PASSES_TILING_PLANSCORES_H

#include "passes/Tiling/Plan.h"

namespace mlac {

/// The op that reads `op`'s scores a chunk at a time; null if they are whole.
mla::TopKOp getChunkReader(mla::IndexScoresOp op);

/// Adds `op`'s checks, outputs and launches, and those of that reader.
void planScores(Plan &plan, mla::IndexScoresOp op);

} // namespace mlac

#endif // MLAC_PASSES_TILING_PLANSCORES_H
