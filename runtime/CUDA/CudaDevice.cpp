// NVIDIA GPUs. All work happens in a GPU's primary context, the one that the
// CUDA runtime and PyTorch use.

#include "runtime/CUDA/Driver.h"
#include "runtime/Device.h"

#include <bit>
#include <charconv>
#include <map>
#include <mutex>

using namespace mlac::runtime;
using namespace mlac::runtime::cuda;

namespace {

/// Gives a handle back to the driver, in the context that made it.
struct Release {
  Handle context;
  Result (*destroy)(Handle);

  void operator()(Handle handle) const {
    // Errors have nowhere to go, and at exit the driver may be gone already.
    const Driver &driver = getDriver();
    if (driver.cuCtxPushCurrent(context) != kSuccess)
      return;
    destroy(handle);
    Handle popped = nullptr;
    driver.cuCtxPopCurrent(&popped);
  }
};
using OwnedHandle = std::unique_ptr<void, Release>;

class CudaModule final : public Module {
public:
  CudaModule(const CodeObject &object, Handle context, int processors)
      : context(context), processors(processors),
        module(nullptr, {context, driver.cuModuleUnload}) {
    ScopedContext scope(context);
    ScopedRelaxedCapture relaxed;
    std::array<char, 2048> log{};
    std::array<int, 2> options = {kJitErrorLog, kJitErrorLogSize};
    std::array<void *, 2> values = {log.data(),
                                    std::bit_cast<void *>(log.size() - 1)};
    Handle loaded = nullptr;
    Result result =
        driver.cuModuleLoadDataEx(&loaded, object.bytes.c_str(), options.size(),
                                  options.data(), values.data());
    if (result != kSuccess)
      fail(MLAC_ERROR_DEVICE, "cannot load the ", object.target, " ",
           object.getKindName(), ": ", driver.describe(result),
           log[0] ? "\n" : "", log.data());
    module.reset(loaded);
  }

  int64_t getProcessorCount() const override { return processors; }

  void *getKernel(const LaunchStep &step) override {
    ScopedContext scope(context);
    ScopedRelaxedCapture relaxed;
    Handle kernel = nullptr;
    driver.check(
        driver.cuModuleGetFunction(&kernel, module.get(), step.kernel.c_str()),
        "load kernel '", step.kernel, "'");
    // Steps may share a kernel, so its limit only ever grows.
    if (int &limit = sharedLimits[kernel]; step.sharedBytes > limit) {
      driver.check(driver.cuFuncSetAttribute(kernel, kMaxDynamicSharedBytes,
                                             step.sharedBytes),
                   "give kernel '", step.kernel, "' ", step.sharedBytes,
                   " bytes of shared memory");
      limit = step.sharedBytes;
    }
    return kernel;
  }

  void launch(const Launch &launch) const override {
    ScopedContext scope(context);
    const LaunchStep &step = launch.step;
    driver.check(driver.cuLaunchKernel(launch.kernel, launch.blocks, 1, 1,
                                       step.threads, 1, 1, step.sharedBytes,
                                       launch.stream, launch.parameters,
                                       nullptr),
                 "launch kernel '", step.kernel, "'");
  }

private:
  const Driver &driver = getDriver();
  Handle context;
  int processors;
  OwnedHandle module;
  std::map<Handle, int> sharedLimits;
};

class CudaTimer final : public Timer {
public:
  CudaTimer(Handle context, mlac_stream stream)
      : context(context), stream(stream), start(createEvent()),
        end(createEvent()) {
    ScopedContext scope(context);
    driver.check(driver.cuEventRecord(start.get(), stream), "start a timer");
  }

  double stop() override {
    ScopedContext scope(context);
    driver.check(driver.cuEventRecord(end.get(), stream), "stop a timer");
    driver.check(driver.cuEventSynchronize(end.get()), "finish the timed work");
    float milliseconds = 0;
    driver.check(
        driver.cuEventElapsedTime(&milliseconds, start.get(), end.get()),
        "read a timer");
    return milliseconds / 1e3;
  }

private:
  OwnedHandle createEvent() const {
    ScopedContext scope(context);
    Handle event = nullptr;
    driver.check(driver.cuEventCreate(&event, 0), "create an event");
    return {event, {context, driver.cuEventDestroy}};
  }

  const Driver &driver = getDriver();
  Handle context;
  mlac_stream stream;
  OwnedHandle start, end;
};

class CudaDevice final : public Device {
public:
  explicit CudaDevice(int ordinal) {
    driver.check(driver.cuDeviceGet(&device, ordinal), "find GPU ", ordinal);
    processors = getAttribute(kMultiprocessorCount);
    capability = (getAttribute(kComputeCapabilityMajor) * 10) +
                 getAttribute(kComputeCapabilityMinor);
    // From 9.0 on, a chip's best instructions need its own `a` target.
    target = concat("sm_", capability, capability >= 90 ? "a" : "");
  }

  const std::string &getTarget() const override { return target; }

  /// Prefers the newest target, and then machine code to PTX.
  int rate(const CodeObject &object) const override {
    bool isCubin = object.kind == CodeObject::Kind::Cubin;
    constexpr std::string_view kPrefix = "sm_";
    if ((!isCubin && object.kind != CodeObject::Kind::Ptx) ||
        !object.target.starts_with(kPrefix))
      return 0;

    int needed = 0;
    const char *end = object.target.data() + object.target.size();
    auto [suffix, error] =
        std::from_chars(object.target.data() + kPrefix.size(), end, needed);
    if (error != std::errc() || needed <= 0 || needed > capability)
      return 0;
    bool isChipSpecific = suffix != end;
    if (isChipSpecific && object.target != target)
      return 0;
    if (isCubin && needed / 10 != capability / 10)
      return 0;
    return (needed * 4) + (isChipSpecific ? 2 : 0) + (isCubin ? 1 : 0);
  }

  std::unique_ptr<Module> load(const CodeObject &object) override {
    return std::make_unique<CudaModule>(object, getContext(), processors);
  }

  void *allocate(size_t size) override {
    ScopedContext scope(getContext());
    Address address = 0;
    driver.check(driver.cuMemAlloc(&address, size), "allocate ", size,
                 " bytes of GPU memory");
    return std::bit_cast<void *>(address);
  }

  void free(void *memory) override {
    ScopedContext scope(getContext());
    driver.check(driver.cuMemFree(std::bit_cast<Address>(memory)),
                 "free GPU memory");
  }

  void copyIn(void *destination, const void *source, size_t size) override {
    ScopedContext scope(getContext());
    driver.check(
        driver.cuMemcpyHtoD(std::bit_cast<Address>(destination), source, size),
        "copy to the GPU");
    // A copy from pageable memory may return while it is still under way.
    synchronize(nullptr);
  }

  void copyOut(void *destination, const void *source, size_t size) override {
    ScopedContext scope(getContext());
    driver.check(
        driver.cuMemcpyDtoH(destination, std::bit_cast<Address>(source), size),
        "copy from the GPU");
  }

  void synchronize(mlac_stream stream) override {
    ScopedContext scope(getContext());
    driver.check(driver.cuStreamSynchronize(stream), "finish a stream's work");
  }

  std::unique_ptr<Timer> startTimer(mlac_stream stream) override {
    return std::make_unique<CudaTimer>(getContext(), stream);
  }

private:
  int getAttribute(int attribute) const {
    int value = 0;
    driver.check(driver.cuDeviceGetAttribute(&value, attribute, device),
                 "query the GPU");
    return value;
  }

  /// A context takes much memory, so only GPUs that are used get one.
  Handle getContext() {
    std::scoped_lock lock(mutex);
    if (!context) {
      Handle retained = nullptr;
      driver.check(driver.cuDevicePrimaryCtxRetain(&retained, device),
                   "create the GPU's context");
      context = retained;
    }
    return context;
  }

  const Driver &driver = getDriver();
  int device = 0;
  int processors;
  /// 90 for compute capability 9.0.
  int capability;
  std::string target;
  std::mutex mutex;
  Handle context = nullptr;
};

} // namespace

static std::vector<Device *> findDevices() {
  const Driver &driver = getDriver();
  int count = 0;
  driver.check(driver.cuDeviceGetCount(&count), "count the GPUs");
  std::vector<Device *> devices(count);
  for (int ordinal = 0; ordinal < count; ++ordinal)
    devices[ordinal] = new CudaDevice(ordinal);
  return devices;
}

std::span<Device *const> mlac::runtime::getCudaDevices() {
  // Never destroyed: other threads may still launch while the process exits.
  static const auto *const devices = new std::vector(findDevices());
  return *devices;
}
