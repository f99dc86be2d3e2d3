#include "lib/Reference/Frame.h"

#include "mlir/IR/TypeUtilities.h"

#include <random>
#include <set>

using namespace mlir;

namespace mlac::reference {

LogicalResult emitUndefined(Undefined value) {
  return emitError(value.origin->getLoc())
         << "'" << value.origin->getName() << "' is undefined for these inputs";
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
  if (rows.getElementType() != cache.getType().getElementType())
    return emitError(op->getLoc(), "expected a cache that is an argument, or "
                                   "comes from 'mla.quantize'");
  if (rows.getSizeFromEnd(2) == 0)
    return emitError(op->getLoc(), "'cache' has no KV heads");
  if (scales && scales->getRowBytes() < format.getBytesApart())
    return emitError(op->getLoc())
           << "'scales' has rows of " << scales->getRowBytes()
           << " bytes, but the format needs " << format.getBytesApart();
  return Storage(format, rows, scales);
}

LogicalResult Frame::checkOperands(Operation *op,
                                   ArrayRef<mla::AxisMatch> matches) const {
  for (Value operand : op->getOperands())
    if (operand.getType().isIntOrFloat())
      if (const auto *undefined = std::get_if<Undefined>(&getScalar(operand)))
        return emitUndefined(*undefined);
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

static bool canSample(Operation *op);

/// Whether `use` reads a row only to compute the same row.
static bool keepsRows(OpOperand &use) {
  Operation *user = use.getOwner();
  if (isa<func::ReturnOp>(user))
    return true;
  auto view = dyn_cast<mla::GatherKVOp>(user);
  auto attention = use.get().getDefiningOp<mla::AttentionOp>();
  return (isa<mla::KVType>(use.get().getType()) ||
          (view && use.get() == view.getIndices()) ||
          (isa<mla::TopKOp>(user) &&
           use.get().getDefiningOp<mla::IndexScoresOp>()) ||
          (attention && attention.isSplit() && isa<mla::CombineOp>(user))) &&
         canSample(user);
}

static bool canSample(Operation *op) {
  return llvm::all_of(op->getUses(), keepsRows);
}

std::vector<int64_t> Frame::selectRows(Operation *op, int64_t count) const {
  if (count <= maxRows || !canSample(op)) {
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
  if (complete)
    tensors.try_emplace(value, *values);
  results.try_emplace(value, Result{std::move(shape), rows.vec(), *values});
  return *values;
}

LogicalResult Frame::addExactResult(Value value, const Shape &shape) {
  FailureOr<Tensor> values =
      createTensor(value.getLoc(), getElementTypeOrSelf(value), shape);
  if (failed(values))
    return failure();
  tensors.try_emplace(value, *values);
  results.try_emplace(value, Result::getExact(*values));
  return success();
}

} // namespace mlac::reference
