#ifndef MLAC_PASSES_TILING_TILEATTENTION_H
#define MLAC_PASSES_TILING_TILEATTENTION_H

#include "passes/Tiling/Queries.h"
#include "passes/Tiling/Results.h"
#include "passes/Tiling/Work.h"

namespace mlac {

/// It refers to `reader`.
Workload describeAttention(const Reader &reader, tile::ScheduleAttr schedule);

/// Emits the stages of one work item. `partials` is used if it may be split.
void emitAttentionItem(const Reader &reader, const Item &item,
                       tile::ScheduleAttr schedule, const Partials &partials);

} // namespace mlac

#endif // MLAC_PASSES_TILING_TILEATTENTION_H
