#ifndef MLAC_PASSES_TILING_PLAN_PLANSCORES_H
#define MLAC_PASSES_TILING_PLAN_PLANSCORES_H

#include "dialect/MLA/Scores.h"
#include "passes/Tiling/Plan/Plan.h"

namespace mlac {

/// The op that reads `op`'s scores a chunk at a time; null if they are whole.
mla::TopKOp getChunkReader(const mla::ScoreOutput &output);

/// Adds `op`'s checks, outputs and launches, and those of that reader.
void planScores(Plan &plan, const mla::ScoreOutput &output);

} // namespace mlac

#endif // MLAC_PASSES_TILING_PLAN_PLANSCORES_H
