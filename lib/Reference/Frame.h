// The state of one call, and the ops that act on it.

#ifndef MLAC_LIB_REFERENCE_FRAME_H
#define MLAC_LIB_REFERENCE_FRAME_H

#include "dialect/MLA/MLA.h"
#include "lib/Reference/Interpreter.h"

namespace mlac::reference {

/// The rows that one query reads through one KV head.
struct Selection {
  int64_t request, query, kvHead;
};

/// What a `!mla.kv` value stands for.
class View {
public:
  virtual ~View() = default;

  virtual int64_t getKVHeads() const = 0;
  /// How many positions a request's cache has.
  virtual int64_t getKeys(int64_t request) const = 0;
  /// The position of each valid slot's key, in order and with repeats.
  virtual std::vector<int64_t> getPositions(Selection selection) const = 0;
  virtual void readRow(Selection selection, int64_t position,
                       llvm::MutableArrayRef<double> row) const = 0;
};

struct Frame {
  explicit Frame(int64_t maxRows) : maxRows(maxRows) {}

  const Scalar &getScalar(mlir::Value value) const { return scalars.at(value); }
  const Tensor &getTensor(mlir::Value value) const { return tensors.at(value); }
  const View &getView(mlir::Value value) const { return *views.at(value); }

  /// Fails, blaming the op that caused it, if `value` is undefined.
  mlir::LogicalResult checkDefined(mlir::Value value) const;
  /// Checks the operands' sizes, now that they are known.
  mlir::LogicalResult checkAxes(mlir::Operation *op,
                                llvm::ArrayRef<mla::AxisMatch> matches) const;

  /// Chooses which of its `count` rows `op` has to compute.
  std::vector<int64_t> selectRows(mlir::Operation *op, int64_t count) const;
  /// Makes room for `rows` of `value`, whose first `rowRank` axes count rows.
  mlir::FailureOr<Tensor> addResult(mlir::Value value, Shape shape,
                                    int64_t rowRank,
                                    llvm::ArrayRef<int64_t> rows);

  int64_t maxRows;
  llvm::DenseMap<mlir::Value, Scalar> scalars;
  /// Arguments, and results that have all their rows.
  llvm::DenseMap<mlir::Value, Tensor> tensors;
  llvm::DenseMap<mlir::Value, std::unique_ptr<View>> views;
  llvm::DenseMap<mlir::Value, Result> results;
  double flops = 0;
};

/// Reports that `value` was needed.
mlir::LogicalResult emitUndefined(Undefined value);

mlir::LogicalResult evaluate(mla::GatherKVOp op, Frame &frame);
mlir::LogicalResult evaluate(mla::AttentionOp op, Frame &frame);

} // namespace mlac::reference

#endif // MLAC_LIB_REFERENCE_FRAME_H
