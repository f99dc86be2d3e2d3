// Gives each argument a value: from the command line, from a file, or at
// random.

#ifndef MLAC_LIB_HARNESS_INPUTS_H
#define MLAC_LIB_HARNESS_INPUTS_H

#include "lib/Harness/RandomRows.h"

namespace mlac::run {

struct InputOptions {
  std::vector<std::string> files;
  /// Each is `name=text`, as given to --shape, --set and --range.
  std::vector<std::string> shapes, values, ranges;
  uint64_t seed = 0;
  std::vector<Trait> traits;
  std::function<void(llvm::StringRef)> warn = [](llvm::StringRef) {};
};

struct Input {
  /// Of rank 0 for a scalar.
  Tensor value;
  /// Where it came from, in words.
  std::string origin;
};

/// Without a `program`, nothing can be inferred from how arguments are used,
/// but for the sizes that the checks of a `plan` make equal.
Expected<std::vector<Input>> makeInputs(llvm::ArrayRef<Operand> arguments,
                                        mlir::func::FuncOp program,
                                        const InputOptions &options,
                                        mlir::func::FuncOp plan = {});

} // namespace mlac::run

#endif // MLAC_LIB_HARNESS_INPUTS_H
