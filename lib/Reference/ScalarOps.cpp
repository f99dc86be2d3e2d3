#include "lib/Reference/ScalarOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace mlac::reference {

static ScalarFunction extractFrom(const Tensor &tensor) {
  Type type = tensor.getElementType();
  Scalar zero = isa<FloatType>(type)
                    ? Scalar(0.0)
                    : Scalar(APInt::getZero(getBitWidth(type)));
  return [=](ArrayRef<Scalar> indices) {
    int64_t offset = 0;
    for (auto [scalar, size] : llvm::zip_equal(indices, tensor.getShape())) {
      int64_t index = std::get<APInt>(scalar).getSExtValue();
      if (index < 0 || index >= size)
        return zero;
      offset = offset * size + index;
    }
    return tensor.get(offset);
  };
}

static ScalarFunction measure(const Tensor &tensor, Operation *op) {
  return wrap([=](const APInt &axis) -> Scalar {
    if (axis.uge(tensor.getRank()))
      return Undefined{op};
    return makeIndex(tensor.getShape()[axis.getZExtValue()]);
  });
}

/// Makes `function` undefined wherever one of its operands is.
static ScalarFunction spreadUndefined(ScalarFunction function) {
  return [function = std::move(function)](ArrayRef<Scalar> operands) {
    for (const Scalar &operand : operands)
      if (std::holds_alternative<Undefined>(operand))
        return operand;
    return function(operands);
  };
}

/// The only op that can discard an undefined operand.
static Scalar select(ArrayRef<Scalar> operands) {
  const auto *condition = std::get_if<APInt>(&operands.front());
  return condition ? operands[condition->isOne() ? 1 : 2] : operands.front();
}

static ScalarFunction findFunction(OpResult result, const Frame &frame) {
  Operation *op = result.getOwner();
  if (!mla::isScalarOp(op))
    return nullptr;
  if (auto extract = dyn_cast<tensor::ExtractOp>(op))
    return extractFrom(frame.getTensor(extract.getTensor()));
  if (auto dim = dyn_cast<tensor::DimOp>(op))
    return measure(frame.getTensor(dim.getSource()), op);
  return isa<arith::ArithDialect>(op->getDialect()) ? getArithFunction(result)
                                                    : getMathFunction(result);
}

static LogicalResult emitUnsupported(Operation *op) {
  return emitError(op->getLoc())
         << "the reference interpreter does not support this '" << op->getName()
         << "'";
}

static FailureOr<ScalarFunction> getFunction(OpResult result,
                                             const Frame &frame) {
  Operation *op = result.getOwner();
  if (isa<arith::SelectOp>(op) && mla::isScalarOp(op))
    return ScalarFunction(select);
  if (ScalarFunction function = findFunction(result, frame))
    return spreadUndefined(std::move(function));
  return emitUnsupported(op);
}

static auto getScalarOperands(Operation *op) {
  return llvm::make_filter_range(op->getOperands(), [](Value operand) {
    return !isa<TensorType>(operand.getType());
  });
}

LogicalResult evaluateScalar(Operation *op, Frame &frame) {
  if (op->getNumResults() == 0)
    return emitUnsupported(op);
  for (OpResult result : op->getResults()) {
    FailureOr<ScalarFunction> function = getFunction(result, frame);
    if (failed(function))
      return failure();
    SmallVector<Scalar> operands;
    for (Value operand : getScalarOperands(op))
      operands.push_back(frame.getScalar(operand));
    frame.scalars[result] = (*function)(operands);
  }
  return success();
}

std::optional<ScalarRegion> ScalarRegion::create(Block &block,
                                                 const Frame &frame) {
  ScalarRegion region;
  DenseMap<Value, size_t> places;
  for (BlockArgument argument : block.getArguments())
    places[argument] = argument.getArgNumber();

  auto addStep = [&](Value result, Step step) {
    places[result] = block.getNumArguments() + region.steps.size();
    region.steps.push_back(std::move(step));
  };
  auto getPlace = [&](Value value) {
    if (!places.contains(value))
      addStep(value,
              {wrap([outer = frame.getScalar(value)] { return outer; })});
    return places.at(value);
  };

  for (Operation &op : block.without_terminator()) {
    for (OpResult result : op.getResults()) {
      FailureOr<ScalarFunction> function = getFunction(result, frame);
      if (failed(function))
        return std::nullopt;
      Step step{*function};
      for (Value operand : getScalarOperands(&op))
        step.operands.push_back(getPlace(operand));
      addStep(result, std::move(step));
    }
  }
  region.yielded = getPlace(block.getTerminator()->getOperand(0));
  return region;
}

Scalar ScalarRegion::operator()(ArrayRef<Scalar> arguments) const {
  SmallVector<Scalar, 32> values(arguments);
  SmallVector<Scalar, 4> operands;
  for (const Step &step : steps) {
    operands.clear();
    for (size_t place : step.operands)
      operands.push_back(values[place]);
    values.push_back(step.function(operands));
  }
  return values[yielded];
}

} // namespace mlac::reference
