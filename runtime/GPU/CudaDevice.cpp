// NVIDIA GPUs. All work happens in a GPU's primary context, the one that the
// CUDA runtime and PyTorch use.

#include "runtime/GPU/Cuda.h"
#include "runtime/GPU/GpuDevice.h"

#include <bit>
#include <charconv>
#include <dlfcn.h>
#include <mutex>

using namespace mlac::runtime;
using namespace mlac::runtime::gpu;

namespace {

struct Target {
  /// 90 for sm_90a, or 0 if the target is not NVIDIA's.
  int capability = 0;
  bool isChipSpecific = false;
};

Target parseTarget(std::string_view name) {
  constexpr std::string_view kPrefix = "sm_";
  Target target;
  if (name.starts_with(kPrefix))
    target.isChipSpecific = std::from_chars(name.begin() + kPrefix.size(),
                                            name.end(), target.capability)
                                .ptr != name.end();
  return target;
}

/// Whether all of a map's bytes are within 128 KiB of its start.
bool isSmall(const TensorMap &map) {
  constexpr uint64_t kLimit = 128 << 10;
  uint64_t span = map.sizes[0];
  for (uint32_t axis = 1; axis < map.rank; ++axis)
    span += (map.sizes[axis] - 1) * std::min(map.strides[axis - 1], kLimit);
  return span < kLimit;
}

struct CudaDriver final : Driver {
  CudaDriver()
      : Driver(dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL),
               "the NVIDIA driver") {
#define MLAC_RESOLVE(name, symbol, ...) resolve(#symbol, name);
    MLAC_GPU_FUNCTIONS(MLAC_RESOLVE)
    MLAC_CUDA_FUNCTIONS(MLAC_RESOLVE)
  }

#define MLAC_DECLARE(name, symbol, type) std::add_pointer_t<type> name;
  MLAC_CUDA_FUNCTIONS(MLAC_DECLARE)

  std::string describe(Result result) const override {
    const char *name = nullptr;
    const char *meaning = nullptr;
    if (getErrorName(result, &name) != kSuccess ||
        getErrorString(result, &meaning) != kSuccess)
      return concat("CUDA error ", result);
    return concat(name, " (", meaning, ")");
  }
};

class CudaDevice final : public GpuDevice {
public:
  CudaDevice(const CudaDriver &driver, int ordinal) : driver(driver) {
    driver.check(driver.getDevice(&device, ordinal), "find GPU ", ordinal);
    processors = getAttribute(kMultiprocessorCount);
    sharedBytes = getAttribute(kMaxSharedBytesPerBlock);
    capability = (getAttribute(kComputeCapabilityMajor) * 10) +
                 getAttribute(kComputeCapabilityMinor);
  }

  const Driver &getDriver() const override { return driver; }
  int getProcessorCount() const override { return processors; }
  int64_t getSharedBytes() const override { return sharedBytes; }
  Version getDriverVersion() const override {
    return driver.findVersion(1000, 10);
  }
  std::string getArchitecture() const override {
    return concat("sm_", capability);
  }

  /// Prefers the newest target, and then machine code to PTX.
  int rate(const CodeObject &object) const override {
    bool isCubin = object.kind == CodeObject::Kind::Cubin;
    if (!isCubin && object.kind != CodeObject::Kind::Ptx)
      return 0;
    auto [needed, isChipSpecific] = parseTarget(object.target);
    if (needed <= 0 || needed > capability)
      return 0;
    if (isChipSpecific && object.target != getArchitecture() + "a")
      return 0;
    if (isCubin && !runsMachineCodeOf(needed))
      return 0;
    return (needed * 4) + (isChipSpecific ? 2 : 0) + (isCubin ? 1 : 0);
  }

  Result enter(std::optional<int> &previous) override {
    Handle own = nullptr;
    Handle current = nullptr;
    if (Result error = getContext(own))
      return error;
    if (Result error = driver.getContext(&current); error || current == own)
      return error;
    if (Result error = driver.pushContext(own))
      return error;
    // The driver's stack remembers which context it was.
    previous = 0;
    return kSuccess;
  }

  void leave(int) override {
    Handle popped = nullptr;
    driver.popContext(&popped);
  }

  Result loadModule(const CodeObject &object, Handle &module,
                    std::span<char> log) override {
    std::array<int, 2> options = {kJitErrorLog, kJitErrorLogSize};
    std::array<void *, 2> values = {log.data(),
                                    std::bit_cast<void *>(log.size())};
    return driver.loadModule(&module, object.bytes.c_str(), options.size(),
                             options.data(), values.data());
  }

  Result allowSharedBytes(Handle kernel, int bytes) override {
    return driver.setKernelAttribute(kernel, kMaxDynamicSharedBytes, bytes);
  }

  bool encode(const TensorMap &map, EncodedMap &encoded) const override {
    static constexpr std::array<uint32_t, TensorMap::kMaxRank> kSteps{1, 1, 1,
                                                                      1, 1};
    int swizzle = map.box[0] == 128  ? kMapSwizzle128
                  : map.box[0] == 64 ? kMapSwizzle64
                                     : kMapSwizzle32;
    if (driver.encodeTensorMap(&encoded, kMapOfBytes, map.rank, map.start,
                               map.sizes.data(), map.strides.data(),
                               map.box.data(), kSteps.data(),
                               kMapNotInterleaved, swizzle, kMapPromotion256,
                               kMapFillsZeros) != kSuccess)
      return false;
    // Drivers up to CUDA 13.1 can set this bit for a small tensor, which lets
    // Blackwell access memory past its end. Hopper ignores it.
    constexpr int kLargeTensorBit = 85;
    if (isSmall(map) && getDriverVersion() <= Version(13, 1))
      encoded.bytes[kLargeTensorBit / 8] &=
          ~(std::byte{1} << kLargeTensorBit % 8);
    return true;
  }

  Result enqueue(const Launch &launch) const override {
    // Code for an earlier chip cannot wait for its predecessor, whichever GPU
    // it runs on.
    constexpr int kHopper = 90;
    const LaunchStep &step = launch.step;
    if (!step.overlaps ||
        parseTarget(launch.function.object->target).capability < kHopper)
      return GpuDevice::enqueue(launch);
    LaunchAttribute overlap{kProgrammaticStreamSerialization, {1}};
    LaunchConfig config{.grid = {static_cast<unsigned>(launch.blocks), 1, 1},
                        .block = {static_cast<unsigned>(step.threads), 1, 1},
                        .sharedBytes = static_cast<unsigned>(step.sharedBytes),
                        .stream = launch.stream,
                        .attributes = &overlap,
                        .attributeCount = 1};
    return driver.launchConfigured(&config, launch.kernel, launch.parameters,
                                   nullptr);
  }

private:
  int getAttribute(int attribute) const {
    int value = 0;
    driver.check(driver.getAttribute(&value, attribute, device),
                 "query the GPU");
    return value;
  }

  /// Machine code lasts for a major version, except on Tegra chips.
  bool runsMachineCodeOf(int earlier) const {
    constexpr int kOrin = 87;
    return capability == kOrin ? earlier == capability
                               : earlier / 10 == capability / 10;
  }

  /// A context takes much memory, so only GPUs that are used get one.
  Result getContext(Handle &result) {
    std::scoped_lock lock(mutex);
    if (!context) {
      if (Result error = driver.retainPrimaryContext(&result, device))
        return error;
      context = result;
    }
    result = context;
    return kSuccess;
  }

  const CudaDriver &driver;
  int device = 0;
  int processors;
  int sharedBytes;
  /// 90 for compute capability 9.0.
  int capability;
  std::mutex mutex;
  Handle context = nullptr;
};

} // namespace

std::span<Device *const> mlac::runtime::getCudaDevices() {
  return listGpus<CudaDriver, CudaDevice>();
}
