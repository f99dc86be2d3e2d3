// The state of one call, and the ops that act on it.

#ifndef MLAC_LIB_REFERENCE_FRAME_H
#define MLAC_LIB_REFERENCE_FRAME_H

#include "lib/Reference/Interpreter.h"
#include "lib/Reference/View.h"

namespace mlac::reference {

struct Frame {
  explicit Frame(int64_t maxRows) : maxRows(maxRows) {}

  const Scalar &getScalar(mlir::Value value) const { return scalars.at(value); }
  int64_t getInteger(mlir::Value value) const {
    return std::get<llvm::APInt>(getScalar(value)).getSExtValue();
  }
  const Tensor &getTensor(mlir::Value value) const { return tensors.at(value); }
  const View &getView(mlir::Value value) const { return views.at(value); }
  /// None for an operand that is absent, or that lacks some rows.
  std::optional<Tensor> findTensor(mlir::Value value) const;
  llvm::ArrayRef<int64_t> getShape(mlir::Value value) const;
  /// A float, the element of a tensor of one, or 1 for an absent operand.
  double getFactor(mlir::Value value) const;
  mlir::FailureOr<Storage> getStorage(mlir::Operation *op,
                                      const mla::Cache &cache) const;

  /// Checks that `op`'s scalars are defined and, now that they are known, its
  /// operands' sizes.
  mlir::LogicalResult
  checkOperands(mlir::Operation *op,
                llvm::ArrayRef<mla::AxisMatch> matches) const;

  /// Chooses which of its `count` rows `op` has to compute.
  std::vector<int64_t> selectRows(mlir::Operation *op, int64_t count) const;
  /// Makes room for `rows` of `value`, whose first `rowRank` axes count rows.
  mlir::FailureOr<Tensor> addResult(mlir::Value value, Shape shape,
                                    int64_t rowRank,
                                    llvm::ArrayRef<int64_t> rows);
  /// Makes room for all of a `value` that is defined to the bit.
  mlir::LogicalResult addExactResult(mlir::Value value, const Shape &shape);

  int64_t maxRows;
  /// Whether ops round as far as their `lossy` permits.
  bool isLossy = false;
  llvm::DenseMap<mlir::Value, Scalar> scalars;
  /// Arguments, and results that have all their rows.
  llvm::DenseMap<mlir::Value, Tensor> tensors;
  llvm::DenseMap<mlir::Value, View> views;
  llvm::DenseMap<mlir::Value, Result> results;
  /// What compiled code gave for the function's results.
  llvm::DenseMap<mlir::Value, Tensor> proposals;
  double flops = 0;
};

mlir::FailureOr<Tensor> createTensor(mlir::Location loc, mlir::Type element,
                                     llvm::ArrayRef<int64_t> shape);

/// Reports that `value` was needed.
mlir::LogicalResult emitUndefined(Undefined value);

mlir::LogicalResult evaluate(mla::GatherKVOp op, Frame &frame);
mlir::LogicalResult evaluate(mla::ConcatKVOp op, Frame &frame);
mlir::LogicalResult evaluate(mla::SplitKOp op, Frame &frame);
mlir::LogicalResult evaluate(mla::AttentionOp op, Frame &frame);
mlir::LogicalResult evaluate(mla::CombineOp op, Frame &frame);
mlir::LogicalResult evaluate(mla::IndexScoresOp op, Frame &frame);
mlir::LogicalResult evaluate(mla::TopKOp op, Frame &frame);
mlir::LogicalResult evaluate(mla::ReorderScalesOp op, Frame &frame);
mlir::LogicalResult evaluate(mla::StoreKVOp op, Frame &frame);
mlir::LogicalResult evaluate(mla::LoadKVOp op, Frame &frame);
mlir::LogicalResult evaluate(mla::QuantizeOp op, Frame &frame);

} // namespace mlac::reference

#endif // MLAC_LIB_REFERENCE_FRAME_H
