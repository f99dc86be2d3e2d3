// Which ops may compute only some of their rows.

#ifndef MLAC_LIB_REFERENCE_SAMPLING_H
#define MLAC_LIB_REFERENCE_SAMPLING_H

#include "mlir/IR/Block.h"

namespace mlac::reference {

/// A *row* is one index of the leading axes of an op's results: a query, where
/// there is one. An op may be sampled if each row of it is read only to compute
/// the same row of other such ops.
class Sampling {
public:
  Sampling() = default;
  explicit Sampling(mlir::Block &body);

  /// How many leading axes count the rows of `op`.
  int64_t getRowRank(mlir::Operation *op) const { return rowRanks.at(op); }
  bool canSample(mlir::Operation *op) const { return sampled.contains(op); }

private:
  int64_t chooseRowRank(mlir::Operation *op) const;
  bool keepsRows(mlir::OpOperand &use) const;

  llvm::DenseMap<mlir::Operation *, int64_t> rowRanks;
  llvm::DenseSet<mlir::Operation *> sampled;
};

/// Whether `use` takes scores to a top-k, or attention's parts to their
/// combine. Those can be far larger than any result, so are read unrounded from
/// the rows that were computed.
bool readsComputedRows(mlir::OpOperand &use);

} // namespace mlac::reference

#endif // MLAC_LIB_REFERENCE_SAMPLING_H
