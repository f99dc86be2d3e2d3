#include "test/unit/runtime/StandInDriver.h"

#include "runtime/CUDA/Driver.h"

#include <bit>
#include <cstring>

using namespace mlac::runtime::cuda;
using namespace mlac::test;

std::array<StandInGpu, 3> mlac::test::standInGpus = {
    {{9, 0, 132, 232448}, {9, 0, 114, 232448}, {8, 6, 82, 101376}}};
StandInState mlac::test::standIn;

namespace {
enum : uint16_t {
  InvalidValue = 1,
  NotInitialized = 3,
  InvalidContext = 201,
  InvalidPtx = 218,
  InvalidHandle = 400,
  NotFound = 500,
  IllegalAddress = 700,
  CaptureUnsupported = 900,
};

/// Also stands for its one kernel.
struct Module {
  Handle context;
  std::string image;
  unsigned sharedLimit = 48 << 10;
};
} // namespace

static bool initialized;
static thread_local std::array<Handle, 8> contexts;
static thread_local int depth;
static thread_local int captureMode;

static Result checkContext() { return depth > 0 ? kSuccess : InvalidContext; }

/// For calls that capture forbids unless the thread's mode is relaxed.
static Result checkUnsafeCall() {
  if (standIn.capturing && captureMode != kCaptureModeRelaxed)
    return CaptureUnsupported;
  return checkContext();
}

static Result synchronize() {
  ++standIn.synchronizations;
  if (standIn.capturing)
    return CaptureUnsupported;
  return standIn.faulted ? IllegalAddress : checkContext();
}

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

// Declared first, so that a definition of another type does not compile.
#define MLAC_DECLARE(name, symbol, parameters) Result symbol parameters;
MLAC_CUDA_FUNCTIONS(MLAC_DECLARE)

Result cuInit(unsigned flags) {
  initialized = flags == 0;
  return initialized ? kSuccess : InvalidValue;
}

Result cuGetErrorName(Result result, const char **name) {
  *name = "CUDA_ERROR_ILLEGAL_ADDRESS";
  return result == IllegalAddress ? kSuccess : InvalidValue;
}

Result cuGetErrorString(Result, const char **meaning) {
  *meaning = "a bad access";
  return kSuccess;
}

Result cuDeviceGetCount(int *count) {
  *count = standInGpus.size();
  return initialized ? kSuccess : NotInitialized;
}

Result cuDeviceGet(int *device, int ordinal) {
  *device = ordinal;
  return kSuccess;
}

Result cuDeviceGetAttribute(int *value, int attribute, int device) {
  const StandInGpu &gpu = standInGpus.at(device);
  if (attribute == kMultiprocessorCount)
    *value = gpu.processors;
  else
    *value = attribute == kComputeCapabilityMajor ? gpu.major : gpu.minor;
  return kSuccess;
}

Result cuDevicePrimaryCtxRetain(Handle *context, int device) {
  *context = &standInGpus.at(device);
  return kSuccess;
}

Result cuCtxGetCurrent(Handle *context) {
  *context = contexts[depth];
  return kSuccess;
}

Result cuCtxPushCurrent_v2(Handle context) {
  contexts.at(++depth) = context;
  return kSuccess;
}

Result cuCtxPopCurrent_v2(Handle *context) {
  *context = contexts.at(depth--);
  return kSuccess;
}

Result cuThreadExchangeStreamCaptureMode(int *mode) {
  std::swap(*mode, captureMode);
  return kSuccess;
}

Result cuModuleLoadDataEx(Handle *module, const void *image, unsigned count,
                          int *options, void **values) {
  if (Result error = checkUnsafeCall())
    return error;
  std::string text = static_cast<const char *>(image);
  if (text == "bad") {
    if (count == 2 && options[0] == kJitErrorLog &&
        options[1] == kJitErrorLogSize)
      std::strncpy(static_cast<char *>(values[0]), "line 1: syntax error",
                   std::bit_cast<size_t>(values[1]));
    return InvalidPtx;
  }
  *module = new Module{contexts[depth], text};
  ++standIn.loads;
  ++standIn.modules;
  return kSuccess;
}

Result cuModuleUnload(Handle module) {
  if (static_cast<Module *>(module)->context != contexts[depth])
    return InvalidContext;
  delete static_cast<Module *>(module);
  --standIn.modules;
  return kSuccess;
}

Result cuModuleGetFunction(Handle *kernel, Handle module, const char *name) {
  *kernel = module;
  return std::strcmp(name, "scale") == 0 ? checkUnsafeCall() : NotFound;
}

Result cuFuncSetAttribute(Handle kernel, int attribute, int value) {
  auto *module = static_cast<Module *>(kernel);
  if (attribute != kMaxDynamicSharedBytes ||
      value > static_cast<StandInGpu *>(module->context)->sharedBytes)
    return InvalidValue;
  module->sharedLimit = value;
  return checkUnsafeCall();
}

Result cuLaunchKernel(Handle kernel, unsigned gridX, unsigned gridY,
                      unsigned gridZ, unsigned blockX, unsigned blockY,
                      unsigned blockZ, unsigned sharedBytes, Handle stream,
                      void **parameters, void **extra) {
  auto *module = static_cast<Module *>(kernel);
  if (module->context != contexts[depth])
    return InvalidHandle;
  if (sharedBytes > module->sharedLimit || gridX == 0 || extra)
    return InvalidValue;
  StandInLaunch &launch = standIn.launch;
  launch = {module->context,       module->image.c_str(),
            {gridX, gridY, gridZ}, {blockX, blockY, blockZ},
            sharedBytes,           stream};
  for (size_t i = 0; i < launch.words.size(); ++i)
    std::memcpy(&launch.words[i], parameters[i], sizeof(int64_t));
  std::memcpy(&launch.factor, parameters[5], sizeof(float));
  ++standIn.launches;
  return kSuccess;
}

Result cuMemAlloc_v2(Address *address, size_t size) {
  *address = std::bit_cast<Address>(new char[size]);
  ++standIn.allocations;
  return checkUnsafeCall();
}

Result cuMemFree_v2(Address address) {
  delete[] std::bit_cast<char *>(address);
  --standIn.allocations;
  return checkUnsafeCall();
}

Result cuMemcpyHtoD_v2(Address destination, const void *source, size_t size) {
  std::memcpy(std::bit_cast<void *>(destination), source, size);
  return synchronize();
}

Result cuMemcpyDtoH_v2(void *destination, Address source, size_t size) {
  std::memcpy(destination, std::bit_cast<void *>(source), size);
  return synchronize();
}

Result cuStreamSynchronize(Handle) { return synchronize(); }

/// An event holds the count of launches when it was recorded.
Result cuEventCreate(Handle *event, unsigned) {
  *event = new int;
  ++standIn.events;
  return checkContext();
}

Result cuEventDestroy_v2(Handle event) {
  delete static_cast<int *>(event);
  --standIn.events;
  return kSuccess;
}

Result cuEventRecord(Handle event, Handle) {
  *static_cast<int *>(event) = standIn.launches;
  return checkContext();
}

Result cuEventSynchronize(Handle) { return synchronize(); }

/// A launch takes a millisecond.
Result cuEventElapsedTime(float *milliseconds, Handle start, Handle end) {
  *milliseconds =
      static_cast<float>(*static_cast<int *>(end) - *static_cast<int *>(start));
  return checkContext();
}
}
// NOLINTEND(readability-identifier-naming)
