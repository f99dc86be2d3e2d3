#include "passes/Prepare/Reductions.h"

#include "passes/Prepare/RowWise.h"

using namespace mlir;

namespace mlac {

/// The size of `loop` if it is the static last axis of each operand that has
/// it, and the region uses one of those.
static std::optional<int64_t> findLastAxis(linalg::LinalgOp op, unsigned loop) {
  std::optional<int64_t> width;
  for (OpOperand *input : op.getDpsInputOperands()) {
    AffineMap map = op.getMatchingIndexingMap(input);
    if (!map.isFunctionOfDim(loop) || !op.payloadUsesValueFromOperand(input))
      continue;
    width = op.getShape(input).back();
    if (!map.getResults().back().isFunctionOfDim(loop) ||
        !isFeatureWidth(*width))
      return std::nullopt;
  }
  return width;
}

std::optional<FeatureReduction> findFeatureReduction(linalg::LinalgOp op) {
  SmallVector<unsigned> reduced;
  op.getReductionDims(reduced);
  std::optional<int64_t> width =
      reduced.size() == 1 ? findLastAxis(op, reduced.front()) : std::nullopt;
  Value running = op.getRegionOutputArgs().front();
  Operation *combiner =
      op.getBlock()->getTerminator()->getOperand(0).getDefiningOp();
  if (!width || !running.hasOneUse() || *running.user_begin() != combiner ||
      !isa<arith::AddFOp, arith::MaxNumFOp, arith::MaximumFOp, arith::MinNumFOp,
           arith::MinimumFOp>(combiner))
    return std::nullopt;
  return FeatureReduction{
      combiner, combiner->getOperand(combiner->getOperand(0) == running),
      isa<arith::AddFOp>(combiner) ? mla::Reduction::Add
      : isa<arith::MaxNumFOp, arith::MinNumFOp>(combiner)
          ? mla::Reduction::Max
          : mla::Reduction::Maximum,
      isa<arith::MinNumFOp, arith::MinimumFOp>(combiner), *width};
}

} // namespace mlac
