// Shape rules, stated once: verifiers enforce them on static sizes, and launch
// plans on dynamic ones.

#ifndef MLAC_DIALECT_MLA_SHAPES_H
#define MLAC_DIALECT_MLA_SHAPES_H

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Operation.h"

namespace mlac::mla {

/// Head widths are multiples of this...
inline constexpr int64_t kWidthGranule = 64;
/// ...and at most this.
inline constexpr int64_t kMaxWidth = 576;

/// One axis of a tensor that an op knows as `name`.
struct Axis {
  mlir::Value tensor;
  llvm::StringRef name;
  int64_t index;

  /// The axis `distance` from the end; the last is at distance 1.
  static Axis fromEnd(mlir::Value tensor, llvm::StringRef name,
                      int64_t distance);

  /// The static size, or ShapedType::kDynamic.
  int64_t getSize() const;
};

/// Two axes that both count `what`, such as "queries".
struct AxisMatch {
  llvm::StringRef what;
  Axis axis;
  Axis reference;
};

mlir::LogicalResult verifyAxisMatches(mlir::Operation *op,
                                      llvm::ArrayRef<AxisMatch> matches);

/// Reports a `tensor` that does not have `rank` axes, which `axes` lists.
mlir::LogicalResult verifyRank(mlir::Operation *op, mlir::Value tensor,
                               llvm::StringRef name, int64_t rank,
                               const llvm::Twine &axes);

} // namespace mlac::mla

#endif // MLAC_DIALECT_MLA_SHAPES_H
