// The state of one call, and the ops that act on it.

#ifndef MLAC_LIB_REFERENCE_FRAME_H
#define MLAC_LIB_REFERENCE_FRAME_H

#include "lib/Reference/Interpreter.h"
#include "lib/Reference/Lossy.h"
#include "lib/Reference/Sampling.h"
#include "lib/Reference/View.h"

namespace mlac::reference {

/// What a top-k needs to know of a query whose scores it reads.
struct ScoreOrigin {
  /// `entry` is the view's that the first column stands for.
  int64_t request, entry;
  /// The column of the key that the query's position leaves incomplete.
  std::optional<int64_t> tail;
};

struct Frame {
  explicit Frame(int64_t maxRows) : maxRows(maxRows) {}

  const Scalar &getScalar(mlir::Value value) const { return scalars.at(value); }
  int64_t getInteger(mlir::Value value) const {
    return std::get<llvm::APInt>(getScalar(value)).getSExtValue();
  }
  const Tensor &getTensor(mlir::Value value) const { return tensors.at(value); }
  const View &getView(mlir::Value value) const { return views.at(value); }
  /// None for an operand that is absent, or is not in `tensors`.
  std::optional<Tensor> findTensor(mlir::Value value) const;
  llvm::ArrayRef<int64_t> getShape(mlir::Value value) const;
  /// A float, the element of a tensor of one, or 1 for an absent operand.
  double getFactor(mlir::Value value) const;
  mlir::FailureOr<Storage> getStorage(mlir::Operation *op,
                                      const mla::Cache &cache) const;

  /// What compiled code gave for `value`, which is in `tensors`.
  std::optional<Tensor> findProposal(mlir::Value value) const;
  /// Of a value that the function returns.
  mlir::FailureOr<Result> getResult(mlir::Value value) const;

  /// Checks that a scalar is defined, unless it is absent.
  mlir::LogicalResult checkScalar(mlir::Value value) const;
  /// Operands of `op` that must be defined, and not negative.
  std::optional<Shape> readSizes(mlir::Operation *op,
                                 mlir::ValueRange sizes) const;
  /// Checks that `op`'s scalars are defined and, now that they are known, its
  /// operands' sizes.
  mlir::LogicalResult
  checkOperands(mlir::Operation *op,
                llvm::ArrayRef<mla::AxisMatch> matches) const;

  /// Chooses which of its `count` rows `op` has to compute.
  std::vector<int64_t> selectRows(mlir::Operation *op, int64_t count) const;
  /// Whether `value` lacks some of its rows.
  bool isSampled(mlir::Value value) const;
  /// Makes room for `rows` of `value` in f64. Its first `rowRank` axes count
  /// rows.
  mlir::FailureOr<Tensor> addResult(mlir::Value value, Shape shape,
                                    int64_t rowRank,
                                    llvm::ArrayRef<int64_t> rows);
  /// Makes room for all of `value` in its own type.
  mlir::LogicalResult addTensor(mlir::Value value, const Shape &shape);
  /// Rounds those of `op`'s results in f64 that other ops read into `tensors`.
  mlir::LogicalResult roundForUsers(mlir::Operation *op);

  /// How `op` rounds its queries in this evaluation, if at all. Its results are
  /// then marked as lossy.
  std::optional<QueryRounding> startLossy(mla::ReaderOp op,
                                          std::optional<mla::Lossy> lossy);
  /// Records that `value` was quantised, and whether compiled code's bits were
  /// there to adopt. If so, all that follows starts from the same bits.
  void noteQuantized(mlir::Value value, bool wasProposed);

  int64_t maxRows;
  Sampling sampling;
  /// Whether ops round as far as their `lossy` permits.
  bool isLossy = false;
  llvm::DenseMap<mlir::Value, Scalar> scalars;
  /// Arguments and results, in their own types. A row that was not computed is
  /// never read.
  llvm::DenseMap<mlir::Value, Tensor> tensors;
  /// The rows that such a result has. If it is not listed, it has all.
  llvm::DenseMap<mlir::Value, std::vector<int64_t>> computedRows;
  llvm::DenseMap<mlir::Value, View> views;
  /// For each query of an op's scores.
  llvm::DenseMap<mlir::Value, std::vector<ScoreOrigin>> scoreOrigins;
  /// The results that are checked unrounded.
  llvm::DenseMap<mlir::Value, Result> results;
  llvm::DenseMap<mlir::Value, Accuracy> accuracies;
  /// What compiled code gave for the function's memrefs and results.
  llvm::DenseMap<mlir::Value, Tensor> proposals;
  double flops = 0;
};

mlir::FailureOr<Tensor> createTensor(mlir::Location loc, mlir::Type element,
                                     llvm::ArrayRef<int64_t> shape);

/// Reports that `value` was needed.
mlir::LogicalResult emitUndefined(Undefined value);
mlir::LogicalResult emitUnsupported(mlir::Operation *op);

mlir::LogicalResult evaluate(mla::GatherKVOp op, Frame &frame);
mlir::LogicalResult evaluate(mla::ConcatKVOp op, Frame &frame);
mlir::LogicalResult evaluate(mla::SplitKOp op, Frame &frame);
mlir::LogicalResult evaluate(mla::AttentionOp op, Frame &frame);
mlir::LogicalResult evaluate(mla::CombineOp op, Frame &frame);
mlir::LogicalResult evaluate(mla::IndexScoresOp op, Frame &frame);
mlir::LogicalResult evaluate(mla::TopKOp op, Frame &frame);
mlir::LogicalResult evaluate(mla::SortIndicesOp op, Frame &frame);
mlir::LogicalResult evaluate(mla::ReorderScalesOp op, Frame &frame);
mlir::LogicalResult evaluate(mla::StoreKVOp op, Frame &frame);
mlir::LogicalResult evaluate(mla::LoadKVOp op, Frame &frame);
mlir::LogicalResult evaluate(mla::QuantizeOp op, Frame &frame);
mlir::LogicalResult evaluate(mla::OnlineReduceOp op, Frame &frame);
mlir::LogicalResult evaluate(mla::MapRowsOp op, Frame &frame);
mlir::LogicalResult evaluate(mla::RopeOp op, Frame &frame);
/// For a `linalg::LinalgOp`.
mlir::LogicalResult evaluateStructured(mlir::Operation *op, Frame &frame);
/// For any other upstream op that gives tensors.
mlir::LogicalResult evaluateTensorOp(mlir::Operation *op, Frame &frame);

} // namespace mlac::reference

#endif // MLAC_LIB_REFERENCE_FRAME_H
