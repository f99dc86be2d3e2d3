// The programs behind the Python package and a model's bundle. Each is one
// `mla` op with its views, and each option in its name is one of their clauses.

#ifndef MLAC_LIB_MODEL_STOCKKERNELS_H
#define MLAC_LIB_MODEL_STOCKKERNELS_H

#include "lib/Model/KernelName.h"

namespace mlac::model {

struct StockKernel {
  KernelName name;
  /// If not 0, its op's `typical_heads`. Callers need not know this.
  int64_t typicalHeads = 0;
};

/// Returns a function, as MLIR text.
llvm::Expected<std::string> writeProgram(const StockKernel &kernel);

} // namespace mlac::model

#endif // MLAC_LIB_MODEL_STOCKKERNELS_H
