// The last step that all targets share.

#ifndef MLAC_PASSES_LOWERING_LLVM_TOLLVM_H
#define MLAC_PASSES_LOWERING_LLVM_TOLLVM_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/PatternMatch.h"

namespace mlac {

/// What a target adds to the conversion.
struct LLVMConversion {
  /// Turn `math.exp2` and `math.log2` into its instructions.
  llvm::function_ref<void(mlir::RewritePatternSet &)> addMathPatterns;
  llvm::function_ref<void(mlir::func::FuncOp kernel, int64_t threads)> annotate;
  /// Convert those ops of its own dialect that are not `isKept`.
  llvm::function_ref<void(mlir::RewritePatternSet &)> addPatterns;
  llvm::function_ref<bool(mlir::Operation *)> isKept;
};

/// Converts the modules in `root`, itself included, that hold kernels.
mlir::LogicalResult convertToLLVM(mlir::ModuleOp root,
                                  const LLVMConversion &conversion);

} // namespace mlac

#endif // MLAC_PASSES_LOWERING_LLVM_TOLLVM_H
