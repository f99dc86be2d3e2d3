#include "lib/Reference/Sampling.h"

#include "dialect/MLA/Scores.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace mlac::reference {

static int64_t getRank(Value value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  return type ? type.getRank() : 0;
}

/// How many leading axes of `operand` and of all results are the same loops.
static int64_t countSharedLoops(linalg::LinalgOp op, OpOperand &operand) {
  ArrayRef<AffineExpr> axes = op.getMatchingIndexingMap(&operand).getResults();
  auto isShared = [&](size_t axis) {
    return isa<AffineDimExpr>(axes[axis]) &&
           !llvm::is_contained(axes.take_front(axis), axes[axis]) &&
           llvm::all_of(op.getDpsInitsMutable(), [&](OpOperand &init) {
             AffineMap map = op.getMatchingIndexingMap(&init);
             return axis < map.getNumResults() &&
                    map.getResult(axis) == axes[axis];
           });
  };
  size_t count = 0;
  while (count < axes.size() && isShared(count))
    ++count;
  return int64_t(count);
}

/// How many leading axes of `use` are those of the results of the function's op
/// that reads it, index for index.
static int64_t countKeptAxes(OpOperand &use) {
  Value value = use.get();
  int64_t rank = getRank(value);
  return TypeSwitch<Operation *, int64_t>(use.getOwner())
      .Case([&](linalg::LinalgOp op) { return countSharedLoops(op, use); })
      .Case([&](mla::RowOp op) {
        SmallVector<int64_t> axes = op.getAxes();
        int64_t count = 0;
        while (count < std::ssize(axes) && axes[count] == count)
          ++count;
        return count;
      })
      .Case<tensor::ExpandShapeOp, tensor::CollapseShapeOp>([](auto op) {
        auto groups = op.getReassociationIndices();
        return llvm::find_if(groups,
                             [](auto &group) { return group.size() != 1; }) -
               groups.begin();
      })
      .Case([&](tensor::CastOp) { return rank; })
      .Case([&](mla::RopeOp op) {
        return &use == &op.getRowsMutable() ? rank - 1 : 0;
      })
      .Case([&](mla::QuantizeOp op) {
        return op.getTensorScale() ? 0 : rank - 1;
      })
      .Case([&](mla::TopKOp op) {
        return &use == &op.getScoresMutable() ? rank - 1 : 0;
      })
      .Case([&](mla::IndexScoresOp op) {
        bool isPerHead = value == op.getQuery() || value == op.getWeights() ||
                         value == op.getQueryScales();
        return isPerHead ? rank - 1 : 0;
      })
      .Case([&](mla::ReaderOp op) {
        return value == op.getQuery() ? rank - 1 : 0;
      })
      .Default([&](Operation *op) {
        return op->hasTrait<OpTrait::Elementwise>() ? rank : 0;
      });
}

bool readsComputedRows(OpOperand &use) {
  Operation *source = use.get().getDefiningOp();
  if (auto attention = dyn_cast_if_present<mla::AttentionOp>(source))
    return attention.isSplit() && isa<mla::CombineOp>(use.getOwner());
  auto output = mla::ScoreOutput::of(source);
  return output && use.get() == output->scores &&
         isa<mla::TopKOp>(use.getOwner());
}

int64_t Sampling::chooseRowRank(Operation *op) const {
  if (isa<mla::AttentionOp, mla::CombineOp>(op))
    return getRank(op->getResult(1)) - 1;
  if (auto reader = dyn_cast<mla::ReaderOp>(op))
    return getRank(reader.getQuery()) - 2;
  // A query's groups are sampled together, as its scores' are.
  if (auto top = dyn_cast<mla::TopKOp>(op))
    return std::max<int64_t>(top.getRowRank() - 1, 1);

  int64_t most = op->getNumResults() > 0 ? getRank(op->getResult(0)) : 0;
  if (auto map = dyn_cast<mla::MapRowsOp>(op))
    most = std::ssize(map.getSizes());
  else if (isa<mla::RopeOp, mla::QuantizeOp>(op))
    --most;
  else if (auto loops = dyn_cast<linalg::LinalgOp>(op); loops && most > 0)
    most = countSharedLoops(loops, *loops.getDpsInitOperand(0));

  // Arithmetic on a reader's results goes on with that reader's rows.
  int64_t rank = std::min<int64_t>(most, 1);
  op->walk([&](Operation *nested) {
    for (OpOperand &use : nested->getOpOperands())
      if (int64_t own = rowRanks.lookup(use.get().getDefiningOp());
          own <= std::min(most, countKeptAxes(use)))
        rank = std::max(rank, own);
  });
  return rank;
}

bool Sampling::keepsRows(OpOperand &use) const {
  Value value = use.get();
  Operation *source = value.getDefiningOp();
  auto output = mla::ScoreOutput::of(source);
  // Lengths are computed for all rows.
  if (isa<func::ReturnOp, tensor::DimOp>(use.getOwner()) ||
      (output && value == output->lengths))
    return true;
  Operation *user = source->getBlock()->findAncestorOpInBlock(*use.getOwner());
  if (!canSample(user))
    return false;
  if (isa<mla::KVType>(value.getType()) || readsComputedRows(use))
    return true;
  if (auto view = dyn_cast<mla::GatherKVOp>(user))
    return value == view.getIndices() && isa<mla::TopKOp>(source);
  int64_t rank = getRowRank(source);
  return rank == getRowRank(user) && rank <= countKeptAxes(use);
}

Sampling::Sampling(Block &body) {
  for (Operation &op : body) {
    int64_t rank = chooseRowRank(&op);
    rowRanks[&op] = rank;
  }
  for (Operation &op : llvm::reverse(body))
    if (getRowRank(&op) > 0 ||
        isa<mla::GatherKVOp, mla::ConcatKVOp, mla::SplitKOp>(op))
      if (llvm::all_of(op.getUses(),
                       [&](OpOperand &use) { return keepsRows(use); }))
        sampled.insert(&op);
}

} // namespace mlac::reference
