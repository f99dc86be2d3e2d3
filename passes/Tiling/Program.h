#ifndef MLAC_PASSES_TILING_PROGRAM_H
#define MLAC_PASSES_TILING_PROGRAM_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlac {

/// Whether `function` has an `mla` op that makes a kernel.
bool isProgram(mlir::func::FuncOp function);

/// Checks that `function`, which is valid IR, is also a program that can be
/// compiled.
mlir::LogicalResult verifyProgram(mlir::func::FuncOp function);

} // namespace mlac

#endif // MLAC_PASSES_TILING_PROGRAM_H
