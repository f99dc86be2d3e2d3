// The calls that the CUDA driver and HIP name differently but define alike.
// They are declared here so that building needs no toolkit; tests compare them
// with the vendors' headers.

#ifndef MLAC_RUNTIME_GPU_DRIVER_H
#define MLAC_RUNTIME_GPU_DRIVER_H

#include "runtime/Error.h"

namespace mlac::runtime::gpu {

using Result = int;
/// A context, module, function, stream or event.
using Handle = void *;

inline constexpr Result kSuccess = 0;
inline constexpr int kCaptureModeRelaxed = 2;

/// X(member, CUDA's symbol, HIP's symbol, parameters). CUDA spells a GPU's
/// address as a 64-bit integer, which is passed as a pointer is.
#define MLAC_GPU_FUNCTIONS(X)                                                  \
  X(start, cuInit, hipInit, (unsigned))                                        \
  X(getVersion, cuDriverGetVersion, hipRuntimeGetVersion, (int *))             \
  X(countDevices, cuDeviceGetCount, hipGetDeviceCount, (int *))                \
  X(exchangeCaptureMode, cuThreadExchangeStreamCaptureMode,                    \
    hipThreadExchangeStreamCaptureMode, (int *))                               \
  X(unloadModule, cuModuleUnload, hipModuleUnload, (Handle))                   \
  X(getFunction, cuModuleGetFunction, hipModuleGetFunction,                    \
    (Handle *, Handle, const char *))                                          \
  X(launchKernel, cuLaunchKernel, hipModuleLaunchKernel,                       \
    (Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,       \
     unsigned, Handle, void **, void **))                                      \
  X(allocate, cuMemAlloc_v2, hipMalloc, (void **, size_t))                     \
  X(release, cuMemFree_v2, hipFree, (void *))                                  \
  X(copyIn, cuMemcpyHtoD_v2, hipMemcpyHtoD, (void *, const void *, size_t))    \
  X(copyOut, cuMemcpyDtoH_v2, hipMemcpyDtoH, (void *, void *, size_t))         \
  X(awaitStream, cuStreamSynchronize, hipStreamSynchronize, (Handle))          \
  X(createEvent, cuEventCreate, hipEventCreateWithFlags, (Handle *, unsigned)) \
  X(destroyEvent, cuEventDestroy_v2, hipEventDestroy, (Handle))                \
  X(recordEvent, cuEventRecord, hipEventRecord, (Handle, Handle))              \
  X(awaitEvent, cuEventSynchronize, hipEventSynchronize, (Handle))             \
  X(getElapsedTime, cuEventElapsedTime, hipEventElapsedTime,                   \
    (float *, Handle, Handle))

/// A vendor's library.
class Driver {
public:
  virtual ~Driver() = default;

#define MLAC_DECLARE(name, cuda, hip, parameters)                              \
  std::add_pointer_t<Result parameters> name = nullptr;
  MLAC_GPU_FUNCTIONS(MLAC_DECLARE)
#undef MLAC_DECLARE

  /// Such as "CUDA_ERROR_OUT_OF_MEMORY (out of memory)".
  virtual std::string describe(Result result) const = 0;

  /// `action` completes the words "cannot ...".
  template <typename... Parts>
  void check(Result result, const Parts &...action) const {
    if (result != kSuccess)
      fail(MLAC_ERROR_DEVICE, "cannot ", action..., ": ", describe(result));
  }

  /// Starts the library, and counts its GPUs.
  int findGpus() const;
  /// The library's version, whose parts it multiplies by these factors.
  std::pair<int, int> findVersion(int major, int minor) const {
    int version = 0;
    check(getVersion(&version), "query the version of ", title);
    return {version / major, version % major / minor};
  }

protected:
  /// `library` is what dlopen just returned, and `title` names it in messages.
  Driver(void *library, const char *title);

  template <typename Function>
  void resolve(const char *symbol, Function *&function) const {
    function = reinterpret_cast<Function *>(getSymbol(symbol));
  }

private:
  void *getSymbol(const char *symbol) const;

  void *library;
  const char *title;
};

} // namespace mlac::runtime::gpu

#endif // MLAC_RUNTIME_GPU_DRIVER_H
