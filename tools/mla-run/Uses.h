// What the ops that use a function's arguments tell about them.

#ifndef MLAC_TOOLS_MLA_RUN_USES_H
#define MLAC_TOOLS_MLA_RUN_USES_H

#include "tools/mla-run/Support.h"

namespace mlac::run {

/// From `low` up to, but not including, `high`.
template <typename Number>
struct Range {
  Number low, high;
};

/// Fills in each dynamic size that must equal a known one. `shapes` has an
/// entry for each argument.
void inferSizes(mlir::func::FuncOp function,
                llvm::MutableArrayRef<Shape> shapes);

/// The values that make sense in an integer tensor, such as a cache's indices.
std::optional<Range<int64_t>> getSensibleRange(mlir::BlockArgument argument,
                                               llvm::ArrayRef<Shape> shapes);

/// The usual value of a float argument, such as a softmax scale.
std::optional<double> getUsualValue(mlir::BlockArgument argument);

} // namespace mlac::run

#endif // MLAC_TOOLS_MLA_RUN_USES_H
