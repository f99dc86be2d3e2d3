// The calls that the vendors have in common. Built once for each.

#include "test/unit/runtime/StandInDriver.h"

#include "runtime/GPU/Driver.h"

#include <cstring>

using namespace mlac::runtime::gpu;

namespace mlac::test {

StandInState standIn;

namespace {
/// Also stands for its one kernel.
struct Module {
  int gpu;
  std::string image;
  unsigned sharedLimit;
};
} // namespace

static bool initialized;
static thread_local int captureMode;

static Result checkCurrent() {
  return getCurrentGpu() >= 0 ? kSuccess : InvalidContext;
}

/// For calls that capture forbids unless the thread's mode is relaxed.
static Result checkUnsafeCall() {
  if (standIn.capturing && captureMode != kCaptureModeRelaxed)
    return CaptureUnsupported;
  return checkCurrent();
}

static Result synchronize() {
  ++standIn.synchronizations;
  if (standIn.capturing)
    return CaptureUnsupported;
  return standIn.faulted ? IllegalAddress : checkCurrent();
}

int loadImage(Handle *module, const void *image, int sharedLimit) {
  if (Result error = checkUnsafeCall())
    return error;
  std::string text = static_cast<const char *>(image);
  if (text.ends_with("bad"))
    return InvalidImage;
  *module =
      new Module{getCurrentGpu(), text, static_cast<unsigned>(sharedLimit)};
  ++standIn.loads;
  ++standIn.modules;
  return kSuccess;
}

int setSharedLimit(Handle kernel, int bytes) {
  auto *module = static_cast<Module *>(kernel);
  if (bytes > getStandInGpus()[module->gpu].sharedBytes)
    return InvalidValue;
  module->sharedLimit = bytes;
  return checkUnsafeCall();
}

// Each function below is exported under its vendor's symbol.
#ifdef MLAC_STAND_IN_HIP
#define MLAC_EXPORT(name, cuda, hip, parameters)                               \
  Result name parameters asm(#hip);
#else
#define MLAC_EXPORT(name, cuda, hip, parameters)                               \
  Result name parameters asm(#cuda);
#endif
// NOLINTBEGIN(misc-use-internal-linkage)
MLAC_GPU_FUNCTIONS(MLAC_EXPORT)

Result start(unsigned flags) {
  initialized = flags == 0;
  return initialized ? kSuccess : InvalidValue;
}

Result getVersion(int *version) {
#ifdef MLAC_STAND_IN_HIP
  *version = 70'125'424;
#else
  *version = standIn.cudaVersion ? standIn.cudaVersion : 13'010;
#endif
  return kSuccess;
}

Result countDevices(int *count) {
  *count = static_cast<int>(getStandInGpus().size());
  return initialized ? kSuccess : NotInitialized;
}

Result exchangeCaptureMode(int *mode) {
  std::swap(*mode, captureMode);
  return kSuccess;
}

Result unloadModule(Handle module) {
  if (static_cast<Module *>(module)->gpu != getCurrentGpu())
    return InvalidContext;
  delete static_cast<Module *>(module);
  --standIn.modules;
  return kSuccess;
}

Result getFunction(Handle *kernel, Handle module, const char *name) {
  *kernel = module;
  return std::strcmp(name, "absent") == 0 ? NotFound : checkUnsafeCall();
}

Result launchKernel(Handle kernel, unsigned gridX, unsigned gridY,
                    unsigned gridZ, unsigned blockX, unsigned blockY,
                    unsigned blockZ, unsigned sharedBytes, Handle stream,
                    void **parameters, void **extra) {
  auto *module = static_cast<Module *>(kernel);
  if (module->gpu != getCurrentGpu())
    return InvalidHandle;
  if (sharedBytes > module->sharedLimit || gridX == 0 || extra)
    return InvalidValue;
  StandInLaunch &launch = standIn.launch;
  launch = {.gpu = module->gpu,
            .sharedBytes = sharedBytes,
            .stream = stream,
            .image = module->image.c_str(),
            .grid = {gridX, gridY, gridZ},
            .block = {blockX, blockY, blockZ}};
  for (size_t i = 0; i < launch.words.size(); ++i)
    std::memcpy(&launch.words[i], parameters[i], sizeof(int64_t));
  std::memcpy(&launch.factor, parameters[5], sizeof(float));
  if (standIn.takesMap)
    std::memcpy(&standIn.map, parameters[6], sizeof(standIn.map));
  ++standIn.launches;
  return kSuccess;
}

Result allocate(void **memory, size_t size) {
  if (Result error = checkUnsafeCall())
    return error;
  *memory = new char[size];
  ++standIn.allocations;
  return kSuccess;
}

Result release(void *memory) {
  delete[] static_cast<char *>(memory);
  --standIn.allocations;
  return checkUnsafeCall();
}

Result copyIn(void *destination, const void *source, size_t size) {
  std::memcpy(destination, source, size);
  return synchronize();
}

Result copyOut(void *destination, void *source, size_t size) {
  return copyIn(destination, source, size);
}

Result awaitStream(Handle) { return synchronize(); }

/// An event holds the count of launches when it was recorded.
Result createEvent(Handle *event, unsigned) {
  *event = new int;
  ++standIn.events;
  return checkCurrent();
}

Result destroyEvent(Handle event) {
  delete static_cast<int *>(event);
  --standIn.events;
  return kSuccess;
}

Result recordEvent(Handle event, Handle) {
  *static_cast<int *>(event) = standIn.launches;
  return checkCurrent();
}

Result awaitEvent(Handle) { return synchronize(); }

/// A launch takes a millisecond.
Result getElapsedTime(float *milliseconds, Handle start, Handle end) {
  *milliseconds =
      static_cast<float>(*static_cast<int *>(end) - *static_cast<int *>(start));
  return checkCurrent();
}
// NOLINTEND(misc-use-internal-linkage)

} // namespace mlac::test
