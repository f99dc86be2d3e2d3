#ifndef MLAC_PASSES_TILING_TILEATTENTION_H
#define MLAC_PASSES_TILING_TILEATTENTION_H

#include "passes/Tiling/Scope.h"

namespace mlac {

/// How many heads share a KV head, as an i32.
mlir::Value countGroupHeads(Emitter &b, const Scope &scope,
                            mla::AttentionOp op);

/// The number of `op`'s work items, as an index.
mlir::Value countAttentionItems(Emitter &b, const Scope &scope,
                                mla::AttentionOp op,
                                tile::ScheduleAttr schedule);

/// Emits the stages of work item `item`, an i32.
void emitAttentionItem(Emitter &b, const Scope &scope, mla::AttentionOp op,
                       tile::ScheduleAttr schedule, mlir::Value item);

} // namespace mlac

#endif // MLAC_PASSES_TILING_TILEATTENTION_H
