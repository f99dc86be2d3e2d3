// Interprets a function's launch plan on one device.

#ifndef MLAC_RUNTIME_CALLABLE_H
#define MLAC_RUNTIME_CALLABLE_H

#include "runtime/Device.h"

namespace mlac::runtime {

class Callable {
public:
  Callable(const Function &function, mlac_device device, Module &module);

  /// For all callables. 0 is no limit.
  static void limitProcessors(int32_t count);
  static int32_t getProcessorLimit();

  const Function &getFunction() const { return function; }

  /// Returns the size of the workspace.
  size_t infer(std::span<const mlac_value> arguments,
               std::span<mlac_value> results) const;

  void launch(std::span<const mlac_value> arguments,
              std::span<const mlac_value> results,
              std::span<std::byte> workspace, mlac_stream stream) const;

private:
  int64_t countProcessors() const;
  size_t getWorkspaceSize(const Call &call) const;
  void launchStep(size_t index, int64_t trip, const Call &call,
                  std::span<std::byte> workspace, mlac_stream stream) const;

  const Function &function;
  mlac_device device;
  const Module &module;
  /// One for each step.
  std::vector<void *> kernels;
};

} // namespace mlac::runtime

#endif // MLAC_RUNTIME_CALLABLE_H
