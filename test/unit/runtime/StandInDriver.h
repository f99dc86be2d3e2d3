// A libcuda.so.1 that runs nothing, but keeps the driver's rules on contexts,
// shared memory and graph capture, and records what it is asked.

#ifndef MLAC_TEST_UNIT_RUNTIME_STANDINDRIVER_H
#define MLAC_TEST_UNIT_RUNTIME_STANDINDRIVER_H

#include <array>
#include <cstdint>

namespace mlac::test {

struct StandInGpu {
  int major, minor, processors, sharedBytes;
};

/// A GPU's primary context is the address of its entry.
extern std::array<StandInGpu, 3> standInGpus;

struct StandInLaunch {
  void *context;
  const char *image;
  std::array<unsigned, 3> grid, block;
  unsigned sharedBytes;
  void *stream;
  /// The kernel is taken to be TestKernels.cpp's `scale`.
  std::array<int64_t, 5> words;
  float factor;
};

struct StandInState {
  /// While set, calls that would break a global-mode capture fail.
  bool capturing;
  /// While set, synchronising fails as after a kernel's fault.
  bool faulted;
  int loads, modules, events, allocations, synchronizations, launches;
  StandInLaunch launch;
};

extern StandInState standIn;

} // namespace mlac::test

#endif // MLAC_TEST_UNIT_RUNTIME_STANDINDRIVER_H
