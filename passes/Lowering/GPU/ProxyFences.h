// Tensor copies (TMA) write shared memory through the async proxy, which a
// barrier alone does not order after ordinary loads such as `ldmatrix`.

#ifndef MLAC_PASSES_LOWERING_GPU_PROXYFENCES_H
#define MLAC_PASSES_LOWERING_GPU_PROXYFENCES_H

#include "passes/Support/Kernels.h"

namespace mlac {

/// Puts a fence between each ordinary load of memory that TMA overwrites and
/// its role's next signal. What the matrix unit reads itself needs none.
void fenceLoadsBeforeTma(tile::KernelOp kernel, const GpuTarget &gpu);

} // namespace mlac

#endif // MLAC_PASSES_LOWERING_GPU_PROXYFENCES_H
