#include "passes/Numerics/NarrowWeights.h"

#include "passes/Support/Encode.h"
#include "passes/Support/Kernels.h"
#include "passes/Support/Stages.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

/// How many powers of two the softmax's maximum may fall below the largest
/// score. With more, a long row's running sums could overflow.
constexpr int kFall = 48;
/// How many powers of two small weights may be lifted by, for the same reason.
constexpr int kMaxLift = 30;

std::optional<WeightedSum> WeightedSum::find(mla::AccumulateOp sum) {
  auto rounding = getStagedOp<MapOp>(sum.getWeights());
  Value exact = findUnrounded(rounding);
  auto softmax = exact ? getStagedOp<mla::OnlineSoftmaxOp>(exact) : nullptr;
  if (!softmax || !sum.getAlpha() ||
      lookIntoStage(sum.getAlpha()) != softmax.getAlpha())
    return std::nullopt;
  return WeightedSum{softmax, rounding, sum};
}

/// Returns `op` with a `peak`, which its loop carries.
static mla::OnlineSoftmaxOp addPeak(mla::OnlineSoftmaxOp op) {
  auto loop = op->getParentOfType<scf::ForOp>();
  Emitter b(op.getLoc(), loop);
  Value lowest = emitFill(b, getShape(op.getMax()).row(), -kInfinity);
  mla::OnlineSoftmaxOp wider;
  auto track = [&](OpBuilder &, Location, ArrayRef<BlockArgument> peak) {
    b.setInsertionPoint(op);
    SmallVector<Type> types(op.getResultTypes());
    types.push_back(lowest.getType());
    wider = mla::OnlineSoftmaxOp::create(
        b, types, op.getScores(), op.getMax(), op.getSum(), peak.front(),
        op.getScale(), op.getSlackAttr(), op.getRoundingAttr(),
        op.getFallAttr());
    return SmallVector<Value>{wider.getNewPeak()};
  };
  IRRewriter rewriter(loop);
  (void)loop.replaceWithAdditionalYields(
      rewriter, lowest, /*replaceInitOperandUsesInLoop=*/false, track);
  op->replaceAllUsesWith(wider->getResults().drop_back());
  op.erase();
  updateResults(cast<StageOp>(wider->getParentOp()));
  return wider;
}

void WeightedSum::keepInRange(FloatType type) {
  if (!softmax.getPeak())
    softmax = addPeak(softmax);
  softmax.setRounding(type);
  softmax.setFall(kFall);
}

namespace {
/// Beside the weight of an attention sink, FP8 has no range left for the other
/// keys of its tile. So weights are two terms: the large ones, and the small
/// ones times a power of two for each row.
struct Terms {
  Value large, small, lifts;
};
} // namespace

static Terms emitTerms(Emitter &b, Value weights, FloatType type) {
  const llvm::fltSemantics &semantics = type.getFloatSemantics();
  double smallest = std::ldexp(1, APFloat::semanticsMinExponent(semantics));
  int top = APFloat::semanticsMaxExponent(semantics) - 1;
  Coord size = getShape(weights);
  Value small = emitMap(b, size, {.tiles = {weights}}, [&](MapScalars in) {
    return b.select(b.less(in[0], smallest), in[0], 0.0);
  });
  Value lifts = emitMap(
      b, size.row(), {.tiles = {emitRowMax(b, small)}}, [&](MapScalars in) {
        return emitPowerOver(b, top,
                             b.max(in[0], std::ldexp(1, top - kMaxLift)));
      });
  auto encode = [&](Value term) {
    return EncodeOp::create(b, RankedTensorType::get(size, type),
                            /*scales=*/Type(), term)
        .getCodes();
  };
  Value large = emitMap(b, size, {.tiles = {weights, small}},
                        [&](MapScalars in) { return b.sub(in[0], in[1]); });
  return {encode(large), encode(emitScaledRows(b, small, lifts)), lifts};
}

/// The accumulator is scaled up by the same power of two while the small term
/// is added, and back down for the large one.
void WeightedSum::useFp8(ScaledTile values) {
  auto type = cast<FloatType>(getElementTypeOrSelf(values.codes));
  keepInRange(type);
  Emitter b(sum.getLoc(), rounding);
  auto [large, small, lifts] = emitTerms(b, findUnrounded(rounding), type);

  b.setInsertionPoint(sum);
  int64_t rows = getShape(lifts).row();
  auto add = [&](Value acc, Value factor, Value term) -> Value {
    return mla::AccumulateOp::create(b, acc, factor, term, values.codes,
                                     values.scales);
  };
  Value lifted =
      add(sum.getAcc(),
          emitMap(b, rows, {.tiles = {sum.getAlpha(), lifts}},
                  [&](MapScalars in) { return b.mul(in[0], in[1]); }),
          small);
  sum.replaceAllUsesWith(
      add(lifted,
          emitMap(b, rows, {.tiles = {lifts}},
                  [&](MapScalars in) { return emitPowerOver(b, 0, in[0]); }),
          large));
  sum.erase();
  updateResults(cast<StageOp>(rounding->getParentOp()));
}

} // namespace mlac
