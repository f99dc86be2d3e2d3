#ifndef MLAC_PASSES_TILING_TILESCORES_H
#define MLAC_PASSES_TILING_TILESCORES_H

#include "passes/Tiling/ScoreWork.h"

namespace mlac {

/// Emits the stages of one work item, whose product has factors of `element`.
void emitScoresItem(const ScoreWork &work, const Item &item,
                    mlir::Type element);

} // namespace mlac

#endif // MLAC_PASSES_TILING_TILESCORES_H
