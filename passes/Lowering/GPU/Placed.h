#ifndef MLAC_PASSES_LOWERING_GPU_PLACED_H
#define MLAC_PASSES_LOWERING_GPU_PLACED_H

#include "passes/Support/Kernels.h"

namespace mlac {

/// Fails unless the passes before distribution have decided all that it needs,
/// in ways that threads can carry out.
mlir::LogicalResult verifyPlaced(tile::KernelOp kernel, const GpuTarget &gpu);

} // namespace mlac

#endif // MLAC_PASSES_LOWERING_GPU_PLACED_H
