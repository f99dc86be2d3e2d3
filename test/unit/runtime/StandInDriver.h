// A libcuda.so.1 or libamdhip64.so that runs nothing, but keeps the real one's
// rules on current devices, shared memory and graph capture, and records what
// it is asked.

#ifndef MLAC_TEST_UNIT_RUNTIME_STANDINDRIVER_H
#define MLAC_TEST_UNIT_RUNTIME_STANDINDRIVER_H

#include <array>
#include <cstdint>
#include <span>

namespace mlac::test {

/// test/python/test_hip.py reads this too.
struct StandInLaunch {
  int gpu;
  unsigned sharedBytes;
  void *stream;
  /// The kernel is taken to be TestKernels.cpp's `scale`.
  std::array<int64_t, 5> words;
  float factor;
  const char *image;
  std::array<unsigned, 3> grid, block;
  bool overlaps;
};

struct StandInState {
  StandInLaunch launch;
  /// While set, calls that would break a global-mode capture fail.
  bool capturing;
  /// While set, synchronising fails as after a kernel's fault.
  bool faulted;
  int loads, modules, events, allocations, synchronizations, launches;
  /// If not 0, what cuDriverGetVersion gives.
  int cudaVersion;
  /// Whether the kernel takes a tensor map too, and the last one that it got.
  bool takesMap;
  std::array<uint64_t, 16> map;
};

extern "C" StandInState standIn;

/// The thread's, or -1 if it has none.
int getCurrentGpu();
void setCurrentGpu(int gpu);

// Between the common part and a vendor's.

struct StandInGpu {
  const char *architecture;
  int processors, sharedBytes;
};

std::span<const StandInGpu> getStandInGpus();

/// The vendors number their errors alike.
enum StandInError : uint16_t {
  InvalidValue = 1,
  NotInitialized = 3,
  InvalidContext = 201,
  InvalidImage = 218,
  InvalidHandle = 400,
  NotFound = 500,
  IllegalAddress = 700,
  CaptureUnsupported = 900,
};

/// Refuses an image that ends in "bad".
int loadImage(void **module, const void *image, int sharedLimit);
int setSharedLimit(void *kernel, int bytes);

} // namespace mlac::test

#endif // MLAC_TEST_UNIT_RUNTIME_STANDINDRIVER_H
