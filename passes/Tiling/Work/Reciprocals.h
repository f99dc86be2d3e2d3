#ifndef MLAC_PASSES_TILING_WORK_RECIPROCALS_H
#define MLAC_PASSES_TILING_WORK_RECIPROCALS_H

#include "passes/Tiling/Plan/Kernel.h"

namespace mlac {

/// Makes each i32 division by one of the launch's sizes a multiplication, by a
/// reciprocal from the host. A GPU takes five times as long to divide, and
/// keeps its own reciprocals in registers. A divisor of 0 gives some result.
void divideByReciprocals(Kernel &kernel);

} // namespace mlac

#endif // MLAC_PASSES_TILING_WORK_RECIPROCALS_H
