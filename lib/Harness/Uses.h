// What the ops that use a function's arguments tell about them.

#ifndef MLAC_LIB_HARNESS_USES_H
#define MLAC_LIB_HARNESS_USES_H

#include "dialect/MLA/MLA.h"
#include "lib/Harness/Support.h"

namespace mlac::run {

/// From `low` up to, but not including, `high`.
template <typename Number>
struct Range {
  Number low, high;
};

/// How the integers of a tensor relate to each other.
enum class Order {
  Any,
  /// Never falling, from the first value of their range to the last.
  Increasing,
  Distinct,
};

/// A tensor whose last axis has rows, or their scales.
struct RowUse {
  enum Role : uint8_t { Queries, Keys, Values } role;
  mla::Cache cache;
  bool holdsScales;
};

std::optional<RowUse> findRowUse(mlir::BlockArgument argument);

/// Fills in each dynamic size that must equal a known one. `shapes` has an
/// entry for each argument.
void inferSizes(mlir::func::FuncOp function,
                llvm::MutableArrayRef<Shape> shapes);

/// What `axis` counts, once all of `shapes` are known.
int64_t countAlong(const mla::Axis &axis, mlir::func::FuncOp function,
                   llvm::ArrayRef<Shape> shapes);

/// The values that make sense in an integer tensor, such as a cache's indices.
std::optional<Range<int64_t>> getSensibleRange(mlir::BlockArgument argument,
                                               llvm::ArrayRef<Shape> shapes);

Order getOrder(mlir::BlockArgument argument);

/// Whether `argument` is the one factor of all of a cache or query.
bool isTensorScale(mlir::BlockArgument argument);

/// The usual value of a float argument, such as a softmax scale.
std::optional<double> getUsualValue(mlir::BlockArgument argument);

} // namespace mlac::run

#endif // MLAC_LIB_HARNESS_USES_H
