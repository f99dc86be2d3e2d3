// What the runtime uses of HIP, beyond Driver.h.

#ifndef MLAC_RUNTIME_GPU_HIP_H
#define MLAC_RUNTIME_GPU_HIP_H

#include "runtime/GPU/Driver.h"

#include <array>

namespace mlac::runtime::gpu {

/// hipDeviceProp_tR0600, whose layout is fixed from ROCm 6.0 on.
struct HipProperties {
  std::array<std::byte, 296> beforeSharedBytes;
  size_t sharedBytesPerBlock;
  std::array<std::byte, 84> beforeProcessors;
  int processors;
  std::array<std::byte, 768> beforeArchitecture;
  /// Such as "gfx942:sramecc+:xnack-".
  std::array<char, 256> architecture;
  std::array<std::byte, 56> rest;
};

/// X(member, symbol, type)
#define MLAC_HIP_FUNCTIONS(X)                                                  \
  X(getErrorName, hipGetErrorName, const char *(Result))                       \
  X(getErrorString, hipGetErrorString, const char *(Result))                   \
  X(takeLastError, hipGetLastError, Result())                                  \
  X(getProperties, hipGetDevicePropertiesR0600, Result(void *, int))           \
  X(getDevice, hipGetDevice, Result(int *))                                    \
  X(setDevice, hipSetDevice, Result(int))                                      \
  X(loadModule, hipModuleLoadData, Result(Handle *, const void *))

} // namespace mlac::runtime::gpu

#endif // MLAC_RUNTIME_GPU_HIP_H
