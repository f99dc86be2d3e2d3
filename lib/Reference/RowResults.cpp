#include "lib/Reference/RowResults.h"

#include "lib/Reference/Adoption.h"
#include "mlir/IR/Threading.h"

#include <cmath>

using namespace mlir;

namespace mlac::reference {

Shape delinearize(int64_t offset, ArrayRef<int64_t> shape) {
  Shape index(shape);
  for (int64_t &size : llvm::reverse(index))
    offset /= std::exchange(size, offset % size);
  return index;
}

static LogicalResult storeRow(Value result, int64_t row,
                              ArrayRef<Scalar> elements, const Frame &frame) {
  Tensor tensor = frame.getTensor(result);
  int64_t first = row * std::ssize(elements), end = first;
  for (const Scalar &element : elements) {
    if (const auto *undefined = std::get_if<Undefined>(&element))
      return emitUndefined(*undefined);
    tensor.set(end++, element);
  }

  std::optional<Tensor> proposal = frame.findProposal(result);
  if (!proposal || !isa<FloatType>(tensor.getElementType()))
    return success();
  Accuracy accuracy = frame.accuracies.lookup(result);
  if (accuracy.isExact()) {
    // Any NaN is as right as another.
    for (int64_t offset : llvm::seq(first, end))
      if (std::isnan(tensor.getFloat(offset)) &&
          std::isnan(proposal->getFloat(offset)))
        tensor.setBits(offset, proposal->getBits(offset));
  } else if (isQuantized(tensor.getElementType())) {
    auto values = llvm::map_to_vector(
        elements, [](const Scalar &value) { return std::get<double>(value); });
    adoptRoundings(tensor, *proposal, first, values, accuracy);
  }
  return success();
}

LogicalResult computeRows(Operation *op, ArrayRef<Shape> shapes, Frame &frame,
                          RowFunction computeRow) {
  for (auto [result, shape] : llvm::zip_equal(op->getResults(), shapes))
    if (failed(frame.addTensor(result, shape)))
      return failure();
  if (shapes.empty())
    return success();
  std::vector<int64_t> rows = frame.selectRows(
      op,
      ShapedType::getNumElements(
          ArrayRef(shapes.front()).take_front(frame.sampling.getRowRank(op))));
  if (failed(failableParallelForEach(op->getContext(), rows, [&](int64_t row) {
        std::optional<ResultElements> elements = computeRow(row);
        return success(
            elements && llvm::all_of(op->getResults(), [&](OpResult result) {
              return succeeded(storeRow(
                  result, row, (*elements)[result.getResultNumber()], frame));
            }));
      })))
    return failure();

  for (Value result : op->getResults()) {
    frame.computedRows[result] = rows;
    if (isQuantized(frame.getTensor(result).getElementType()))
      frame.noteQuantized(result, frame.findProposal(result).has_value());
  }
  return success();
}

} // namespace mlac::reference
