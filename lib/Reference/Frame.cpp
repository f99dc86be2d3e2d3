#include "lib/Reference/Frame.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

#include <random>
#include <set>

using namespace mlir;

namespace mlac::reference {

LogicalResult emitUndefined(Undefined value) {
  return emitError(value.origin->getLoc())
         << "'" << value.origin->getName() << "' is undefined for these inputs";
}

LogicalResult emitUnsupported(Operation *op) {
  return emitError(op->getLoc())
         << "the reference interpreter does not support this '" << op->getName()
         << "'";
}

FailureOr<Tensor> createTensor(Location loc, Type element,
                               ArrayRef<int64_t> shape) {
  llvm::Expected<Tensor> tensor = Tensor::create(element, shape);
  if (!tensor)
    return emitError(loc, toString(tensor.takeError()));
  return *tensor;
}

std::optional<Tensor> Frame::findTensor(Value value) const {
  auto found = tensors.find(value);
  return found == tensors.end() ? std::nullopt : std::optional(found->second);
}

ArrayRef<int64_t> Frame::getShape(Value value) const {
  return tensors.contains(value) ? getTensor(value).getShape()
                                 : results.at(value).shape;
}

double Frame::getFactor(Value value) const {
  if (!value)
    return 1;
  return isa<TensorType>(value.getType()) ? getTensor(value).getFloat(0)
                                          : std::get<double>(getScalar(value));
}

FailureOr<Storage> Frame::getStorage(Operation *op,
                                     const mla::Cache &cache) const {
  mla::FormatAttr format = cache.getFormat();
  const Tensor &rows = getTensor(cache.rows);
  std::optional<Tensor> scales = findTensor(cache.scales);
  if (rows.getSizeFromEnd(2) == 0)
    return emitError(op->getLoc(), "'cache' has no KV heads");
  if (scales && scales->getRowBytes() < format.getBytesApart())
    return emitError(op->getLoc())
           << "'scales' has rows of " << scales->getRowBytes()
           << " bytes, but the format needs " << format.getBytesApart();
  return Storage(format, rows, scales);
}

std::optional<Tensor> Frame::findProposal(Value value) const {
  auto found = proposals.find(value);
  if (found == proposals.end())
    return std::nullopt;
  const Tensor &own = getTensor(value), &proposal = found->second;
  if (proposal.getElementType() != own.getElementType() ||
      proposal.getSize() != own.getSize())
    return std::nullopt;
  return proposal.withShape(own.getShape());
}

FailureOr<Result> Frame::getResult(Value value) const {
  bool isUnrounded = results.contains(value);
  Result result =
      isUnrounded ? results.at(value) : Result::getExact(getTensor(value));
  result.accuracy = accuracies.lookup(value);
  if (isUnrounded)
    return result;
  const Tensor &whole = getTensor(value);
  result.isExact =
      result.accuracy.isExact() || !isa<FloatType>(whole.getElementType());
  if (!computedRows.contains(value))
    return result;

  result.rows = computedRows.at(value);
  Shape shape{std::ssize(result.rows)};
  llvm::append_range(shape, whole.getShape().drop_front(
                                sampling.getRowRank(value.getDefiningOp())));
  FailureOr<Tensor> values =
      createTensor(value.getLoc(), whole.getElementType(), shape);
  if (failed(values))
    return failure();
  int64_t size = ShapedType::getNumElements(ArrayRef(shape).drop_front());
  int64_t next = 0;
  for (int64_t row : result.rows)
    for (int64_t offset : llvm::seq(row * size, (row + 1) * size))
      values->setBits(next++, whole.getBits(offset));
  result.values = *values;
  return result;
}

LogicalResult Frame::checkScalar(Value value) const {
  const auto *undefined =
      value ? std::get_if<Undefined>(&getScalar(value)) : nullptr;
  return undefined ? emitUndefined(*undefined) : success();
}

std::optional<Shape> Frame::readSizes(Operation *op, ValueRange sizes) const {
  Shape shape;
  for (Value size : sizes) {
    if (failed(checkScalar(size)))
      return std::nullopt;
    if (shape.emplace_back(getInteger(size)) < 0) {
      emitError(op->getLoc()) << "expected a size, but found " << shape.back();
      return std::nullopt;
    }
  }
  return shape;
}

LogicalResult Frame::checkOperands(Operation *op,
                                   ArrayRef<mla::AxisMatch> matches) const {
  for (Value operand : op->getOperands())
    if (operand.getType().isIntOrFloat() && failed(checkScalar(operand)))
      return failure();
  auto count = [&](const mla::Axis &axis) {
    return getShape(axis.tensor)[axis.index] - axis.surplus;
  };
  for (const auto &[what, axis, reference] : matches) {
    if (axis.tensor.getDefiningOp() == op)
      continue;
    int64_t found = count(axis), expected = count(reference);
    if (found != expected)
      return emitError(op->getLoc())
             << "'" << axis.name << "' has " << found << " " << what
             << ", but '" << reference.name << "' has " << expected;
  }
  return success();
}

std::vector<int64_t> Frame::selectRows(Operation *op, int64_t count) const {
  if (count <= maxRows || !sampling.canSample(op)) {
    auto all = llvm::seq(count);
    return {all.begin(), all.end()};
  }

  // Evenly spaced rows could all fall on the same place in a kernel's tiles.
  std::set<int64_t> rows;
  for (int64_t end : {int64_t{0}, count - 1})
    if (std::ssize(rows) < maxRows)
      rows.insert(end);
  std::mt19937_64 random(count);
  while (std::ssize(rows) < maxRows)
    rows.insert(static_cast<int64_t>(random() % count));
  return {rows.begin(), rows.end()};
}

bool Frame::isSampled(Value value) const {
  auto rows = computedRows.find(value);
  return rows != computedRows.end() &&
         std::ssize(rows->second) <
             ShapedType::getNumElements(getShape(value).take_front(
                 sampling.getRowRank(value.getDefiningOp())));
}

FailureOr<Tensor> Frame::addResult(Value value, Shape shape, int64_t rowRank,
                                   ArrayRef<int64_t> rows) {
  ArrayRef<int64_t> axes = shape;
  bool complete =
      std::ssize(rows) == ShapedType::getNumElements(axes.take_front(rowRank));
  Shape stored{std::ssize(rows)};
  llvm::append_range(stored, axes.drop_front(rowRank));

  FailureOr<Tensor> values =
      createTensor(value.getLoc(), Float64Type::get(value.getContext()),
                   complete ? shape : stored);
  if (failed(values))
    return failure();
  results.try_emplace(value, Result{std::move(shape), rows.vec(), *values});
  return *values;
}

LogicalResult Frame::addTensor(Value value, const Shape &shape) {
  auto type = cast<ShapedType>(value.getType());
  if (failed(verifyCompatibleShape(shape, type.getShape())))
    return emitError(value.getLoc())
           << "expected " << type << ", but found a shape of "
           << formatShape(shape);
  FailureOr<Tensor> values =
      createTensor(value.getLoc(), type.getElementType(), shape);
  if (failed(values))
    return failure();
  tensors.try_emplace(value, *values);
  return success();
}

LogicalResult Frame::roundForUsers(Operation *op) {
  auto readsTensor = [](OpOperand &use) {
    return !isa<func::ReturnOp, tensor::DimOp>(use.getOwner()) &&
           !readsComputedRows(use);
  };
  for (Value value : op->getResults()) {
    if (!results.contains(value) || llvm::none_of(value.getUses(), readsTensor))
      continue;
    const Result &result = results.at(value);
    if (failed(addTensor(value, result.shape)))
      return failure();
    Tensor &rounded = tensors.at(value);
    int64_t size = result.getRowSize(), next = 0;
    for (int64_t row : result.rows)
      for (int64_t offset : llvm::seq(row * size, (row + 1) * size))
        rounded.setFloat(offset, result.values.getFloat(next++));
    computedRows[value] = result.rows;
  }
  return success();
}

std::optional<QueryRounding>
Frame::startLossy(mla::ReaderOp op, std::optional<mla::Lossy> lossy) {
  std::optional<QueryRounding> rounding =
      isLossy ? QueryRounding::find(op.getView(), lossy) : std::nullopt;
  if (rounding)
    for (Value result : op->getResults())
      accuracies[result].isLossy = true;
  return rounding;
}

void Frame::noteQuantized(Value value, bool wasProposed) {
  ErrorSource &source = accuracies[value].source;
  if (source != ErrorSource::None)
    source = wasProposed ? ErrorSource::None : ErrorSource::Output;
}

} // namespace mlac::reference
