#include "lib/Reference/Accuracy.h"

#include "dialect/MLA/Scores.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace mlac::reference {

using enum ErrorSource;

double Accuracy::getRowLimit() const {
  if (isLossy)
    return kLossyError;
  switch (source) {
  case None:
    return 0;
  case Arithmetic:
    return kArithmeticError;
  case Scores:
    return kScoreError;
  case Rounding:
  case Output:
    return kOutputError;
  }
  llvm_unreachable("unknown source of error");
}

bool holdsLogits(Value value) {
  return isa_and_present<mla::AttentionOp, mla::CombineOp>(
             value.getDefiningOp()) &&
         cast<OpResult>(value).getResultNumber() > 0;
}

Accuracy traceOperands(Operation *op, const DenseMap<Value, Accuracy> &known) {
  Accuracy worst;
  op->walk([&](Operation *nested) {
    if (!isa<tensor::DimOp>(nested))
      for (Value operand : nested->getOperands())
        worst = worst | known.lookup(operand);
  });
  return worst;
}

static bool holdsFloats(Type type) {
  return isa<FloatType>(getElementTypeOrSelf(type));
}

static bool holds16BitFloats(Type type) {
  return isa<BFloat16Type, Float16Type>(getElementTypeOrSelf(type));
}

/// Whether right code may give other bits than `op` does here, for the same
/// operands.
static bool isInexact(Operation *op) {
  if (auto reduce = dyn_cast<mla::ReduceOp>(op))
    return reduce.getKind() == mla::Reduction::Add;
  return isa<mla::RopeOp>(op) ||
         (isa<arith::ArithDialect, math::MathDialect>(op->getDialect()) &&
          llvm::any_of(op->getResultTypes(), holdsFloats) &&
          !isa<arith::BitcastOp, arith::ConstantOp, arith::ExtFOp,
               arith::MaximumFOp, arith::MaxNumFOp, arith::MinimumFOp,
               arith::MinNumFOp, arith::NegFOp, arith::SelectOp,
               arith::TruncFOp, math::AbsFOp, math::ClampFOp, math::CopySignOp>(
              op));
}

static ErrorSource traceArithmetic(Operation *op, ErrorSource source) {
  op->walk([&](Operation *nested) {
    if (isInexact(nested))
      source = std::max(source, Arithmetic);
    if (source != None &&
        llvm::any_of(nested->getResultTypes(), holds16BitFloats))
      source = std::max(source, Rounding);
  });
  return source;
}

static ErrorSource traceReader(OpResult result, ErrorSource operands) {
  // A product averages out the few elements of a row that rounded differently.
  ErrorSource products = operands == Rounding ? Scores : operands;
  if (holdsLogits(result))
    return std::max(products, Arithmetic);
  auto reader = cast<mla::ReaderOp>(result.getOwner());
  auto type = cast<ShapedType>(result.getType());
  if (auto output = mla::ScoreOutput::of(reader))
    return result != output->scores
               ? None
               : std::max(products, holds16BitFloats(type) ? Rounding : Scores);
  if (type.getRank() >= reader.getQuery().getType().getRank())
    return Output;
  return std::max(products, holds16BitFloats(type) ? Rounding : Scores);
}

Accuracy traceResult(OpResult result, const DenseMap<Value, Accuracy> &known) {
  Operation *op = result.getOwner();
  Accuracy accuracy = traceOperands(op, known);
  if (auto combine = dyn_cast<mla::CombineOp>(op))
    return holdsLogits(result)
               ? known.lookup(combine.getLses()) |
                     known.lookup(combine.getMaxima()) | Accuracy{Arithmetic}
               : accuracy | Accuracy{Output};
  if (isa<mla::TopKOp, mla::SortIndicesOp>(op))
    accuracy.source = None;
  else if (isa<mla::ReaderOp>(op))
    accuracy.source = traceReader(result, accuracy.source);
  // The function's own scalars, such as a softmax scale, count as given.
  else if (!mla::isScalarOp(op))
    accuracy.source = traceArithmetic(op, accuracy.source);
  return accuracy;
}

} // namespace mlac::reference
