#ifndef MLAC_LIB_TARGET_CPU_CPUTARGET_H
#define MLAC_LIB_TARGET_CPU_CPUTARGET_H

#include "lib/Target/Target.h"

namespace mlac {

/// The processor that the compiler runs on. Its kernels take their block's
/// number and the number of blocks as their last two arguments.
const Target &getCpuTarget();

} // namespace mlac

#endif // MLAC_LIB_TARGET_CPU_CPUTARGET_H
