// The part of the CUDA driver API that the runtime calls, declared here so that
// building needs no toolkit. A test compares it with cuda.h.

#ifndef MLAC_RUNTIME_CUDA_DRIVER_H
#define MLAC_RUNTIME_CUDA_DRIVER_H

#include "runtime/Error.h"

namespace mlac::runtime::cuda {

using Result = int;
/// A context, module, function, stream or event.
using Handle = void *;
using Address = unsigned long long;

inline constexpr Result kSuccess = 0;
inline constexpr int kMultiprocessorCount = 16;
inline constexpr int kComputeCapabilityMajor = 75;
inline constexpr int kComputeCapabilityMinor = 76;
inline constexpr int kMaxDynamicSharedBytes = 8;
inline constexpr int kJitErrorLog = 5;
inline constexpr int kJitErrorLogSize = 6;
inline constexpr int kCaptureModeRelaxed = 2;

/// X(name in cuda.h, exported symbol, parameters)
#define MLAC_CUDA_FUNCTIONS(X)                                                 \
  X(cuInit, cuInit, (unsigned))                                                \
  X(cuGetErrorName, cuGetErrorName, (Result, const char **))                   \
  X(cuGetErrorString, cuGetErrorString, (Result, const char **))               \
  X(cuDeviceGetCount, cuDeviceGetCount, (int *))                               \
  X(cuDeviceGet, cuDeviceGet, (int *, int))                                    \
  X(cuDeviceGetAttribute, cuDeviceGetAttribute, (int *, int, int))             \
  X(cuDevicePrimaryCtxRetain, cuDevicePrimaryCtxRetain, (Handle *, int))       \
  X(cuCtxGetCurrent, cuCtxGetCurrent, (Handle *))                              \
  X(cuCtxPushCurrent, cuCtxPushCurrent_v2, (Handle))                           \
  X(cuCtxPopCurrent, cuCtxPopCurrent_v2, (Handle *))                           \
  X(cuThreadExchangeStreamCaptureMode, cuThreadExchangeStreamCaptureMode,      \
    (int *))                                                                   \
  X(cuModuleLoadDataEx, cuModuleLoadDataEx,                                    \
    (Handle *, const void *, unsigned, int *, void **))                        \
  X(cuModuleUnload, cuModuleUnload, (Handle))                                  \
  X(cuModuleGetFunction, cuModuleGetFunction,                                  \
    (Handle *, Handle, const char *))                                          \
  X(cuFuncSetAttribute, cuFuncSetAttribute, (Handle, int, int))                \
  X(cuLaunchKernel, cuLaunchKernel,                                            \
    (Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,       \
     unsigned, Handle, void **, void **))                                      \
  X(cuMemAlloc, cuMemAlloc_v2, (Address *, size_t))                            \
  X(cuMemFree, cuMemFree_v2, (Address))                                        \
  X(cuMemcpyHtoD, cuMemcpyHtoD_v2, (Address, const void *, size_t))            \
  X(cuMemcpyDtoH, cuMemcpyDtoH_v2, (void *, Address, size_t))                  \
  X(cuStreamSynchronize, cuStreamSynchronize, (Handle))                        \
  X(cuEventCreate, cuEventCreate, (Handle *, unsigned))                        \
  X(cuEventDestroy, cuEventDestroy_v2, (Handle))                               \
  X(cuEventRecord, cuEventRecord, (Handle, Handle))                            \
  X(cuEventSynchronize, cuEventSynchronize, (Handle))                          \
  X(cuEventElapsedTime, cuEventElapsedTime, (float *, Handle, Handle))

struct Driver {
#define MLAC_DECLARE(name, symbol, parameters)                                 \
  std::add_pointer_t<Result parameters> name;
  MLAC_CUDA_FUNCTIONS(MLAC_DECLARE)
#undef MLAC_DECLARE

  /// Such as "CUDA_ERROR_OUT_OF_MEMORY (out of memory)".
  std::string describe(Result result) const;

  /// `action` completes the words "cannot ...".
  template <typename... Parts>
  void check(Result result, const Parts &...action) const {
    if (result != kSuccess)
      fail(MLAC_ERROR_DEVICE, "cannot ", action..., ": ", describe(result));
  }
};

/// Opens and starts the driver on first use.
const Driver &getDriver();

/// Makes a context current for a scope, whichever was current before.
class ScopedContext {
public:
  explicit ScopedContext(Handle context);
  ScopedContext(const ScopedContext &) = delete;
  ~ScopedContext();

private:
  const Driver &driver = getDriver();
  bool pushed = false;
};

/// Permits, for a scope, the calls that graph capture forbids in case they
/// belong in the graph. Loading code never does.
class ScopedRelaxedCapture {
public:
  ScopedRelaxedCapture();
  ScopedRelaxedCapture(const ScopedRelaxedCapture &) = delete;
  ~ScopedRelaxedCapture();

private:
  const Driver &driver = getDriver();
  int mode = kCaptureModeRelaxed;
};

} // namespace mlac::runtime::cuda

#endif // MLAC_RUNTIME_CUDA_DRIVER_H
