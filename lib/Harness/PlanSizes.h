// What the checks of a launch plan tell about its arguments' sizes.

#ifndef MLAC_LIB_HARNESS_PLANSIZES_H
#define MLAC_LIB_HARNESS_PLANSIZES_H

#include "lib/Harness/Support.h"

namespace mlac::run {

/// Fills in each dynamic size that `plan` requires to equal a known one, give
/// or take a constant. `shapes` has an entry for each argument.
void inferSizesFromChecks(mlir::func::FuncOp plan,
                          llvm::MutableArrayRef<Shape> shapes);

} // namespace mlac::run

#endif // MLAC_LIB_HARNESS_PLANSIZES_H
