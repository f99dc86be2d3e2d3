// Swaps two consecutive updates of one accumulator, so that a role can start
// with the one whose operands it has first. For plain matmuls, the two only
// trade places.
//
// Attention's updates also rescale: O = a * O + P V. Say that the loop is
// unrolled into `even` and `odd` tiles of keys, and that a role computes the
// odd tile's weights P1 itself, but gets P0 from another role. If the schedule
// commutes `accumulate.odd`, it need not wait for P0. For example:
//
//   O = 8,  a0 = 1/2,  a1 = 1/4,  P0 = 2,  P1 = 3,  V0 = V1 = 1
//
//   before   accumulate.even   O = a0 * O + P0 V0         8/2 + 2 = 6
//            accumulate.odd    O = a1 * O + P1 V1         6/4 + 3 = 4.5
//
//   after    accumulate.odd    O = (a0 * a1) * O + P1 V1  8/8 + 3 = 4
//            reweigh.even      P0 = a1 * P0               2/4     = 0.5
//            accumulate.even   O = O + P0 V0              4 + 0.5 = 4.5
//
// The even tile's term now misses the rescaling by a1, so the new stage
// `reweigh` applies that to its weights. The result is the same up to rounding,
// and O is rescaled once instead of twice.

#include "dialect/MLA/MLA.h"
#include "passes/Passes.h"
#include "passes/Prepare/Factors.h"
#include "passes/Support/Diagnostics.h"
#include "passes/Support/Kernels.h"
#include "passes/Support/Tiles.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

#define GEN_PASS_DEF_COMMUTE
#include "passes/Passes.h.inc"

/// What `weights` were rounded from, so that scaling them rounds only once.
static Value getUnrounded(Value weights) {
  auto map = getStagedOp<MapOp>(weights);
  Value source = findUnrounded(map);
  return source && source.getParentBlock() != map->getBlock() ? source
                                                              : weights;
}

/// Moves the scales as the identity on `mla.accumulate` requires. `second` is
/// about to run first.
static void moveScales(mla::AccumulateOp first, mla::AccumulateOp second) {
  Value firstAlpha = first.getAlpha(), secondAlpha = second.getAlpha();
  second.setLazy(second.getLazy() || first.getLazy());
  first.getAlphaMutable().clear();
  if (!secondAlpha) {
    if (firstAlpha)
      second.getAlphaMutable().assign(firstAlpha);
    return;
  }

  // `secondAlpha` will multiply narrow weights, which could overflow if it
  // exceeded 1. So the softmax's maximum must not fall.
  if (auto softmax = getStagedOp<mla::OnlineSoftmaxOp>(secondAlpha))
    softmax.setFall(0);

  Emitter b(second.getLoc(), second);
  if (firstAlpha)
    second.getAlphaMutable().assign(
        MapOp::create(b, getShape(secondAlpha).row(),
                      MapInputs{.tiles = {firstAlpha, secondAlpha}},
                      [&](MapScalars in) { return b.mul(in[0], in[1]); }));

  auto stage = cast<StageOp>(first->getParentOp());
  StringRef suffixes =
      stage.getName().drop_until([](char c) { return c == '.'; });
  RankedTensorType type = first.getWeights().getType();
  b.setInsertionPoint(stage);
  auto reweigh = StageOp::create(b, "reweigh" + suffixes, [&] {
    return SmallVector<Value>{MapOp::create(
        b, type.getShape(),
        MapInputs{.tiles = {getUnrounded(first.getWeights())},
                  .rows = {secondAlpha}},
        [&](MapScalars in) {
          Value scaled = b.mul(b.convert(in[0], b.getF32Type()), in[1]);
          return b.convert(scaled, type.getElementType());
        })};
  });
  first.getWeightsMutable().assign(reweigh.getResult(0));
}

/// Whether the stage around `op` does nothing else.
static bool fillsStage(Operation *op) {
  return op && op->getParentOp()->getNumResults() == 1 &&
         llvm::hasSingleElement(op->getBlock()->without_terminator());
}

static void setAcc(ContractOp op, Value acc) {
  if (acc)
    op.getAccMutable().assign(acc);
  else
    op.getAccMutable().clear();
}

static void setAcc(mla::AccumulateOp op, Value acc) {
  op.getAccMutable().assign(acc);
}

/// Fails, changing nothing, unless `stage` and its predecessor are each an
/// `OpT`.
template <typename OpT>
static LogicalResult commuteAs(StageOp stage) {
  OpT second =
      stage.getNumResults() ? getStagedOp<OpT>(stage.getResult(0)) : OpT();
  Value between = second ? second.getAcc() : nullptr;
  OpT first = between ? getStagedOp<OpT>(between) : OpT();
  if (!fillsStage(first) || !fillsStage(second) || !between.hasOneUse() ||
      between.getParentBlock() != stage->getBlock())
    return failure();

  between.getDefiningOp()->moveAfter(stage);
  setAcc(second, first.getAcc());
  stage.getResult(0).replaceAllUsesWith(between);
  setAcc(first, stage.getResult(0));
  if constexpr (std::is_same_v<OpT, mla::AccumulateOp>)
    moveScales(first, second);
  return success();
}

static LogicalResult commute(KernelOp kernel, ScheduleAttr schedule) {
  for (StringRef pattern : schedule.getCommute()) {
    SmallVector<StageOp> stages = findStages(kernel, pattern);
    if (stages.empty())
      return emitScheduleError(kernel)
             << "the schedule commutes '" << pattern << "', which is no stage";
    if (roundsOperands(schedule) &&
        llvm::any_of(stages, holds<mla::AccumulateOp>))
      return emitScheduleError(kernel)
             << "cannot commute '" << pattern
             << "': with 'factors', its weights would be rounded twice";
    for (StageOp stage : stages)
      if (failed(commuteAs<mla::AccumulateOp>(stage)) &&
          failed(commuteAs<ContractOp>(stage)))
        return emitScheduleError(stage)
               << "cannot commute stage '" << stage.getName()
               << "': it does not add to an earlier stage's sum in its trip";
  }
  return success();
}

namespace {

struct CommutePass : impl::CommuteBase<CommutePass> {
  void transform() override {
    if (failed(forEachScheduledKernel(getOperation(), commute)))
      signalPassFailure();
  }
};

} // namespace
} // namespace mlac
