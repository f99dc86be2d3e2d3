// With a schedule's `slack`, a softmax's maximum lags behind the largest score,
// so most iterations need not rescale the output. The scores' scale also moves
// into the softmax, whose FMA applies it for nothing.

#include "passes/Passes.h"
#include "passes/Support/Kernels.h"
#include "passes/Support/Stages.h"
#include "passes/Support/Tiles.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

#define GEN_PASS_DEF_LAZYRESCALE
#include "passes/Passes.h.inc"

/// What `map` multiplies its one tile by, if that is all it does; else null.
static Value findFactor(MapOp map) {
  if (!map || map->getNumOperands() != 1 || map.getTiles().empty())
    return nullptr;
  Block &body = *map.getBody();
  auto product =
      body.getTerminator()->getOperand(0).getDefiningOp<arith::MulFOp>();
  if (!product || product.getLhs() != body.getArguments().back() ||
      product.getRhs().getParentBlock() == &body)
    return nullptr;
  return product.getRhs();
}

/// Whether `map` only replaces some elements of its one tile by -inf, and is
/// mostly skipped. Beside a mask that is not, a multiplication is free: it runs
/// in another pipe.
static bool isMask(MapOp map) {
  if (!map || !map.getUnlessInRange())
    return false;
  Block &body = *map.getBody();
  auto select =
      body.getTerminator()->getOperand(0).getDefiningOp<arith::SelectOp>();
  Value element = body.getArgument(map.getType().getRank());
  return select && select.getTrueValue() == element && element.hasOneUse() &&
         matchPattern(select.getFalseValue(), m_NegInfFloat());
}

/// Only a positive scale commutes with the mask and the maximum. Any other
/// stays where it was, in a map that is otherwise skipped.
static void deferScale(mla::OnlineSoftmaxOp softmax, scf::ForOp loop) {
  auto mask = lookIntoStage(softmax.getScores()).getDefiningOp<MapOp>();
  if (!isMask(mask) || softmax.getScale())
    return;
  auto scaling = mask.getTiles().front().getDefiningOp<MapOp>();
  Value scale = findFactor(scaling);
  if (!scale || !loop.isDefinedOutsideOfLoop(scale) || !scaling->hasOneUse() ||
      !mask->hasOneUse() || !softmax.getScores().hasOneUse())
    return;

  Emitter b(scaling.getLoc(), loop);
  Value one = b.f32(1);
  Value isLate = b.less(b.f32(std::numeric_limits<float>::min()), scale);
  Value early = b.select(isLate, one, scale);
  softmax.getScaleMutable().assign(b.select(isLate, scale, one));
  b.setInsertionPoint(scaling);
  Value factors =
      emitVector(b, getShape(scaling).row(), [&](Value) { return early; });
  MapOp scaled = emitScaledRows(b, scaling.getTiles().front(), factors);
  scaled.setUnlessOne(true);
  scaling.replaceAllUsesWith(scaled.getResult());
  scaling.erase();
}

static LogicalResult rescaleLazily(KernelOp kernel, ScheduleAttr schedule) {
  if (!schedule.getSlack())
    return success();
  for (auto softmax : collect<mla::OnlineSoftmaxOp>(kernel)) {
    softmax.setSlack(*schedule.getSlack());
    if (auto loop = softmax->getParentOfType<scf::ForOp>())
      deferScale(softmax, loop);
  }
  for (auto sum : collect<mla::AccumulateOp>(kernel))
    sum.setLazy(sum.getAlpha() != nullptr);
  return success();
}

namespace {

struct LazyRescalePass : impl::LazyRescaleBase<LazyRescalePass> {
  void transform() override {
    if (failed(forEachScheduledKernel(getOperation(), rescaleLazily)))
      signalPassFailure();
  }
};

} // namespace
} // namespace mlac
