// Chooses the target and the device, and loads a function there.

#ifndef MLAC_LIB_HARNESS_LOADER_H
#define MLAC_LIB_HARNESS_LOADER_H

#include "lib/Harness/Support.h"
#include "mlac/runtime.h"

namespace mlac::run {

struct LoadOptions {
  /// Empty for the only function there is.
  std::string function;
  /// Empty for the target that the file is lowered for, else the best that a
  /// GPU runs, else `cpu`.
  std::string target;
  bool simulate = false;
  std::string schedule;
  std::vector<std::string> presetFiles;
  /// As `CompileOptions` has it.
  std::vector<std::string> *traceNames = nullptr;
};

struct CloseBundle {
  void operator()(mlac_bundle *bundle) const { mlac_bundle_close(bundle); }
};
using Bundle = std::unique_ptr<mlac_bundle, CloseBundle>;

struct Loaded {
  Bundle bundle;
  const mlac_callable *callable;
  mlac_device device;

  const mlac_function *getFunction() const {
    return mlac_callable_function(callable);
  }
  bool isSimulated() const {
    return llvm::StringRef(mlac_function_kind(getFunction())) == "simulated";
  }
};

/// Where a program would run.
struct Place {
  mlac_device device;
  std::string target;
  bool needsPtx = false;

  bool isSimulated() const;
};

Expected<Place> choosePlace(const LoadOptions &options);

/// A copy of `program` whose only function is `wanted`, which may be empty if
/// there is no other.
Expected<mlir::OwningOpRef<mlir::ModuleOp>>
isolateFunction(mlir::ModuleOp program, llvm::StringRef wanted);

Expected<Loaded> loadFromBundle(const std::string &path,
                                const LoadOptions &options);

/// Compiles the one function that will run.
Expected<Loaded> loadFromProgram(mlir::ModuleOp program,
                                 const LoadOptions &options);

} // namespace mlac::run

#endif // MLAC_LIB_HARNESS_LOADER_H
