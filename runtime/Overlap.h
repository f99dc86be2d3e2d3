// Refuses a launch that would write a byte which it also reaches another way.

#ifndef MLAC_RUNTIME_OVERLAP_H
#define MLAC_RUNTIME_OVERLAP_H

#include "runtime/Manifest.h"

namespace mlac::runtime {

/// Views that interleave without sharing a byte pass. The call has passed
/// `checkOperands`. Allocates nothing unless it fails.
void checkOverlap(const Function &function, const Call &call,
                  std::span<std::byte> workspace);

} // namespace mlac::runtime

#endif // MLAC_RUNTIME_OVERLAP_H
