// Compiles and loads many programs at once.

#ifndef MLAC_LIB_TUNE_BUILD_H
#define MLAC_LIB_TUNE_BUILD_H

#include "lib/Harness/Loader.h"

namespace mlac::tune {

struct Build {
  /// None if the compiler or the driver refused the program.
  std::optional<run::Loaded> loaded;
  /// Why; or else the first warning, such as of a spill.
  std::string message;
};

mlir::DialectRegistry makeRegistry();

std::string printProgram(mlir::ModuleOp program);

/// `programs` are MLIR text, with one function each.
std::vector<Build> buildAll(llvm::ArrayRef<std::string> programs,
                            const run::LoadOptions &options);

} // namespace mlac::tune

#endif // MLAC_LIB_TUNE_BUILD_H
