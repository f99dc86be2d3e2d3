// Builds the programs that the Python package and a model's bundle use. Each is
// one `mla` op with its views, and most options in its name are their clauses.

#ifndef MLAC_LIB_MODEL_STOCKKERNELS_H
#define MLAC_LIB_MODEL_STOCKKERNELS_H

#include "lib/Model/Formats.h"
#include "lib/Model/KernelName.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace mlac::model {

struct StockKernel {
  KernelName name;
  /// The op's `typical_heads`, or 0 for none. It only selects schedules, so it
  /// is not a part of the name.
  int64_t typicalHeads = 0;
};

/// Returns a module with a function for each distinct name. The caller must
/// verify it, since only the ops know which options fit together.
llvm::Expected<mlir::OwningOpRef<mlir::ModuleOp>>
buildKernels(llvm::ArrayRef<StockKernel> kernels, const FormatTable &formats);

/// Prints such a module's functions as text that can follow any other program:
/// without a module around them, and without aliases.
void printKernels(mlir::ModuleOp module, llvm::raw_ostream &os);

} // namespace mlac::model

#endif // MLAC_LIB_MODEL_STOCKKERNELS_H
