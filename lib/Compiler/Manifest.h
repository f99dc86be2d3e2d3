// Writes a launch plan down as the runtime reads it. See docs/bundles.md.

#ifndef MLAC_LIB_COMPILER_MANIFEST_H
#define MLAC_LIB_COMPILER_MANIFEST_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/Support/JSON.h"

namespace mlac {

/// What a block of a lowered kernel needs.
struct BlockSize {
  int64_t threads, sharedBytes;
  static BlockSize of(mlir::Operation *kernel);
};

/// The manifest's entry for `plan`, but for its code object.
mlir::FailureOr<llvm::json::Object> describePlan(mlir::func::FuncOp plan);

} // namespace mlac

#endif // MLAC_LIB_COMPILER_MANIFEST_H
