// What the runtime needs of each kind of processor.

#ifndef MLAC_RUNTIME_DEVICE_H
#define MLAC_RUNTIME_DEVICE_H

#include "runtime/Manifest.h"
#include "runtime/TensorMap.h"

#include <memory>

namespace mlac::runtime {

struct Launch {
  const Function &function;
  const Call &call;
  /// As much of the caller's workspace as the plan asks for.
  std::span<std::byte> workspace;
  const LaunchStep &step;
  /// What Module::getKernel gave for `step`.
  void *kernel;
  int32_t blocks;
  /// The address of each parameter's value.
  void **parameters;
  mlac_stream stream;
};

/// A code object that is loaded on a device.
class Module {
public:
  virtual ~Module() = default;

  /// The value of a plan's `processors`, unless the caller limits it.
  virtual int64_t getProcessorCount() const = 0;
  /// Does all that the step's first launch would otherwise have to do.
  virtual void *getKernel(const LaunchStep &step) = 0;
  /// False if the device has no such map.
  virtual bool encode(const TensorMap &, EncodedMap &) const { return false; }
  /// May be called from several threads at once.
  virtual void launch(const Launch &launch) const = 0;
};

/// Starts when it is made.
class Timer {
public:
  virtual ~Timer() = default;

  virtual double stop() = 0;
};

/// Lives until the process ends.
class Device {
public:
  virtual ~Device() = default;

  /// Such as "sm_90" or "gfx942".
  virtual std::string getArchitecture() const = 0;
  /// The most shared memory that a block can have.
  virtual int64_t getSharedBytes() const = 0;
  /// Of CUDA or ROCm.
  virtual Version getDriverVersion() const { return {}; }
  /// 0 if the device cannot run the object; otherwise higher is better.
  virtual int rate(const CodeObject &object) const = 0;
  virtual std::unique_ptr<Module> load(const CodeObject &object) = 0;

  virtual void *allocate(size_t size) = 0;
  virtual void free(void *memory) = 0;
  virtual void copyIn(void *destination, const void *source, size_t size) = 0;
  virtual void copyOut(void *destination, const void *source, size_t size) = 0;
  virtual void synchronize(mlac_stream stream) = 0;
  virtual std::unique_ptr<Timer> startTimer(mlac_stream stream) = 0;
};

std::span<Device *const> getHostDevices();
std::span<Device *const> getCudaDevices();
std::span<Device *const> getHipDevices();

/// Fails if the driver of that kind is missing.
std::span<Device *const> getDevices(mlac_device_kind kind);
Device &getDevice(mlac_device id);

/// Such as "cpu", "cuda:0" or "hip:0".
std::string getDeviceName(mlac_device id);

} // namespace mlac::runtime

#endif // MLAC_RUNTIME_DEVICE_H
