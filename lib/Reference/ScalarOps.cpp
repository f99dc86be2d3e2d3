#include "lib/Reference/ScalarOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace mlac::reference {

static ScalarFunction extractFrom(const Tensor &tensor) {
  Scalar zero = getZero(tensor.getElementType());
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

static ScalarFunction measure(const Shape &shape, Operation *op) {
  return wrap([=](const APInt &axis) -> Scalar {
    if (axis.uge(shape.size()))
      return Undefined{op};
    return makeIndex(shape[axis.getZExtValue()]);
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

static Scalar roundScalar(Type type, Scalar value) {
  const auto *number = std::get_if<double>(&value);
  return number ? toDouble(roundTo(cast<FloatType>(type), *number)) : value;
}

static ScalarFunction roundQuantizedOperands(Operation *op,
                                             ScalarFunction function) {
  auto types = llvm::map_to_vector(op->getOperands(), [](Value operand) {
    return getElementTypeOrSelf(operand);
  });
  if (llvm::none_of(types, isQuantized))
    return function;
  return [=](ArrayRef<Scalar> operands) {
    SmallVector<Scalar, 3> rounded(operands);
    for (auto [operand, type] : llvm::zip_equal(rounded, types))
      if (isQuantized(type))
        operand = roundScalar(type, operand);
    return function(rounded);
  };
}

FailureOr<ScalarFunction> getElementFunction(OpResult result, bool isRounded) {
  Operation *op = result.getOwner();
  if (isa<arith::SelectOp>(op))
    return ScalarFunction(select);
  ScalarFunction function;
  if (isa<arith::ArithDialect>(op->getDialect()))
    function = getArithFunction(result);
  else if (isa<math::MathDialect>(op->getDialect()))
    function = getMathFunction(result);
  if (!function)
    return emitUnsupported(op);

  function = spreadUndefined(roundQuantizedOperands(op, std::move(function)));
  Type type = getElementTypeOrSelf(result);
  if (!isRounded || !isa<BFloat16Type, Float16Type>(type))
    return function;
  return ScalarFunction([=](ArrayRef<Scalar> operands) {
    return roundScalar(type, function(operands));
  });
}

FailureOr<ScalarFunction> getScalarFunction(OpResult result,
                                            const Frame &frame) {
  Operation *op = result.getOwner();
  if (!mla::isScalarOp(op))
    return emitUnsupported(op);
  if (auto extract = dyn_cast<tensor::ExtractOp>(op))
    return spreadUndefined(extractFrom(frame.getTensor(extract.getTensor())));
  if (auto dim = dyn_cast<tensor::DimOp>(op))
    return spreadUndefined(measure(Shape(frame.getShape(dim.getSource())), op));
  return getElementFunction(result);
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
    FailureOr<ScalarFunction> function = getScalarFunction(result, frame);
    if (failed(function))
      return failure();
    SmallVector<Scalar> operands;
    for (Value operand : getScalarOperands(op))
      operands.push_back(frame.getScalar(operand));
    frame.scalars[result] = (*function)(operands);
  }
  return success();
}

std::optional<ScalarRegion>
ScalarRegion::create(Block &block, const Frame &frame, ValueRange inputs,
                     ArrayRef<Operation *> unrounded) {
  ScalarRegion region;
  DenseMap<Value, size_t> places;
  for (auto [place, input] : llvm::enumerate(inputs))
    places[input] = place;

  auto addStep = [&](Value result, Step step) {
    places[result] = inputs.size() + region.steps.size();
    region.steps.push_back(std::move(step));
  };
  auto getPlace = [&](Value value) {
    if (!places.contains(value))
      addStep(value,
              {wrap([outer = frame.getScalar(value)] { return outer; })});
    return places.at(value);
  };

  for (Operation &op : block.without_terminator()) {
    if (op.getNumResults() == 0) {
      (void)emitUnsupported(&op);
      return std::nullopt;
    }
    for (OpResult result : op.getResults()) {
      if (places.contains(result))
        continue;
      FailureOr<ScalarFunction> function =
          llvm::is_contained(unrounded, &op)
              ? getElementFunction(result, /*isRounded=*/false)
              : getScalarFunction(result, frame);
      if (failed(function))
        return std::nullopt;
      Step step{*function};
      for (Value operand : getScalarOperands(&op))
        step.operands.push_back(getPlace(operand));
      addStep(result, std::move(step));
    }
  }
  for (Value value : block.getTerminator()->getOperands())
    region.yielded.push_back(getPlace(value));
  return region;
}

SmallVector<Scalar, 2> ScalarRegion::run(ArrayRef<Scalar> inputs) const {
  SmallVector<Scalar, 32> values(inputs);
  SmallVector<Scalar, 4> operands;
  for (const Step &step : steps) {
    operands.clear();
    for (size_t place : step.operands)
      operands.push_back(values[place]);
    values.push_back(step.function(operands));
  }
  return llvm::map_to_vector<2>(yielded,
                                [&](size_t place) { return values[place]; });
}

} // namespace mlac::reference
