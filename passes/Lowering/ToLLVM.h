// The last step that all targets share.

#ifndef MLAC_PASSES_LOWERING_TOLLVM_H
#define MLAC_PASSES_LOWERING_TOLLVM_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/PatternMatch.h"

namespace mlac {

/// The modules in `root`, itself included, that name a target and hold code for
/// it rather than launch plans.
llvm::SmallVector<mlir::ModuleOp> getKernelModules(mlir::ModuleOp root);

/// Rewrites the `math` and `arith` ops that `patterns` match, and those that no
/// LLVM back end has an instruction for, as simpler ones.
mlir::LogicalResult expandArithmetic(mlir::ModuleOp module,
                                     mlir::RewritePatternSet patterns);

/// Stops later compilers from unrolling loops that a schedule has shaped.
void keepLoopsRolled(mlir::Operation *root);

/// Converts upstream's dialects, and whatever `patterns` match, to LLVM's.
/// Of the other dialects' ops, only those that are `isKept` may remain.
mlir::LogicalResult convertToLLVM(mlir::ModuleOp module,
                                  mlir::RewritePatternSet patterns,
                                  llvm::function_ref<bool(mlir::Operation *)> isKept);

} // namespace mlac

#endif // MLAC_PASSES_LOWERING_TOLLVM_H
