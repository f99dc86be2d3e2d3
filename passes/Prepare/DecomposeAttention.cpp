// Attention is an online softmax over keys, and `mla.combine` the same over
// parts. Scores are kept in base 2.

#include "dialect/MLA/RowProgram.h"
#include "dialect/MLA/Signature.h"
#include "dialect/Tile/Tile.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "passes/Prepare/Decompose.h"
#include "passes/Support/Tiles.h"
#include "llvm/Support/FormatVariadic.h"

#include <numbers>

using namespace mlir;
using std::numbers::ln2, std::numbers::log2e;

namespace mlac {
namespace {

/// One row's softmax over some keys. Each weight is `2^(score - max)`.
struct Softmax {
  static Softmax of(ValueRange state) {
    return {state[0], state[1], state[2],
            state.size() > 3 ? state[3] : Value()};
  }
  SmallVector<Value> list() const {
    SmallVector<Value> state{acc, max, sum};
    if (peak)
      state.push_back(peak);
    return state;
  }

  /// The weighted sum of values, and the sum of the weights.
  Value acc, max, sum;
  /// If not null, the largest score, which `max` may differ from.
  Value peak;
};

/// What `mla.attention` and `mla.combine` both end with.
struct Ending {
  template <typename OpT>
  explicit Ending(OpT op)
      : op(op), sink(op.getSink()), isBase2(op.getBase2()),
        emptyLse(op.getEmptyLseAttr()),
        hasPeak(op.getMaxLogits() && !op.getMaxLogits().use_empty()) {}

  ResultRange getResults() const {
    return op->getResults().take_front(2 + hasPeak);
  }
  Softmax emitEmpty(Emitter &b) const;
  /// Yields the results. `valueScale` may be null.
  void emit(Emitter &b, const Softmax &softmax, Value valueScale) const;
  void replaceWith(Operation *program) const {
    getResults().replaceAllUsesWith(program);
    op->erase();
  }

  Operation *op;
  Value sink;
  bool isBase2;
  FloatAttr emptyLse;
  bool hasPeak;
};

} // namespace

Softmax Ending::emitEmpty(Emitter &b) const {
  int64_t width =
      cast<ShapedType>(op->getResult(0).getType()).getShape().back();
  Value zeros = arith::ConstantOp::create(
      b, b.getZeroAttr(RankedTensorType::get(width, b.getF32Type())));
  Value lowest = b.f32(-kInfinity);
  return {zeros, lowest, b.f32(0), hasPeak ? lowest : Value()};
}

void Ending::emit(Emitter &b, const Softmax &softmax, Value valueScale) const {
  auto [acc, max, sum, peak] = softmax;
  auto out = cast<ShapedType>(op->getResult(0).getType());
  // The sink is one more term of the sum, with no value.
  Value total = sum, isEmpty = b.equal(sum, 0);
  if (sink) {
    Value own = mla::RowOp::create(b, sink, out.getRank() - 2).getValue();
    total = b.add(sum, math::Exp2Op::create(b, b.sub(b.mul(own, log2e), max)));
  }
  Value inverse =
      arith::DivFOp::create(b, b.f32(1), total, arith::FastMathFlags::afn);
  Value factor =
      multiplyAny(b, b.select(isEmpty, b.f32(0), inverse), valueScale);
  SmallVector<Value> results{mapVectors(b, acc, [&](ValueRange in) {
    return b.convert(b.mul(in[0], factor), out.getElementType());
  })};

  Value lse = b.add(max, math::Log2Op::create(b, sum));
  if (!isBase2)
    lse = b.mul(lse, ln2);
  results.push_back(
      emptyLse ? b.select(isEmpty, b.f32(emptyLse.getValueAsDouble()), lse)
               : lse);
  // The peak has passed over any NaN, which the sum has kept.
  if (hasPeak)
    results.push_back(b.select(b.equal(sum, sum), b.mul(peak, ln2), NAN));
  mla::YieldOp::create(b, results);
}

static Softmax emitMerge(Emitter &b, const Softmax &first,
                         const Softmax &second) {
  Value max = b.max(first.max, second.max);
  // Subtracting -inf from -inf would give NaN.
  Value shift = b.max(max, std::numeric_limits<float>::lowest());
  Value ofFirst = math::Exp2Op::create(b, b.sub(first.max, shift));
  Value ofSecond = math::Exp2Op::create(b, b.sub(second.max, shift));
  auto weigh = [&](ValueRange both) -> Value {
    return math::FmaOp::create(b, both[1], ofSecond, b.mul(both[0], ofFirst));
  };
  return {mapVectors(b, {first.acc, second.acc}, weigh), max,
          weigh({first.sum, second.sum}),
          first.peak ? b.max(first.peak, second.peak) : Value()};
}

/// From a row's products to its scores.
static Value emitScores(ReductionBuilder &builder, mla::AttentionOp op,
                        Value products) {
  Emitter &b = builder.b;
  Value scale = multiplyAny(b, builder.applyTensorScale(op.getScale()),
                            readScale(b, op.getQueryScale()));
  // A product of -inf would pass for a masked key.
  products = mapVectors(b, products,
                        [&](ValueRange in) { return b.finiteOrNaN(in[0]); });
  if (op.getScore().empty()) {
    scale = b.mul(scale, log2e);
    return mapVectors(b, products,
                      [&](ValueRange in) { return b.mul(in[0], scale); });
  }
  return mapVectors(b, products, [&](ValueRange in) {
    Value score = builder.inlineScore(op.getScore(), b.mul(in[0], scale));
    // A finite score, such as the lowest f32 as a mask, must stay finite.
    Value scaled = b.mul(score, log2e);
    return b.select(b.equal(math::AbsFOp::create(b, scaled), kInfinity), score,
                    scaled);
  });
}

static Softmax emitStep(ReductionBuilder &builder, mla::AttentionOp op,
                        Value keys, Value query, const Softmax &before) {
  Emitter &b = builder.b;
  Type f32 = b.getF32Type();
  Type ofKeys = RankedTensorType::get(ShapedType::kDynamic, f32);
  Value scores =
      emitScores(builder, op,
                 mla::DotOp::create(b, ofKeys, /*scales=*/Type(), query, keys)
                     .getProducts());
  auto softmax = mla::OnlineSoftmaxOp::create(
      b, ofKeys, f32, f32, f32, before.peak ? f32 : Type(), scores, before.max,
      before.sum, before.peak, /*scale=*/Value(), /*slack=*/nullptr,
      /*rounding=*/nullptr, /*fall=*/nullptr);
  Value acc = mla::AccumulateOp::create(b, before.acc, softmax.getAlpha(),
                                        softmax.getWeights(), keys,
                                        /*value_scales=*/Value());
  return {acc, softmax.getNewMax(), softmax.getNewSum(), softmax.getNewPeak()};
}

void decompose(mla::AttentionOp op) {
  auto combine =
      op.isSplit() ? cast<mla::CombineOp>(*op.getOut().user_begin()) : nullptr;
  Ending ending = combine ? Ending(combine) : Ending(op);
  // The sink may be computed between the two.
  if (combine)
    op->moveBefore(combine);
  ReductionBuilder builder(op, ending.getResults().getTypes());
  Emitter &b = builder.b;
  mla::OnlineReduceOp reduce = builder.op;

  builder.begin(reduce.getPrologue());
  mla::KVType view = op.getView().getType();
  SmallVector<Value> initial{
      mla::RowOp::create(
          b, RankedTensorType::get(view.getWidth(), view.getElementType()),
          /*scale=*/Type(), op.getQuery(), ValueRange(), /*scales=*/Value(),
          /*along=*/nullptr, /*format=*/nullptr)
          .getValue()};
  initial.append(ending.emitEmpty(b).list());

  ValueRange arguments = builder.beginStep(initial);
  ValueRange state = arguments.drop_front(2);
  mla::YieldOp::create(
      b, emitStep(builder, op, arguments[0], arguments[1], Softmax::of(state))
             .list());

  SmallVector<Type> types(state.getTypes());
  ValueRange both = builder.begin(
      reduce.getMerge(), llvm::to_vector(llvm::concat<Type>(types, types)));
  mla::YieldOp::create(b,
                       emitMerge(b, Softmax::of(both.take_front(types.size())),
                                 Softmax::of(both.drop_front(types.size())))
                           .list());

  Softmax last = Softmax::of(builder.begin(reduce.getEpilogue(), types));
  ending.emit(b, last, builder.applyTensorScale(nullptr));
  ending.replaceWith(reduce);
  if (combine)
    op.erase();
}

static Value getSize(Emitter &b, const mla::Axis &axis) {
  return b.createOrFold<tensor::DimOp>(axis.tensor, axis.index);
}

/// A row program does not check the axis of parts, and knows no axis by name.
static void requireOperandsMatch(Emitter &b, mla::CombineOp op) {
  for (const auto &[what, axis, reference] : op.getAxisMatches()) {
    if (axis.tensor.getDefiningOp() == op)
      continue;
    Value found = getSize(b, axis), expected = getSize(b, reference);
    tile::RequireOp::create(
        b, b.equal(found, expected),
        llvm::formatv("'{0}' has {{0} {1}, but '{2}' has {{1}",
                      mla::getNameForCallers(axis.tensor), what,
                      mla::getNameForCallers(reference.tensor))
            .str(),
        ValueRange{found, expected});
  }
}

void decompose(mla::CombineOp op) {
  Ending ending(op);
  Emitter b(op.getLoc(), op);
  requireOperandsMatch(b, op);
  SmallVector<Value> sizes;
  SmallVector<int64_t> along{mla::RowOp::kIndexed};
  for (int64_t axis : llvm::seq(op.getLse().getType().getRank())) {
    sizes.push_back(getSize(b, {op.getOuts(), "outs", axis + 1}));
    along.push_back(axis);
  }
  Value parts = getSize(b, op.getPartAxis());
  auto program =
      mla::MapRowsOp::create(b, ending.getResults().getTypes(), sizes);
  b.createBlock(&program.getRegion());

  auto mergePart = [&](Value part, Emitter::State state) {
    auto read = [&](Value tensor) {
      return mla::RowOp::create(b, tensor, along, part).getValue();
    };
    Value lse = read(op.getLses());
    Value isEmpty = b.equal(math::AbsFOp::create(b, lse), kInfinity);
    Value out = mapVectors(b, read(op.getOuts()), [&](ValueRange in) {
      return b.select(isEmpty, b.f32(0), b.convert(in[0], b.getF32Type()));
    });
    Softmax own{out, b.select(isEmpty, b.f32(-kInfinity), b.mul(lse, log2e)),
                b.f32(1),
                ending.hasPeak ? b.mul(read(op.getMaxima()), log2e) : Value()};
    llvm::copy(emitMerge(b, Softmax::of(state), own).list(), state.begin());
  };
  ValueRange merged =
      b.loop(b.index(0), parts, 1, ending.emitEmpty(b).list(), mergePart);
  ending.emit(b, Softmax::of(merged), /*valueScale=*/nullptr);
  ending.replaceWith(program);
}

} // namespace mlac
