// What the values of a row program range over, and the rules of its regions.

#ifndef MLAC_DIALECT_MLA_ROWPROGRAM_H
#define MLAC_DIALECT_MLA_ROWPROGRAM_H

#include "dialect/MLA/MLA.h"

namespace mlac::mla {

/// The widest feature vector, of which a warp's registers hold one row.
inline constexpr int64_t kMaxFeatures = 2048;

inline bool isFeatureVector(mlir::Value value) {
  auto type = llvm::dyn_cast<mlir::RankedTensorType>(value.getType());
  return type && type.getRank() == 1 && type.hasStaticShape();
}

inline bool isKeyVector(mlir::Value value) {
  auto type = llvm::dyn_cast<mlir::RankedTensorType>(value.getType());
  return type && type.getRank() == 1 && !type.hasStaticShape();
}

/// Of a feature vector.
inline int64_t getWidth(mlir::Value vector) {
  return llvm::cast<mlir::ShapedType>(vector.getType()).getDimSize(0);
}

/// Whether a key vector has been summed over heads, so is a query's.
bool isHeadSum(mlir::Value vector);

/// The `mla.map_rows` or `mla.online_reduce` around `op`, or null.
mlir::Operation *getRowProgram(mlir::Operation *op);

/// The number of axes that such an op's rows have.
int64_t getRowRank(mlir::Operation *program);

/// What `block` ends by yielding.
inline mlir::OperandRange getYielded(mlir::Block &block) {
  auto yield = llvm::dyn_cast<YieldOp>(block.back());
  return yield ? yield.getValues() : block.back().getOperands().take_front(0);
}

/// The element of a feature vector that is one constant throughout, or null.
mlir::TypedAttr getSplatElement(mlir::Value vector);

/// Whether a row program takes `use` as one row's vector. A constant one may be
/// outside the program, where the canonicalizer moves it.
bool isOfRowVector(mlir::OpOperand &use);

/// Checks that `region` holds only what a row program may.
mlir::LogicalResult verifyRowProgram(mlir::Region &region);

/// Checks that `op`'s results have `rowRank` axes before what `block` yields.
mlir::LogicalResult verifyRowResults(mlir::Operation *op, mlir::Block &block,
                                     int64_t rowRank);

} // namespace mlac::mla

#endif // MLAC_DIALECT_MLA_ROWPROGRAM_H
