// A GPU of either vendor: modules, launches, memory and timers.

#ifndef MLAC_RUNTIME_GPU_GPUDEVICE_H
#define MLAC_RUNTIME_GPU_GPUDEVICE_H

#include "runtime/Device.h"
#include "runtime/GPU/Driver.h"

#include <optional>

namespace mlac::runtime::gpu {

class GpuDevice : public Device {
public:
  std::unique_ptr<Module> load(const CodeObject &object) final;
  void *allocate(size_t size) final;
  void free(void *memory) final;
  void copyIn(void *destination, const void *source, size_t size) final;
  void copyOut(void *destination, const void *source, size_t size) final;
  void synchronize(mlac_stream stream) final;
  std::unique_ptr<Timer> startTimer(mlac_stream stream) final;

  virtual const Driver &getDriver() const = 0;
  virtual int getProcessorCount() const = 0;

  /// Makes this GPU the thread's current one. If it was not, sets `previous`,
  /// which must then be passed to `leave`.
  virtual Result enter(std::optional<int> &previous) = 0;
  virtual void leave(int previous) = 0;

  // The GPU is current for these three.

  /// On failure, `log` may say more than the result.
  virtual Result loadModule(const CodeObject &object, Handle &module,
                            std::span<char> log) = 0;
  /// Lets launches of `kernel` ask for that much shared memory.
  virtual Result allowSharedBytes(Handle kernel, int bytes) = 0;
  virtual bool encode(const TensorMap &, EncodedMap &) const { return false; }
  /// By default, the kernel overlaps no other.
  virtual Result enqueue(const Launch &launch) const;
};

/// One device for each GPU of a vendor. They are never destroyed: other threads
/// may still launch while the process exits.
template <typename VendorDriver, typename VendorDevice>
std::span<Device *const> listGpus() {
  static const auto *const devices = [] {
    static const auto *const driver = new VendorDriver;
    std::vector<Device *> found(driver->findGpus());
    for (size_t ordinal = 0; ordinal < found.size(); ++ordinal)
      found[ordinal] = new VendorDevice(*driver, static_cast<int>(ordinal));
    return new std::vector(found);
  }();
  return *devices;
}

} // namespace mlac::runtime::gpu

#endif // MLAC_RUNTIME_GPU_GPUDEVICE_H
