// Expands `mla.online_softmax` and `mla.accumulate` into tile ops.

#include "dialect/MLA/RowProgram.h"
#include "passes/Passes.h"
#include "passes/Support/Kernels.h"
#include "passes/Support/Tiles.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

#define GEN_PASS_DEF_EXPANDSOFTMAX
#include "passes/Passes.h.inc"

/// From here on, f32 has too few places after the point for a score.
constexpr double kHuge = 1 << 20;

static Value isOrdinary(Emitter &b, Value score) {
  return b.less(math::AbsFOp::create(b, score), kHuge);
}

/// Subtracting -inf from -inf would give NaN.
static Value getShift(Emitter &b, Value max) {
  return b.max(max, double(std::numeric_limits<float>::lowest()));
}

static Value weigh(Emitter &b, Value score, Value max) {
  return math::Exp2Op::create(b, b.sub(score, getShift(b, max)));
}

/// The scale joins the subtraction, which then keeps the rounding error of
/// `max`. Where that could overflow a weight, scores are scaled first.
static Value weighWithScale(Emitter &b, Value scores, Value scale, Value max) {
  auto chooseFactor = [&](Value usual, Value ifHuge) {
    return emitMap(b, getShape(max).row(), {.tiles = {max}},
                   [&](MapScalars in) {
                     return b.select(isOrdinary(b, in[0]), usual, ifHuge);
                   });
  };
  Value one = b.f32(1);
  Value early = chooseFactor(one, scale), late = chooseFactor(scale, one);
  MapOp scaled = emitScaledRows(b, scores, early);
  scaled.setUnlessOne(true);
  return emitMap(b, getShape(scores), {.tiles = {scaled}, .rows = {late, max}},
                 [&](MapScalars in) {
                   Value shift = arith::NegFOp::create(b, getShift(b, in[2]));
                   return math::Exp2Op::create(
                       b, math::FmaOp::create(b, in[0], in[1], shift));
                 });
}

/// The maximum that puts the weights high in the range of `type`.
static Value leaveHeadroom(Emitter &b, Value largest, FloatType type,
                           int slack) {
  int headroom =
      APFloat::semanticsMaxExponent(type.getFloatSemantics()) - slack;
  Value top = type.isF16() ? largest : math::CeilOp::create(b, largest);
  return b.select(isOrdinary(b, largest), b.sub(top, headroom), largest);
}

/// Adding a multiple of a weight drops its low bits, and taking that away again
/// is exact.
static Value keepBitsOf(Emitter &b, Value weight, FloatType type) {
  double multiple = std::ldexp(1.0, int(b.getF32Type().getFPMantissaWidth() -
                                        type.getFPMantissaWidth()));
  Value sum = math::FmaOp::create(b, weight, b.f32(multiple), weight);
  return math::FmaOp::create(b, weight, b.f32(-multiple), sum);
}

/// One row's new maximum, given the largest score of the tile, and if the op
/// has a `fall`, of all so far.
static Value moveMax(Emitter &b, mla::OnlineSoftmaxOp op, Value max, Value own,
                     Value peak) {
  int slack = int(op.getSlack());
  Value next = op.getFall() ? b.max(own, b.sub(peak, op.getFall())) : own;
  if (std::optional<Type> rounding = op.getRounding())
    next = leaveHeadroom(b, next, cast<FloatType>(*rounding), slack);
  if (!op.getFall() && slack == 0)
    return b.max(max, next);
  Value moves = b.less(b.add(max, slack), next);
  if (op.getFall())
    moves = b.bitOr(moves, b.bitAnd(b.less(b.add(next, slack), max),
                                    b.less(b.f32(-kInfinity), own)));
  return b.select(moves, next, max);
}

/// A stage that is only a softmax becomes three, so that a schedule can send
/// the maximum early and leave the sum for later.
static void expand(mla::OnlineSoftmaxOp op) {
  auto stage = dyn_cast<StageOp>(op->getParentOp());
  bool isStage = stage && llvm::equal(stage.getYielded(), op.getResults()) &&
                 llvm::hasSingleElement(stage.getBody()->without_terminator());
  Operation *replaced = isStage ? stage : op;
  Emitter b(op.getLoc(), replaced);
  auto emitStep = [&](StringRef suffix,
                      function_ref<SmallVector<Value>()> body) {
    if (!isStage)
      return body();
    return SmallVector<Value>(
        StageOp::create(b, stage.getName() + "." + suffix, body).getResults());
  };
  auto rowType = cast<RankedTensorType>(op.getMax().getType());
  auto perRow = [&](ArrayRef<Value> inputs,
                    function_ref<Value(MapScalars)> body) {
    return emitMap(b, rowType.getShape(), {.tiles = llvm::to_vector<2>(inputs)},
                   body);
  };
  Value scale = op.getScale();
  auto rounding =
      cast_if_present<FloatType>(op.getRounding().value_or(nullptr));

  SmallVector<Value> maxima = emitStep("max", [&] {
    Value own =
        ReduceOp::create(b, rowType, ReductionKind::Max, op.getScores());
    if (scale)
      own = perRow(own, [&](MapScalars in) { return b.mul(in[0], scale); });
    Value peak;
    SmallVector<Value> inputs{op.getMax(), own};
    if (op.getPeak())
      peak = perRow({op.getPeak(), own},
                    [&](MapScalars in) { return b.max(in[0], in[1]); });
    if (op.getFall())
      inputs.push_back(peak);
    Value max = perRow(inputs, [&](MapScalars in) {
      return moveMax(b, op, in[0], in[1], in.elements.back());
    });
    Value alpha = perRow({op.getMax(), max},
                         [&](MapScalars in) { return weigh(b, in[0], in[1]); });
    SmallVector<Value> results{alpha, max};
    if (peak)
      results.push_back(peak);
    return results;
  });
  Value alpha = maxima[0], max = maxima[1];
  Value weights = emitStep("weights", [&]() -> SmallVector<Value> {
    Coord size = getShape(op.getScores());
    Value exact =
        scale ? weighWithScale(b, op.getScores(), scale, max)
              : emitMap(b, size, {.tiles = {op.getScores()}, .rows = {max}},
                        [&](MapScalars in) { return weigh(b, in[0], in[1]); });
    if (!rounding || rounding.isF16())
      return {exact};
    return {emitMap(b, size, {.tiles = {exact}}, [&](MapScalars in) {
      return keepBitsOf(b, in[0], rounding);
    })};
  })[0];
  Value sum = emitStep("sum", [&]() -> SmallVector<Value> {
    Value own = ReduceOp::create(b, rowType, ReductionKind::Add, weights);
    return {perRow({op.getSum(), alpha, own}, [&](MapScalars in) {
      return math::FmaOp::create(b, in[0], in[1], in[2]);
    })};
  })[0];
  SmallVector<Value> results{weights, alpha, max, sum};
  llvm::append_range(results, llvm::drop_begin(maxima, 2));
  replaced->replaceAllUsesWith(results);
  replaced->erase();
}

static void expand(mla::AccumulateOp op) {
  Emitter b(op.getLoc(), op);
  Value acc = op.getAcc();
  if (op.getAlpha()) {
    acc = emitScaledRows(b, acc, op.getAlpha());
    acc.getDefiningOp<MapOp>().setUnlessOne(op.getLazy());
  }
  op.replaceAllUsesWith(
      ContractOp::create(b, op.getType(), op.getWeights(), op.getValues(), acc,
                         /*transposed=*/false, /*lhs_scales=*/Value(),
                         op.getValueScales(), /*exact=*/false,
                         /*narrowing=*/nullptr)
          .getResult());
  op.erase();
}

namespace {

struct ExpandSoftmaxPass : impl::ExpandSoftmaxBase<ExpandSoftmaxPass> {
  void transform() override {
    // In a row program they are not yet tiled.
    for (auto op : collect<mla::OnlineSoftmaxOp>(getOperation()))
      if (!mla::getRowProgram(op))
        expand(op);
    for (auto op : collect<mla::AccumulateOp>(getOperation()))
      if (!mla::getRowProgram(op))
        expand(op);
  }
};

} // namespace
} // namespace mlac
