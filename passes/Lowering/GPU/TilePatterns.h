#ifndef MLAC_PASSES_LOWERING_GPU_TILEPATTERNS_H
#define MLAC_PASSES_LOWERING_GPU_TILEPATTERNS_H

#include "passes/Lowering/GPU/Thread.h"

namespace mlac {

/// Rewrites the tiles in `role` as `thread`'s scalars, and slots as addresses
/// in the shared `memory`.
mlir::LogicalResult distributeTiles(mlir::Operation *root, const Thread &thread,
                                    mlir::Value memory);

} // namespace mlac

#endif // MLAC_PASSES_LOWERING_GPU_TILEPATTERNS_H
