#ifndef MLAC_PASSES_LOWERING_LLVM_PORTABLEMATH_H
#define MLAC_PASSES_LOWERING_LLVM_PORTABLEMATH_H

#include "mlir/IR/PatternMatch.h"

namespace mlac {

/// Rewrites `math`'s functions in `root` in terms of arithmetic, so that
/// kernels call no library. `math.exp2` and `math.log2` of f32 remain, since
/// chips have them, unless `patterns` rewrite them too.
mlir::LogicalResult expandMath(mlir::Operation *root,
                               mlir::RewritePatternSet patterns);

} // namespace mlac

#endif // MLAC_PASSES_LOWERING_LLVM_PORTABLEMATH_H
