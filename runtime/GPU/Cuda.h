// What the runtime uses of the CUDA driver, beyond Driver.h.

#ifndef MLAC_RUNTIME_GPU_CUDA_H
#define MLAC_RUNTIME_GPU_CUDA_H

#include "runtime/GPU/Driver.h"

#include <array>
#include <cstdint>

namespace mlac::runtime::gpu {

inline constexpr int kMultiprocessorCount = 16;
inline constexpr int kComputeCapabilityMajor = 75;
inline constexpr int kComputeCapabilityMinor = 76;
inline constexpr int kMaxSharedBytesPerBlock = 97;
inline constexpr int kMaxDynamicSharedBytes = 8;
inline constexpr int kJitErrorLog = 5;
inline constexpr int kJitErrorLogSize = 6;
inline constexpr int kProgrammaticStreamSerialization = 6;
inline constexpr int kMapOfBytes = 0;
inline constexpr int kMapNotInterleaved = 0;
inline constexpr int kMapSwizzle32 = 1;
inline constexpr int kMapSwizzle64 = 2;
inline constexpr int kMapSwizzle128 = 3;
inline constexpr int kMapPromotion256 = 3;
inline constexpr int kMapFillsZeros = 0;

/// CUlaunchAttribute.
struct LaunchAttribute {
  int id;
  /// A union. The runtime uses only members of type int.
  alignas(8) std::array<int, 16> value;
};

/// CUlaunchConfig.
struct LaunchConfig {
  std::array<unsigned, 3> grid, block;
  unsigned sharedBytes;
  Handle stream;
  LaunchAttribute *attributes;
  unsigned attributeCount;
};

/// X(member, symbol, type)
#define MLAC_CUDA_FUNCTIONS(X)                                                 \
  X(getErrorName, cuGetErrorName, Result(Result, const char **))               \
  X(getErrorString, cuGetErrorString, Result(Result, const char **))           \
  X(getDevice, cuDeviceGet, Result(int *, int))                                \
  X(getAttribute, cuDeviceGetAttribute, Result(int *, int, int))               \
  X(retainPrimaryContext, cuDevicePrimaryCtxRetain, Result(Handle *, int))     \
  X(getContext, cuCtxGetCurrent, Result(Handle *))                             \
  X(pushContext, cuCtxPushCurrent_v2, Result(Handle))                          \
  X(popContext, cuCtxPopCurrent_v2, Result(Handle *))                          \
  X(loadModule, cuModuleLoadDataEx,                                            \
    Result(Handle *, const void *, unsigned, int *, void **))                  \
  X(launchConfigured, cuLaunchKernelEx,                                        \
    Result(void *, Handle, void **, void **))                                  \
  X(encodeTensorMap, cuTensorMapEncodeTiled,                                   \
    Result(void *, int, uint32_t, void *, const uint64_t *, const uint64_t *,  \
           const uint32_t *, const uint32_t *, int, int, int, int))            \
  X(setKernelAttribute, cuFuncSetAttribute, Result(Handle, int, int))

} // namespace mlac::runtime::gpu

#endif // MLAC_RUNTIME_GPU_CUDA_H
