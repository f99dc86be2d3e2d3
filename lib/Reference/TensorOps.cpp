// Upstream ops on whole tensors, other than linalg's.

#include "lib/Reference/RowResults.h"
#include "lib/Reference/ScalarOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace mlac::reference {

/// Computes results of one `shape` from each element's offset.
static LogicalResult
computeElements(Operation *op, const Shape &shape, Frame &frame,
                function_ref<Scalar(size_t, int64_t)> computeElement) {
  ArrayRef<int64_t> row =
      ArrayRef(shape).drop_front(frame.sampling.getRowRank(op));
  return computeRows(op, SmallVector<Shape, 2>(op->getNumResults(), shape),
                     frame, [&](int64_t number) -> FailureOr<ResultElements> {
                       int64_t size = ShapedType::getNumElements(row);
                       ResultElements results(op->getNumResults());
                       for (auto [index, elements] : llvm::enumerate(results))
                         for (int64_t offset :
                              llvm::seq(number * size, (number + 1) * size))
                           elements.push_back(computeElement(index, offset));
                       return results;
                     });
}

static LogicalResult evaluateElementwise(Operation *op, Frame &frame) {
  SmallVector<ScalarFunction, 2> functions;
  for (OpResult result : op->getResults()) {
    FailureOr<ScalarFunction> function = getElementFunction(result);
    if (failed(function))
      return failure();
    functions.push_back(*function);
  }
  // Only a select's condition, which comes first, may be a scalar.
  Shape shape(frame.getShape(op->getOperands().back()));
  SmallVector<std::optional<Tensor>, 3> tensors;
  for (Value operand : op->getOperands()) {
    tensors.push_back(frame.findTensor(operand));
    if (tensors.back() && tensors.back()->getShape() != ArrayRef(shape))
      return emitError(op->getLoc())
             << "expected operands of one shape, but found "
             << formatShape(tensors.back()->getShape()) << " and "
             << formatShape(shape);
  }
  return computeElements(op, shape, frame, [&](size_t result, int64_t offset) {
    SmallVector<Scalar, 3> operands;
    for (auto [operand, tensor] : llvm::zip(op->getOperands(), tensors))
      operands.push_back(tensor ? tensor->get(offset)
                                : frame.getScalar(operand));
    return functions[result](operands);
  });
}

/// The shape of `op`'s result, whose dynamic sizes are `sizes`.
static FailureOr<Shape> readShape(Operation *op, ArrayRef<int64_t> declared,
                                  ValueRange sizes, const Frame &frame) {
  std::optional<Shape> known = frame.readSizes(op, sizes);
  if (!known)
    return failure();
  Shape shape(declared);
  const int64_t *next = known->begin();
  for (int64_t &size : shape)
    if (ShapedType::isDynamic(size))
      size = *next++;
  return shape;
}

static LogicalResult evaluate(arith::ConstantOp op, Frame &frame) {
  auto elements = dyn_cast<DenseIntOrFPElementsAttr>(op.getValue());
  if (!elements)
    return emitUnsupported(op);
  auto values = elements.getValues<TypedAttr>();
  std::optional<Scalar> splat;
  if (elements.isSplat())
    splat = getConstant(*values.begin());
  return computeElements(op, Shape(elements.getType().getShape()), frame,
                         [&](size_t, int64_t offset) {
                           return splat ? *splat : getConstant(values[offset]);
                         });
}

static LogicalResult evaluate(tensor::SplatOp op, Frame &frame) {
  FailureOr<Shape> shape =
      readShape(op, op.getType().getShape(), op.getDynamicSizes(), frame);
  if (failed(shape))
    return failure();
  return computeElements(op, *shape, frame, [&](size_t, int64_t) {
    return frame.getScalar(op.getInput());
  });
}

/// Its elements may be anything, and here are 0.
static LogicalResult evaluate(tensor::EmptyOp op, Frame &frame) {
  FailureOr<Shape> shape =
      readShape(op, op.getType().getShape(), op.getDynamicSizes(), frame);
  if (failed(shape))
    return failure();
  return frame.addTensor(op, *shape);
}

/// Gives `op`'s result the elements of its first operand, in another shape.
static LogicalResult reshape(Operation *op, const Shape &shape, Frame &frame) {
  Value source = op->getOperand(0), result = op->getResult(0);
  Tensor tensor = frame.getTensor(source);
  if (failed(verifyCompatibleShape(
          shape, cast<ShapedType>(result.getType()).getShape())))
    return emitError(op->getLoc())
           << "expected " << result.getType() << ", but found a shape of "
           << formatShape(shape);
  frame.tensors.try_emplace(result, tensor.withShape(shape));
  frame.accuracies[result] = frame.accuracies.lookup(source);
  if (frame.isSampled(source))
    frame.computedRows[result] = frame.selectRows(
        op, ShapedType::getNumElements(
                ArrayRef(shape).take_front(frame.sampling.getRowRank(op))));
  return success();
}

static LogicalResult evaluate(tensor::CastOp op, Frame &frame) {
  return reshape(op, Shape(frame.getShape(op.getSource())), frame);
}

static Shape collapse(ArrayRef<int64_t> shape,
                      ArrayRef<ReassociationIndices> groups) {
  Shape collapsed;
  for (ArrayRef<int64_t> group : groups) {
    // An expansion's sizes may be anything.
    uint64_t size = 1;
    for (int64_t axis : group)
      size = llvm::SaturatingMultiply<uint64_t>(size, shape[axis]);
    collapsed.push_back(int64_t(size));
  }
  return collapsed;
}

static LogicalResult evaluate(tensor::CollapseShapeOp op, Frame &frame) {
  return reshape(
      op, collapse(frame.getShape(op.getSrc()), op.getReassociationIndices()),
      frame);
}

static LogicalResult evaluate(tensor::ExpandShapeOp op, Frame &frame) {
  FailureOr<Shape> shape =
      readShape(op, op.getStaticOutputShape(), op.getOutputShape(), frame);
  if (failed(shape))
    return failure();
  ArrayRef<int64_t> source = frame.getShape(op.getSrc());
  if (ArrayRef(collapse(*shape, op.getReassociationIndices())) != source)
    return emitError(op.getLoc()) << "cannot expand " << formatShape(source)
                                  << " to " << formatShape(*shape);
  return reshape(op, *shape, frame);
}

/// A copy, since later stores do not change a tensor.
static LogicalResult evaluate(bufferization::ToTensorOp op, Frame &frame) {
  llvm::Expected<Tensor> copy = frame.getTensor(op.getBuffer()).clone();
  if (!copy)
    return emitError(op.getLoc(), toString(copy.takeError()));
  frame.tensors.try_emplace(op.getResult(), *copy);
  frame.accuracies[op.getResult()] = frame.accuracies.lookup(op.getBuffer());
  return success();
}

LogicalResult evaluateTensorOp(Operation *op, Frame &frame) {
  return TypeSwitch<Operation *, LogicalResult>(op)
      .Case<arith::ConstantOp, bufferization::ToTensorOp, tensor::CastOp,
            tensor::CollapseShapeOp, tensor::EmptyOp, tensor::ExpandShapeOp,
            tensor::SplatOp>([&](auto known) { return evaluate(known, frame); })
      .Default([&](Operation *) {
        return op->hasTrait<OpTrait::Elementwise>()
                   ? evaluateElementwise(op, frame)
                   : emitUnsupported(op);
      });
}

} // namespace mlac::reference
