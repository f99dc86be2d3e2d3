#ifndef MLAC_PASSES_PREPARE_REDUCTIONS_H
#define MLAC_PASSES_PREPARE_REDUCTIONS_H

#include "dialect/MLA/MLA.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"

namespace mlac {

/// A `linalg` reduction that an `mla.reduce` of a feature vector can do.
struct FeatureReduction {
  /// The op of the region that combines the running value with `term`.
  mlir::Operation *combiner;
  mlir::Value term;
  mla::Reduction kind;
  /// A minimum is the negated maximum of the negated terms.
  bool isNegated;
  int64_t width;
};

/// None unless `op` sums floats, or takes their maximum or minimum, along its
/// operands' last axis, and that makes a feature vector.
std::optional<FeatureReduction> findFeatureReduction(mlir::linalg::LinalgOp op);

} // namespace mlac

#endif // MLAC_PASSES_PREPARE_REDUCTIONS_H
