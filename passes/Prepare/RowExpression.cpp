#include "passes/Prepare/RowExpression.h"

#include "dialect/MLA/RowProgram.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"
#include "passes/Prepare/Reductions.h"

using namespace mlir;

namespace mlac {

/// A longer chain of ops is cut, which bounds the recursion and a kernel's
/// size.
constexpr int kMaxDepth = 64;

static std::optional<SmallVector<Read>>
findFusedReads(const Read &read, const RowContext &context, int depth) {
  return depth < kMaxDepth ? findOperandReads(read, context) : std::nullopt;
}

static int64_t countLoops(ArrayRef<Read> reads) {
  int64_t count = 0;
  for (const Read &read : reads)
    for (Subscript subscript : read.subscripts)
      if (subscript.kind == Subscript::Loop)
        count = std::max(count, subscript.number + 1);
  return count;
}

/// Visits in the order that `RowExpression::get` does, so finds the same
/// leaves.
static void collectLeaves(const Read &read, RowContext context, int depth,
                          SmallVector<Read> &seen, SmallVector<Read> &leaves) {
  if (!read.tensor || llvm::is_contained(seen, read))
    return;
  seen.push_back(read);
  std::optional<SmallVector<Read>> reads = findFusedReads(read, context, depth);
  if (!reads)
    return leaves.push_back(read);
  if (auto rope = read.tensor.getDefiningOp<mla::RopeOp>())
    leaves.push_back({rope.getTable()});
  context.loops = std::max(context.loops, countLoops(*reads));
  for (const Read &operand : *reads)
    collectLeaves(operand, context, depth + 1, seen, leaves);
}

SmallVector<Read> findLeaves(const Read &read, const RowContext &context) {
  SmallVector<Read> seen, leaves;
  collectLeaves(read, context, 0, seen, leaves);
  return leaves;
}

Value RowExpression::apply(int64_t width, ValueRange operands,
                           ElementFn element) {
  if (width == 0)
    return element(operands);
  auto isVector = [](Value operand) {
    return operand && mla::isFeatureVector(operand);
  };
  return mla::MapOp::create(
      b, width, llvm::filter_to_vector(operands, isVector), [&](ValueRange in) {
        auto next = in.begin();
        return element(llvm::map_to_vector(operands, [&](Value operand) {
          return isVector(operand) ? *next++ : operand;
        }));
      });
}

Value RowExpression::emitLoad(const Read &read) {
  SmallVector<int64_t> along;
  SmallVector<Value> indices;
  for (auto [kind, number] : read.subscripts) {
    if (kind == Subscript::Feature)
      continue;
    along.push_back(kind == Subscript::Row ? number : mla::RowOp::kIndexed);
    if (kind != Subscript::Row)
      indices.push_back(kind == Subscript::Loop ? counters[number]
                                                : b.index(number));
  }
  return mla::RowOp::create(b, read.tensor, along, indices).getValue();
}

/// Null for a tensor that is not read.
SmallVector<Value> RowExpression::getOperands(Operation *op,
                                              ArrayRef<Read> reads, int depth) {
  SmallVector<Value> operands;
  for (auto [operand, read] : llvm::zip(op->getOperands(), reads))
    operands.push_back(read.tensor ? get(read, depth + 1)
                       : isa<TensorType>(operand.getType()) ? Value()
                                                            : operand);
  return operands;
}

/// Copies `op`'s region but for `skipped`, and returns the copy of `wanted`.
static Value inlinePayload(Emitter &b, linalg::LinalgOp op, ValueRange elements,
                           Operation *skipped, Value wanted) {
  IRMapping values;
  for (auto [operand, element] : llvm::zip(op->getOpOperands(), elements))
    if (element && op.payloadUsesValueFromOperand(&operand))
      values.map(op.getMatchingBlockArgument(&operand), element);
  for (Operation &inner : op.getBlock()->without_terminator())
    if (&inner != skipped)
      b.clone(inner, values);
  return values.lookupOrDefault(wanted);
}

static Value inlinePayload(Emitter &b, linalg::LinalgOp op,
                           ValueRange elements) {
  return inlinePayload(b, op, elements, nullptr,
                       op.getBlock()->getTerminator()->getOperand(0));
}

/// One thread takes all of a row's terms, in order.
Value RowExpression::emitLoops(linalg::LinalgOp op, ArrayRef<Read> reads,
                               Value running, int depth) {
  SmallVector<unsigned> reduced;
  op.getReductionDims(reduced);
  if (counters.size() == reduced.size()) {
    size_t outside = known.size();
    SmallVector<Value> operands = getOperands(op, reads.drop_back(), depth);
    known.truncate(outside);
    operands.push_back(running);
    return inlinePayload(b, op, operands);
  }
  Value source;
  unsigned axis;
  (void)op.mapIterationSpaceDimToOperandDim(reduced[counters.size()], source,
                                            axis);
  auto emitBody = [&](Value counter, Emitter::State state) {
    counters.push_back(counter);
    ++context.loops;
    state[0] = emitLoops(op, reads, state[0], depth);
    --context.loops;
    counters.pop_back();
  };
  return b.loop(b.index(0), emitSize(b, source, axis), 1, running, emitBody)
      .front();
}

Value RowExpression::emitReduction(linalg::LinalgOp op, ArrayRef<Read> reads,
                                   int depth) {
  Type type = getElementTypeOrSelf(op->getResult(0)), f32 = b.getF32Type();
  std::optional<FeatureReduction> reduction = findFeatureReduction(op);
  if (!reduction)
    return emitLoops(op, reads,
                     reads.back().tensor ? get(reads.back(), depth + 1)
                                         : b.constant(type, 0),
                     depth);
  auto negate = [&](Value value) -> Value {
    return reduction->isNegated ? arith::NegFOp::create(b, value) : value;
  };
  SmallVector<Value> operands = getOperands(op, reads, depth);
  Value terms = apply(reduction->width, operands, [&](ValueRange elements) {
    return negate(b.convert(
        inlinePayload(b, op, elements, reduction->combiner, reduction->term),
        f32));
  });
  Value reduced = negate(mla::ReduceOp::create(b, f32, reduction->kind, terms));
  Operation *combiner = reduction->combiner->clone();
  combiner->setOperands({b.convert(operands.back(), f32), reduced});
  combiner->getResult(0).setType(f32);
  return b.convert(b.insert(combiner)->getResult(0), type);
}

Value RowExpression::emitOp(const Read &read, ArrayRef<Read> reads, int depth) {
  Operation *op = read.tensor.getDefiningOp();
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  if (structured && structured.getNumReductionLoops() > 0)
    return emitReduction(structured, reads, depth);
  SmallVector<Value> operands = getOperands(op, reads, depth);
  if (auto rope = dyn_cast<mla::RopeOp>(op))
    return emitRope(b, rope, operands.front(), operands.back());
  if (isa<tensor::CastOp, tensor::CollapseShapeOp, tensor::ExpandShapeOp>(op))
    return operands.front();

  auto type = cast<ShapedType>(read.tensor.getType());
  int64_t width = read.hasFeatures() ? type.getShape().back() : 0;
  return apply(width, operands, [&](ValueRange elements) -> Value {
    if (structured)
      return inlinePayload(b, structured, elements);
    if (isa<tensor::SplatOp>(op))
      return elements.front();
    if (isa<tensor::EmptyOp>(op))
      return b.constant(type.getElementType(), 0);
    if (TypedAttr constant = mla::getSplatElement(read.tensor))
      return arith::ConstantOp::create(b, constant);
    Operation *scalar = b.clone(*op);
    scalar->setOperands(elements);
    scalar->getResult(0).setType(type.getElementType());
    return scalar->getResult(0);
  });
}

Value RowExpression::get(const Read &read, int depth) {
  for (const auto &[earlier, value] : known)
    if (earlier == read)
      return value;
  Location around = b.getLoc();
  b.setLoc(read.tensor.getLoc());
  std::optional<SmallVector<Read>> reads = findFusedReads(read, context, depth);
  Value value = reads ? emitOp(read, *reads, depth) : emitLoad(read);
  b.setLoc(around);
  provide(read, value);
  return value;
}

} // namespace mlac
