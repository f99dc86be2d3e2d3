// Shape rules, stated once: verifiers enforce them on static sizes, and launch
// plans on dynamic ones.

#ifndef MLAC_DIALECT_MLA_SHAPES_H
#define MLAC_DIALECT_MLA_SHAPES_H

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Operation.h"

namespace mlac::mla {

/// Head widths are multiples of this...
inline constexpr int64_t kWidthStep = 16;
/// ...and at most this.
inline constexpr int64_t kMaxWidth = 1088;
/// A tile of such rows has a multiple of this many columns, and warps and
/// blocks share those out in whole granules.
inline constexpr int64_t kWidthGranule = 64;
/// The views that can be concatenated.
inline constexpr size_t kMaxParts = 4;
/// The positions that top-k can choose.
inline constexpr int64_t kMaxTopK = 4096;
/// The keys that one score of a single head can stand for.
inline constexpr int64_t kMaxBlock = 128;

inline bool isValidWidth(int64_t width, int64_t limit = kMaxWidth) {
  return width > 0 && width % kWidthStep == 0 && width <= limit;
}

/// The columns of a tile whose rows have `width` elements.
inline int64_t padWidth(int64_t width) {
  return int64_t(llvm::alignTo(width, kWidthGranule));
}

/// One axis of a tensor that an op knows as `name`.
struct Axis {
  mlir::Value tensor;
  llvm::StringRef name;
  int64_t index;
  /// How much longer the axis is than what it counts: 1 for a list of offsets.
  int64_t surplus = 0;

  /// The axis `distance` from the end; the last is at distance 1.
  static Axis fromEnd(mlir::Value tensor, llvm::StringRef name,
                      int64_t distance);

  /// The static size less the surplus, or ShapedType::kDynamic.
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

/// Reports a `result` whose last size is both in its type and in `size`, an
/// operand that `op` knows as `name`.
mlir::LogicalResult verifyOneSize(mlir::Operation *op, mlir::Value result,
                                  mlir::Value size, llvm::StringRef name);

} // namespace mlac::mla

#endif // MLAC_DIALECT_MLA_SHAPES_H
