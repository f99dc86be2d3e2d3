#ifndef MLAC_PASSES_TILING_PLAN_ROWRULES_H
#define MLAC_PASSES_TILING_PLAN_ROWRULES_H

#include "dialect/MLA/MLA.h"

namespace mlac {

/// What kernels need of a tensor. Callers may pass any other strides.
struct RowRule {
  /// How many of the last axes must have no gaps.
  int64_t denseAxes = 0;
  /// Of the address and the other strides, in bytes; 0 for an element's size.
  int64_t alignment = 0;
  /// For rows of bytes, the type of their FP8 elements, if they have any.
  mlir::Type fp8;
};

/// The strictest rule of the ops that read or write `tensor`.
RowRule getRowRule(mlir::Value tensor);

/// Only the queries are copied in 16-byte chunks, so only their rows need to be
/// aligned.
bool needsAlignedRows(mla::RowOp op);

} // namespace mlac

#endif // MLAC_PASSES_TILING_PLAN_ROWRULES_H
