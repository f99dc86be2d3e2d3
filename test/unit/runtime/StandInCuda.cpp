// The stand-in's NVIDIA GPUs, contexts and modules.

#include "runtime/GPU/Cuda.h"
#include "test/unit/runtime/StandInDriver.h"

#include <bit>
#include <cstring>

using namespace mlac::runtime::gpu;
using namespace mlac::test;

/// A GPU's primary context is the address of its entry.
static std::array<StandInGpu, 9> gpus = {{{"90", 132, 232448},
                                          {"90", 114, 232448},
                                          {"86", 82, 101376},
                                          {"87", 16, 166912},
                                          {"100", 148, 232448},
                                          {"103", 148, 232448},
                                          {"121", 48, 101376},
                                          {"80", 108, 166912},
                                          {"75", 40, 65536}}};
static thread_local std::array<StandInGpu *, 8> contexts;
static thread_local int depth;

std::span<const StandInGpu> mlac::test::getStandInGpus() { return gpus; }

int mlac::test::getCurrentGpu() {
  return contexts[depth] ? static_cast<int>(contexts[depth] - gpus.data()) : -1;
}

void mlac::test::setCurrentGpu(int gpu) {
  contexts[depth] = gpu < 0 ? nullptr : &gpus.at(gpu);
}

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

// Declared first, so that a definition of another type does not compile.
#define MLAC_DECLARE(name, symbol, type) std::type_identity_t<type> symbol;
MLAC_CUDA_FUNCTIONS(MLAC_DECLARE)

Result cuGetErrorName(Result result, const char **name) {
  *name = "CUDA_ERROR_ILLEGAL_ADDRESS";
  return result == IllegalAddress ? kSuccess : InvalidValue;
}

Result cuGetErrorString(Result, const char **meaning) {
  *meaning = "a bad access";
  return kSuccess;
}

Result cuDeviceGet(int *device, int ordinal) {
  *device = ordinal;
  return kSuccess;
}

Result cuDeviceGetAttribute(int *value, int attribute, int device) {
  const StandInGpu &gpu = gpus.at(device);
  int capability = std::stoi(gpu.architecture);
  switch (attribute) {
  case kMultiprocessorCount:
    *value = gpu.processors;
    return kSuccess;
  case kMaxSharedBytesPerBlock:
    *value = gpu.sharedBytes;
    return kSuccess;
  case kComputeCapabilityMajor:
    *value = capability / 10;
    return kSuccess;
  case kComputeCapabilityMinor:
    *value = capability % 10;
    return kSuccess;
  default:
    return InvalidValue;
  }
}

Result cuDevicePrimaryCtxRetain(Handle *context, int device) {
  *context = &gpus.at(device);
  return kSuccess;
}

Result cuCtxGetCurrent(Handle *context) {
  *context = contexts[depth];
  return kSuccess;
}

Result cuCtxPushCurrent_v2(Handle context) {
  contexts.at(++depth) = static_cast<StandInGpu *>(context);
  return kSuccess;
}

Result cuCtxPopCurrent_v2(Handle *context) {
  *context = contexts.at(depth--);
  return kSuccess;
}

Result cuModuleLoadDataEx(Handle *module, const void *image, unsigned count,
                          int *options, void **values) {
  Result result = loadImage(module, image, 48 << 10);
  if (result == InvalidImage && count == 2 && options[0] == kJitErrorLog &&
      options[1] == kJitErrorLogSize)
    std::strncpy(static_cast<char *>(values[0]), "line 1: syntax error",
                 std::bit_cast<size_t>(values[1]));
  return result;
}

Result cuLaunchKernel(Handle, unsigned, unsigned, unsigned, unsigned, unsigned,
                      unsigned, unsigned, Handle, void **, void **);

Result cuLaunchKernelEx(void *configuration, Handle kernel, void **parameters,
                        void **extra) {
  const auto &[grid, block, sharedBytes, stream, attributes, count] =
      *static_cast<LaunchConfig *>(configuration);
  Result result =
      cuLaunchKernel(kernel, grid[0], grid[1], grid[2], block[0], block[1],
                     block[2], sharedBytes, stream, parameters, extra);
  for (const LaunchAttribute &attribute : std::span(attributes, count))
    if (attribute.id == kProgrammaticStreamSerialization)
      standIn.launch.overlaps = attribute.value[0] != 0;
  return result;
}

/// Sets every bit.
Result cuTensorMapEncodeTiled(void *map, int, uint32_t, void *,
                              const uint64_t *, const uint64_t *,
                              const uint32_t *, const uint32_t *, int, int, int,
                              int) {
  std::memset(map, 0xff, sizeof(standIn.map));
  return kSuccess;
}

Result cuFuncSetAttribute(Handle kernel, int attribute, int value) {
  return attribute == kMaxDynamicSharedBytes ? setSharedLimit(kernel, value)
                                             : InvalidValue;
}
}
// NOLINTEND(readability-identifier-naming)
