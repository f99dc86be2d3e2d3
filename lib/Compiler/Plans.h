// Recognises launch plans in a file that is already tiled, and checks them.

#ifndef MLAC_LIB_COMPILER_PLANS_H
#define MLAC_LIB_COMPILER_PLANS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlac {

/// Whether `function` launches kernels, as a tiled program does.
bool isPlan(mlir::func::FuncOp function);

/// The module of the kernels that `plan` launches. Null if there is none.
mlir::ModuleOp getKernelModule(mlir::func::FuncOp plan);

/// The target that `module` or its kernels are lowered for, or else empty.
llvm::StringRef getLoweredTarget(mlir::ModuleOp module);

/// Fails unless a manifest can say what `plan` does. Tiling writes only such
/// plans, but a user may have edited this one.
mlir::LogicalResult verifyPlan(mlir::func::FuncOp plan);

} // namespace mlac

#endif // MLAC_LIB_COMPILER_PLANS_H
