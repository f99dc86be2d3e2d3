#include "lib/Reference/Frame.h"

#include <random>
#include <set>

using namespace mlir;

namespace mlac::reference {

LogicalResult emitUndefined(Undefined value) {
  return emitError(value.origin->getLoc())
         << "'" << value.origin->getName() << "' is undefined for these inputs";
}

LogicalResult Frame::checkDefined(Value value) const {
  const auto *undefined = std::get_if<Undefined>(&getScalar(value));
  return undefined ? emitUndefined(*undefined) : success();
}

LogicalResult Frame::checkAxes(Operation *op,
                               ArrayRef<mla::AxisMatch> matches) const {
  for (const auto &[what, axis, reference] : matches) {
    if (axis.tensor.getDefiningOp() == op)
      continue;
    int64_t found = getTensor(axis.tensor).getShape()[axis.index];
    int64_t expected = getTensor(reference.tensor).getShape()[reference.index];
    if (found != expected)
      return emitError(op->getLoc())
             << "'" << axis.name << "' has " << found << " " << what
             << ", but '" << reference.name << "' has " << expected;
  }
  return success();
}

std::vector<int64_t> Frame::selectRows(Operation *op, int64_t count) const {
  if (count <= maxRows ||
      !llvm::all_of(op->getUsers(), llvm::IsaPred<func::ReturnOp>)) {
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

  auto values = Tensor::create(Float64Type::get(value.getContext()),
                               complete ? shape : stored);
  if (!values)
    return emitError(value.getLoc(), toString(values.takeError()));
  if (complete)
    tensors.try_emplace(value, *values);
  results.try_emplace(value, Result{std::move(shape), rows.vec(), *values});
  return *values;
}

} // namespace mlac::reference
