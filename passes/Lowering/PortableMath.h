#ifndef MLAC_PASSES_LOWERING_PORTABLEMATH_H
#define MLAC_PASSES_LOWERING_PORTABLEMATH_H

#include "mlir/IR/PatternMatch.h"

namespace mlac {

/// Rewrites `math`'s functions in terms of arithmetic, so that kernels call no
/// library. `math.exp2` and `math.log2` of f32 remain, since chips have them.
void populatePortableMathPatterns(mlir::RewritePatternSet &patterns);

} // namespace mlac

#endif // MLAC_PASSES_LOWERING_PORTABLEMATH_H
