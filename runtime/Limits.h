// The limits of a bundle that a large program can reach, so that the compiler
// checks them too. They bound the buffers that a call keeps on its stack.

#ifndef MLAC_RUNTIME_LIMITS_H
#define MLAC_RUNTIME_LIMITS_H

#include <cstddef>

namespace mlac::runtime {

/// Of a launch.
inline constexpr size_t kMaxParameters = 384, kMaxTensorMaps = 8;
/// The expressions that a function names.
inline constexpr size_t kMaxValues = 1024;

} // namespace mlac::runtime

#endif // MLAC_RUNTIME_LIMITS_H
