#include "lib/Reference/RowResults.h"

#include <cmath>

using namespace mlir;

namespace mlac::reference {

static void rotate(mla::RopeOp op, const Tensor &table, int64_t position,
                   MutableArrayRef<Scalar> columns) {
  if (position < 0 || position >= table.getShape().front())
    return llvm::fill(columns, Scalar(double(NAN)));
  int64_t pairs = std::ssize(columns) / 2;
  for (int64_t pair : llvm::seq(pairs)) {
    double cos = table.getFloat(position * 2 * pairs + pair);
    double sin = table.getFloat((position * 2 + 1) * pairs + pair);
    if (op.getInverse())
      sin = -sin;
    double &a = std::get<double>(columns[op.getHalves() ? pair : 2 * pair]);
    double &b =
        std::get<double>(columns[op.getHalves() ? pairs + pair : 2 * pair + 1]);
    std::tie(a, b) = std::pair(a * cos - b * sin, a * sin + b * cos);
  }
}

LogicalResult evaluate(mla::RopeOp op, Frame &frame) {
  // Copies, since the frame's map of tensors is about to grow.
  Tensor source = frame.getTensor(op.getRows()),
         table = frame.getTensor(op.getTable()),
         positions = frame.getTensor(op.getPositions());
  auto matches =
      llvm::map_to_vector(llvm::seq(positions.getRank()), [&](int64_t axis) {
        return mla::AxisMatch{"rows",
                              {op.getPositions(), "positions", axis},
                              {op.getRows(), "rows", axis}};
      });
  if (failed(frame.checkOperands(op, matches)))
    return failure();

  ArrayRef<int64_t> shape = source.getShape();
  int64_t rowSize = ShapedType::getNumElements(
      shape.drop_front(frame.sampling.getRowRank(op)));
  int64_t elementsPerPosition =
      ShapedType::getNumElements(shape.drop_front(positions.getRank()));
  return computeRows(
      op, Shape(shape), frame, [&](int64_t row) -> FailureOr<ResultElements> {
        std::vector<Scalar> elements;
        for (int64_t offset : llvm::seq(row * rowSize, (row + 1) * rowSize))
          elements.push_back(source.get(offset));
        for (int64_t start = 0; start < rowSize; start += op.getWidth())
          rotate(op, table,
                 positions.getInteger((row * rowSize + start) /
                                      elementsPerPosition),
                 MutableArrayRef(elements).slice(start + op.getFirstRotated(),
                                                 op.getRotatedWidth()));
        return ResultElements{std::move(elements)};
      });
}

} // namespace mlac::reference
