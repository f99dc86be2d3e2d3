// The host: runs `cpu` code on the thread pool, and GPU code in the simulator.

#include "runtime/Device.h"
#include "runtime/Host/SharedLibrary.h"
#include "runtime/Host/SimulatedModule.h"
#include "runtime/Host/ThreadPool.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <cstring>

using namespace mlac::runtime;

namespace {

class HostModule final : public Module {
public:
  explicit HostModule(const CodeObject &object) : library(object) {}

  int64_t getProcessorCount() const override { return pool.getSize(); }

  void *getKernel(const LaunchStep &step) override {
    return library.getSymbol(step.kernel);
  }

  void launch(const Launch &launch) const override {
    pool.run(reinterpret_cast<HostKernel>(launch.kernel), launch.parameters,
             launch.blocks);
  }

private:
  SharedLibrary library;
  ThreadPool &pool = ThreadPool::get();
};

class HostTimer final : public Timer {
public:
  double stop() override {
    return std::chrono::duration<double>(Clock::now() - start).count();
  }

private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start = Clock::now();
};

class HostDevice final : public Device {
public:
  std::string getArchitecture() const override { return "cpu"; }

  /// The simulator gives a block what it asks for.
  int64_t getSharedBytes() const override { return INT64_MAX; }

  /// Code that needs a missing feature comes last: loading it says which.
  int rate(const CodeObject &object) const override {
    bool runs = std::ranges::all_of(object.features, hasFeature);
    if (object.kind == CodeObject::Kind::Host && object.target == "cpu")
      return runs ? 4 : 3;
    if (object.kind == CodeObject::Kind::Simulated)
      return runs ? 2 : 1;
    return 0;
  }

  std::unique_ptr<Module> load(const CodeObject &object) override {
    if (object.kind == CodeObject::Kind::Simulated)
      return loadInSimulator(object);
    return std::make_unique<HostModule>(object);
  }

  void *allocate(size_t size) override {
    constexpr size_t kAlignment = 256;
    void *memory = nullptr;
    if (posix_memalign(&memory, kAlignment, size) != 0)
      throw std::bad_alloc();
    return memory;
  }

  void free(void *memory) override { std::free(memory); }

  void copyIn(void *destination, const void *source, size_t size) override {
    std::memmove(destination, source, size);
  }

  void copyOut(void *destination, const void *source, size_t size) override {
    copyIn(destination, source, size);
  }

  void synchronize(mlac_stream) override {}

  std::unique_ptr<Timer> startTimer(mlac_stream) override {
    return std::make_unique<HostTimer>();
  }
};

} // namespace

std::span<Device *const> mlac::runtime::getHostDevices() {
  static Device *const device = new HostDevice;
  return {&device, 1};
}
