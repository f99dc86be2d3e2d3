#ifndef MLAC_PASSES_TILING_LISTS_SORTINDICES_H
#define MLAC_PASSES_TILING_LISTS_SORTINDICES_H

#include "passes/Tiling/Plan/Plan.h"

namespace mlac {

void planSortIndices(Plan &plan, mla::SortIndicesOp op);

} // namespace mlac

#endif // MLAC_PASSES_TILING_LISTS_SORTINDICES_H
