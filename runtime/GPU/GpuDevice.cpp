#include "runtime/GPU/GpuDevice.h"

#include <map>

using namespace mlac::runtime;
using namespace mlac::runtime::gpu;

namespace {

/// Makes a GPU current for a scope, whichever was current before.
class ScopedDevice {
public:
  explicit ScopedDevice(GpuDevice &device) : device(device) {
    device.getDriver().check(device.enter(previous), "make the GPU current");
  }
  ScopedDevice(const ScopedDevice &) = delete;
  ~ScopedDevice() {
    if (previous)
      device.leave(*previous);
  }

private:
  GpuDevice &device;
  std::optional<int> previous;
};

/// Permits, for a scope, the calls that graph capture forbids in case they
/// belong in the graph. Loading code never does.
class ScopedRelaxedCapture {
public:
  explicit ScopedRelaxedCapture(const Driver &driver) : driver(driver) {
    driver.check(driver.exchangeCaptureMode(&mode), "relax graph capture");
  }
  ScopedRelaxedCapture(const ScopedRelaxedCapture &) = delete;
  ~ScopedRelaxedCapture() { driver.exchangeCaptureMode(&mode); }

private:
  const Driver &driver;
  int mode = kCaptureModeRelaxed;
};

/// Gives a handle back to the driver, on the GPU that made it.
struct Release {
  GpuDevice *device;
  Result (*destroy)(Handle);

  void operator()(Handle handle) const {
    // Errors have nowhere to go, and at exit the driver may be gone already.
    std::optional<int> previous;
    if (device->enter(previous) != kSuccess)
      return;
    destroy(handle);
    if (previous)
      device->leave(*previous);
  }
};
using OwnedHandle = std::unique_ptr<void, Release>;

class GpuModule final : public Module {
public:
  GpuModule(const CodeObject &object, GpuDevice &device)
      : device(device), module(nullptr, {&device, driver.unloadModule}) {
    ScopedDevice scope(device);
    ScopedRelaxedCapture relaxed(driver);
    std::array<char, 2048> log{};
    Handle loaded = nullptr;
    Result result =
        device.loadModule(object, loaded, std::span(log).first(log.size() - 1));
    if (result != kSuccess)
      fail(MLAC_ERROR_DEVICE, "cannot load the ", object.target, " ",
           object.getKindName(), ": ", driver.describe(result),
           log[0] ? "\n" : "", log.data());
    module.reset(loaded);
  }

  int64_t getProcessorCount() const override {
    return device.getProcessorCount();
  }

  void *getKernel(const LaunchStep &step) override {
    ScopedDevice scope(device);
    ScopedRelaxedCapture relaxed(driver);
    Handle kernel = nullptr;
    driver.check(driver.getFunction(&kernel, module.get(), step.kernel.c_str()),
                 "load kernel '", step.kernel, "'");
    // Steps may share a kernel, so its limit only ever grows.
    if (int &limit = sharedLimits[kernel]; step.sharedBytes > limit) {
      driver.check(device.allowSharedBytes(kernel, step.sharedBytes),
                   "give kernel '", step.kernel, "' ", step.sharedBytes,
                   " bytes of shared memory");
      limit = step.sharedBytes;
    }
    return kernel;
  }

  bool encode(const TensorMap &map, EncodedMap &encoded) const override {
    ScopedDevice scope(device);
    return device.encode(map, encoded);
  }

  void launch(const Launch &launch) const override {
    ScopedDevice scope(device);
    driver.check(device.enqueue(launch), "launch kernel '", launch.step.kernel,
                 "'");
  }

private:
  GpuDevice &device;
  const Driver &driver = device.getDriver();
  OwnedHandle module;
  std::map<Handle, int> sharedLimits;
};

class GpuTimer final : public Timer {
public:
  GpuTimer(GpuDevice &device, mlac_stream stream)
      : device(device), stream(stream), start(createEvent()),
        end(createEvent()) {
    ScopedDevice scope(device);
    driver.check(driver.recordEvent(start.get(), stream), "start a timer");
  }

  double stop() override {
    ScopedDevice scope(device);
    driver.check(driver.recordEvent(end.get(), stream), "stop a timer");
    driver.check(driver.awaitEvent(end.get()), "finish the timed work");
    float milliseconds = 0;
    driver.check(driver.getElapsedTime(&milliseconds, start.get(), end.get()),
                 "read a timer");
    return milliseconds / 1e3;
  }

private:
  OwnedHandle createEvent() const {
    ScopedDevice scope(device);
    Handle event = nullptr;
    driver.check(driver.createEvent(&event, 0), "create an event");
    return {event, {&device, driver.destroyEvent}};
  }

  GpuDevice &device;
  const Driver &driver = device.getDriver();
  mlac_stream stream;
  OwnedHandle start, end;
};

} // namespace

std::unique_ptr<Module> GpuDevice::load(const CodeObject &object) {
  return std::make_unique<GpuModule>(object, *this);
}

Result GpuDevice::enqueue(const Launch &launch) const {
  const LaunchStep &step = launch.step;
  return getDriver().launchKernel(launch.kernel, launch.blocks, 1, 1,
                                  step.threads, 1, 1, step.sharedBytes,
                                  launch.stream, launch.parameters, nullptr);
}

void *GpuDevice::allocate(size_t size) {
  ScopedDevice scope(*this);
  void *memory = nullptr;
  getDriver().check(getDriver().allocate(&memory, size), "allocate ", size,
                    " bytes of GPU memory");
  return memory;
}

void GpuDevice::free(void *memory) {
  ScopedDevice scope(*this);
  getDriver().check(getDriver().release(memory), "free GPU memory");
}

void GpuDevice::copyIn(void *destination, const void *source, size_t size) {
  ScopedDevice scope(*this);
  getDriver().check(getDriver().copyIn(destination, source, size),
                    "copy to the GPU");
  // A copy from pageable memory may return while it is still under way.
  synchronize(nullptr);
}

void GpuDevice::copyOut(void *destination, const void *source, size_t size) {
  ScopedDevice scope(*this);
  getDriver().check(
      getDriver().copyOut(destination, const_cast<void *>(source), size),
      "copy from the GPU");
}

void GpuDevice::synchronize(mlac_stream stream) {
  ScopedDevice scope(*this);
  getDriver().check(getDriver().awaitStream(stream), "finish a stream's work");
}

std::unique_ptr<Timer> GpuDevice::startTimer(mlac_stream stream) {
  return std::make_unique<GpuTimer>(*this, stream);
}
