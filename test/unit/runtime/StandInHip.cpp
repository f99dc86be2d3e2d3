// The stand-in's AMD GPUs, current devices and modules.

#include "runtime/GPU/Hip.h"
#include "test/unit/runtime/StandInDriver.h"

#include <algorithm>
#include <utility>

using namespace mlac::runtime::gpu;
using namespace mlac::test;

static constexpr std::array<StandInGpu, 4> kGpus = {
    {{"gfx942:sramecc+:xnack-", 304, 65536},
     {"gfx942:sramecc+:xnack+", 228, 65536},
     {"gfx950", 256, 163840},
     {"gfx90a:sramecc+:xnack-", 104, 65536}}};
static thread_local int current;
/// Of hipModuleLoadData only.
static thread_local Result lastError;

std::span<const StandInGpu> mlac::test::getStandInGpus() { return kGpus; }
int mlac::test::getCurrentGpu() { return current; }
void mlac::test::setCurrentGpu(int gpu) { current = gpu; }

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

// Declared first, so that a definition of another type does not compile.
#define MLAC_DECLARE(name, symbol, type) std::type_identity_t<type> symbol;
MLAC_HIP_FUNCTIONS(MLAC_DECLARE)

const char *hipGetErrorName(Result result) {
  return result == IllegalAddress ? "hipErrorIllegalAddress" : "hipErrorOther";
}

const char *hipGetErrorString(Result result) {
  return result == IllegalAddress ? "a bad access" : "refused";
}

Result hipGetLastError() { return std::exchange(lastError, kSuccess); }

Result hipGetDevicePropertiesR0600(void *result, int device) {
  const StandInGpu &gpu = kGpus.at(device);
  auto &properties = *static_cast<HipProperties *>(result) = {};
  properties.sharedBytesPerBlock = gpu.sharedBytes;
  properties.processors = gpu.processors;
  std::ranges::copy(std::string_view(gpu.architecture),
                    properties.architecture.begin());
  return kSuccess;
}

Result hipGetDevice(int *device) {
  *device = current;
  return kSuccess;
}

Result hipSetDevice(int device) {
  current = device;
  return kSuccess;
}

Result hipModuleLoadData(Handle *module, const void *image) {
  return lastError = loadImage(module, image, kGpus.at(current).sharedBytes);
}
}
// NOLINTEND(readability-identifier-naming)
