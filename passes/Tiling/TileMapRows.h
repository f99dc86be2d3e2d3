#ifndef MLAC_PASSES_TILING_TILEMAPROWS_H
#define MLAC_PASSES_TILING_TILEMAPROWS_H

#include "passes/Tiling/Plan/Plan.h"

namespace mlac {

/// Adds `op`'s checks, its results and its launch.
void planMapRows(Plan &plan, mla::MapRowsOp op);

} // namespace mlac

#endif // MLAC_PASSES_TILING_TILEMAPROWS_H
