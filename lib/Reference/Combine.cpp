#include "lib/Reference/Softmax.h"

#include <cmath>

using namespace mlir;

namespace mlac::reference {

/// What `operand` holds for one head of a row, in each part.
static std::vector<std::vector<double>> readParts(const Frame &frame,
                                                  Value operand,
                                                  int64_t rowRank, int64_t row,
                                                  int64_t head) {
  ArrayRef<int64_t> shape = frame.getShape(operand);
  int64_t rows = ShapedType::getNumElements(shape.slice(1, rowRank));
  int64_t heads = shape[1 + rowRank];
  int64_t width = ShapedType::getNumElements(shape.drop_front(2 + rowRank));
  // The one part of a split attention may have only the rows that are needed.
  std::optional<Tensor> whole = frame.findTensor(operand);
  const Tensor &tensor = whole ? *whole : frame.results.at(operand).values;
  int64_t place = whole ? row : frame.results.at(operand).findRow(row);

  std::vector<std::vector<double>> parts(shape.front());
  for (auto [part, values] : llvm::enumerate(parts)) {
    int64_t first = ((int64_t(part) * rows + place) * heads + head) * width;
    for (int64_t offset : llvm::seq(first, first + width))
      values.push_back(tensor.getFloat(offset));
  }
  return parts;
}

LogicalResult evaluate(mla::CombineOp op, Frame &frame) {
  if (failed(frame.checkOperands(op, op.getAxisMatches())))
    return failure();
  Shape shape(frame.getShape(op.getLses()).drop_front());
  SoftmaxResults results(op, frame);
  if (failed(results.create(shape)))
    return failure();

  for (auto [index, row] : llvm::enumerate(results.getRows())) {
    for (int64_t head : llvm::seq(shape.back())) {
      auto read = [&](Value operand) {
        return readParts(frame, operand, std::ssize(shape) - 1, row, head);
      };
      std::vector<double> lses;
      std::vector<std::vector<double>> values = read(op.getOuts());
      for (auto [lse, value] : llvm::zip_equal(read(op.getLses()), values)) {
        lses.push_back(std::isinf(lse[0]) ? -kInfinity : lse[0]);
        if (std::isinf(lse[0]))
          llvm::fill(value, 0);
      }
      Softmax softmax(lses, values, op.getValueWidth());
      softmax.max = std::isnan(softmax.lse) ? NAN : -kInfinity;
      if (op.getMaxima())
        for (ArrayRef<double> max : read(op.getMaxima()))
          softmax.max = std::max(softmax.max, max[0]);
      results.store(index, head, std::move(softmax));
    }
  }
  return success();
}

} // namespace mlac::reference
