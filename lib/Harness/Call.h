// A loaded function and its operands on a device, through the runtime's C API.

#ifndef MLAC_LIB_HARNESS_CALL_H
#define MLAC_LIB_HARNESS_CALL_H

#include "lib/Harness/Support.h"
#include "mlac/runtime.h"

namespace mlac::run {

/// The runtime's latest message, unless `status` is MLAC_OK.
Error toError(mlac_status status);

struct Signature {
  std::vector<Operand> arguments, results;
};

Signature getSignature(const mlac_function *function,
                       mlir::MLIRContext &context);

class Call {
public:
  /// Copies `arguments` to the device. The results and the workspace start as
  /// NaN, so that an element which is never written shows.
  static Expected<Call> create(const mlac_callable *callable,
                               mlac_device device,
                               llvm::ArrayRef<NamedTensor> arguments,
                               llvm::ArrayRef<Operand> results);

  /// Launches, waits, and copies back the arguments that the function changes,
  /// then the results.
  Expected<std::vector<NamedTensor>> run();

  /// Updates the copy of the last result that `run` gave.
  Error refreshLastResult();

  /// Queues `launches` between two events, and gives the seconds for each.
  Expected<double> timeBatch(size_t launches);

  /// The median time of a launch, in seconds, and how many it is the median of.
  Expected<std::pair<double, size_t>> time();

private:
  struct Free {
    mlac_device device;
    void operator()(void *address) const { mlac_free(device, address); }
  };

  Call(const mlac_callable *callable, mlac_device device)
      : callable(callable), device(device) {}

  Expected<void *> upload(llvm::ArrayRef<char> bytes);
  Error addArguments(llvm::ArrayRef<NamedTensor> inputs);
  Error addResults(llvm::ArrayRef<Operand> operands);
  Error launch();

  const mlac_callable *callable;
  mlac_device device;
  std::vector<std::unique_ptr<void, Free>> memory;
  std::vector<mlac_value> arguments, results;
  /// Where each thing that the function writes is, and its copy on the host.
  std::vector<std::pair<void *, NamedTensor>> outputs;
  void *workspace = nullptr;
  size_t workspaceSize = 0;
};

} // namespace mlac::run

#endif // MLAC_LIB_HARNESS_CALL_H
