// Index scores are a step that emits, with no state.

#include "mlir/Dialect/Math/IR/Math.h"
#include "passes/Prepare/Decompose.h"
#include "passes/Support/Tiles.h"

using namespace mlir;

namespace mlac {
namespace {

/// What a step has to work with. Scales that cover a whole query or key are
/// kept apart, so that they round nothing.
struct Products {
  /// Key vectors. `keyScales` may be null.
  Value products, keyScales;
  /// Scalars, which may be null.
  Value rowScale, weight;
};

} // namespace

static bool canHoldInfinity(const mla::Cache &cache) {
  auto hasInfinity = [](FloatType type) {
    return APFloat::semanticsHasInf(type.getFloatSemantics());
  };
  return llvm::any_of(cache.getFormat().dropRowScale().getSegments(),
                      [&](mla::SegmentAttr segment) {
                        return hasInfinity(segment.getType()) ||
                               (segment.getScale() &&
                                hasInfinity(segment.getScale().getType()));
                      });
}

/// The products with their scales applied, and passed through any score region.
/// An infinite one becomes NaN, since -inf stands for a hidden key.
static Value emitScaled(ReductionBuilder &builder, mla::IndexScoresOp op,
                        const Products &step) {
  Emitter &b = builder.b;
  bool mayBeInfinite =
      canHoldInfinity(op.getStorage()) ||
      canHoldInfinity(mla::getGathers(op.getView()).front().getStorage());
  if (!mayBeInfinite && !step.keyScales && !step.rowScale &&
      op.getScore().empty())
    return step.products;
  Value rowScale = step.rowScale ? b.finiteOrNaN(step.rowScale) : nullptr;
  SmallVector<Value> inputs{step.products};
  if (step.keyScales)
    inputs.push_back(step.keyScales);
  return mapVectors(b, inputs, [&](ValueRange in) {
    Value score =
        multiplyAny(b, mayBeInfinite ? b.finiteOrNaN(in[0]) : in[0], rowScale);
    if (step.keyScales)
      score = b.mul(score, b.finiteOrNaN(in[1]));
    return op.getScore().empty() ? score
                                 : builder.inlineScore(op.getScore(), score);
  });
}

/// The scales multiply the sums, which are far fewer than the products.
static Value emitReluSums(Emitter &b, const Products &step) {
  // Twice the ReLU, for which the weights are halved. Unlike a maximum, it
  // leaves nothing finite that was not.
  Value positive = mapVectors(b, step.products, [&](ValueRange in) {
    return b.add(in[0], math::AbsFOp::create(b, in[0]));
  });
  SmallVector<Value> inputs{mla::SumHeadsOp::create(
      b, positive, b.mul(multiplyAny(b, step.weight, step.rowScale), 0.5))};
  if (step.keyScales)
    inputs.push_back(step.keyScales);
  return mapVectors(b, inputs, [&](ValueRange in) {
    return b.finiteOrNaN(step.keyScales ? b.mul(in[0], in[1]) : in[0]);
  });
}

/// A second sum counts the heads that mask each key, since weights of either
/// sign would turn -inf into anything.
static Value emitRegionSums(Emitter &b, Value scores, Value weight) {
  auto sum = [&](Value weight,
                 function_ref<Value(Value, Value)> term) -> Value {
    Value terms = mapVectors(b, scores, [&](ValueRange in) {
      return term(b.equal(in[0], -kInfinity), in[0]);
    });
    return mla::SumHeadsOp::create(b, terms, weight);
  };
  Value sums = sum(weight, [&](Value isMasked, Value score) {
    return b.select(isMasked, b.f32(0), score);
  });
  Value masks = sum(b.f32(1), [&](Value isMasked, Value) {
    return b.select(isMasked, b.f32(1), 0.0);
  });
  return mapVectors(b, {sums, masks}, [&](ValueRange in) {
    return b.select(b.equal(in[1], 0), b.finiteOrNaN(in[0]), -kInfinity);
  });
}

void decompose(mla::IndexScoresOp op) {
  ReductionBuilder builder(op, op.getResultTypes());
  Emitter &b = builder.b;
  Type f32 = b.getF32Type();
  auto ifScaled = [](const mla::Cache &cache, Type type) {
    return cache.getFormat().getRowScale() ? type : Type();
  };

  builder.begin(builder.op.getPrologue());
  mla::KVType view = op.getView().getType();
  auto query = mla::RowOp::create(
      b, RankedTensorType::get(view.getWidth(), view.getElementType()),
      ifScaled(op.getStorage(), f32), op.getQuery(), ValueRange(),
      op.getQueryScales(), /*along=*/nullptr, op.getQueryFormatAttr());
  ValueRange arguments = builder.beginStep(query.getResults());

  Type ofKeys = RankedTensorType::get(ShapedType::kDynamic, f32);
  mla::GatherKVOp keys = mla::getGathers(op.getView()).front();
  // The exact fallback knows a query with few keys by its range, which says
  // nothing of how many candidates are valid.
  auto dot = mla::DotOp::create(b, ofKeys, ifScaled(keys.getStorage(), ofKeys),
                                arguments[1], arguments[0],
                                /*as_stored=*/!keys.getIndices());
  Products step{
      dot.getProducts(), dot.getScales(),
      builder.applyTensorScale(query.getScale() ? arguments[2] : Value())};
  Value scores;
  if (!op.sumsHeads()) {
    scores = emitScaled(builder, op, step);
  } else {
    auto axes = llvm::to_vector(llvm::seq(builder.op.getRowRank()));
    step.weight =
        op.getWeights()
            ? b.convert(mla::RowOp::create(b, op.getWeights(), axes).getValue(),
                        f32)
            : b.f32(1);
    scores =
        op.getScore().empty()
            ? emitReluSums(b, step)
            : emitRegionSums(b, emitScaled(builder, op, step), step.weight);
  }
  mla::EmitOp::create(b, scores, op.getStarts(), op.getEnds(), op.getColumns(),
                      op.getBlockAttr(), op.getRelative(), op.getClean(),
                      op.getBudget());
  op->replaceAllUsesWith(builder.op);
  op.erase();
}

} // namespace mlac
