#include "passes/Outlining/Sink.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Builders.h"
#include "passes/Outlining/Chains.h"

using namespace mlir;

namespace mlac {

bool sinks(Operation *op) {
  if (auto attention = dyn_cast<mla::AttentionOp>(op))
    return attention.isSplit();
  if (isa<tensor::DimOp>(op))
    return op->hasOneUse() && isa<mla::MapRowsOp>(*op->user_begin());
  return isa<mla::GatherKVOp, mla::ConcatKVOp, mla::SplitKOp>(op);
}

/// Attention reads its cache where it stands, so it may not pass a write.
static LogicalResult sinkParts(mla::AttentionOp op) {
  Operation *combine = *op->user_begin();
  if (!isa<mla::CombineOp>(combine) || !llvm::all_equal(op->getUsers()) ||
      combine->getBlock() != op->getBlock())
    return op.emitOpError("attends in parts, so its results must go to one "
                          "'mla.combine' in its block, and nowhere else");
  for (Operation &between :
       llvm::make_range(op->getIterator(), combine->getIterator())) {
    if (!mayWrite(&between))
      continue;
    InFlightDiagnostic error = op.emitOpError(
        "attends in parts, so nothing may write before its 'mla.combine'");
    error.attachNote(between.getLoc()) << "this op may write";
    return error;
  }
  op->moveBefore(combine);
  return success();
}

static LogicalResult sinkView(Operation *view) {
  for (OpOperand &use : llvm::make_early_inc_range(view->getUses())) {
    Operation *user = use.getOwner();
    if (!isMlaOp(user))
      return user->emitOpError("uses a view, which only 'mla' ops may");
    use.set(OpBuilder(user).clone(*view)->getResult(0));
  }
  view->erase();
  return success();
}

void sinkSizes(mla::MapRowsOp op) {
  for (OpOperand &size : op.getSizesMutable()) {
    auto dim = size.get().getDefiningOp<tensor::DimOp>();
    if (!dim)
      continue;
    size.set(OpBuilder(op).clone(*dim)->getResult(0));
    if (dim->use_empty())
      dim.erase();
  }
}

LogicalResult sink(Operation *op) {
  auto attention = dyn_cast<mla::AttentionOp>(op);
  return attention ? sinkParts(attention) : sinkView(op);
}

} // namespace mlac
