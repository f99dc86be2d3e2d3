// A *packed* tile is rows of a cache that are loaded but not yet decoded. A
// thread has the words that hold the codes and scales of its elements, row by
// row. Of several formats, a last word says which it has.

#ifndef MLAC_PASSES_LOWERING_GPU_PACKED_H
#define MLAC_PASSES_LOWERING_GPU_PACKED_H

#include "passes/Lowering/GPU/Thread.h"

namespace mlac {

/// Whether threads hold whole bytes, and all at the same segments and groups.
bool canDecode(const ThreadLayout &layout);

size_t countWords(tile::PackedType type);

llvm::SmallVector<mlir::Value> emitFetch(Emitter &b, const Thread &thread,
                                         tile::FetchOp op,
                                         const RowNumbers &rows);
Registers emitDecode(Emitter &b, const Thread &thread, tile::DecodeOp op,
                     mlir::ValueRange words);

} // namespace mlac

#endif // MLAC_PASSES_LOWERING_GPU_PACKED_H
