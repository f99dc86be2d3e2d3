// The sequential, tiled form of an `mla.online_reduce` that emits scores.

#ifndef MLAC_PASSES_TILING_TILESCORES_H
#define MLAC_PASSES_TILING_TILESCORES_H

#include "passes/Tiling/ScoreWork.h"

namespace mlac {

void emitScoresItem(const ScoreWork &work, const Item &item);

} // namespace mlac

#endif // MLAC_PASSES_TILING_TILESCORES_H
