// The sequential, tiled form of an `mla.online_reduce` that has a state.

#ifndef MLAC_PASSES_TILING_TILEREDUCE_H
#define MLAC_PASSES_TILING_TILEREDUCE_H

#include "passes/Tiling/Partials.h"
#include "passes/Tiling/Queries.h"
#include "passes/Tiling/Work/Workload.h"

namespace mlac {

Workload describeReduction(const Reader &reader, tile::ScheduleAttr schedule);

void emitReductionItem(const Reader &reader, const Item &item,
                       tile::ScheduleAttr schedule, const Partials &partials);

} // namespace mlac

#endif // MLAC_PASSES_TILING_TILEREDUCE_H
