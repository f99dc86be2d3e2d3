// What a function must be for the compiler to take it.

#ifndef MLAC_PASSES_PREPARE_PROGRAM_H
#define MLAC_PASSES_PREPARE_PROGRAM_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlac {

/// Whether `function` has an op that makes a kernel.
bool isProgram(mlir::func::FuncOp function);

/// Whether it also has no op of a host compiler's.
bool isWholeProgram(mlir::func::FuncOp function);

/// Checks that `function`, which is valid IR, is also a program that can be
/// compiled.
mlir::LogicalResult verifyProgram(mlir::func::FuncOp function);

/// Checks that too, and that the passes before tiling have run.
mlir::LogicalResult verifyPrepared(mlir::func::FuncOp function);

} // namespace mlac

#endif // MLAC_PASSES_PREPARE_PROGRAM_H
