#include "lib/Reference/Frame.h"

#include <set>

using namespace mlir;

namespace mlac::reference {

LogicalResult evaluate(mla::SortIndicesOp op, Frame &frame) {
  Shape shape(frame.getShape(op.getIndices()));
  if (failed(frame.checkOperands(op, op.getAxisMatches())) ||
      failed(frame.addTensor(op, shape)))
    return failure();
  const Tensor &indices = frame.getTensor(op.getIndices());
  std::optional<Tensor> lengths = frame.findTensor(op.getLengths());
  Tensor &sorted = frame.tensors.at(op);
  int64_t slots = shape.pop_back_val(),
          rows = ShapedType::getNumElements(shape);
  for (int64_t row : llvm::seq(rows)) {
    int64_t length =
        lengths ? lengths->getIndex(row / (rows / lengths->getSize())) : slots;
    std::set<int64_t> distinct;
    for (int64_t slot : llvm::seq(std::clamp<int64_t>(length, 0, slots)))
      distinct.insert(indices.getIndex(row * slots + slot));
    auto next = distinct.lower_bound(0);
    for (int64_t slot : llvm::seq(slots))
      sorted.setInteger(row * slots + slot,
                        next == distinct.end() ? -1 : *next++);
  }
  return success();
}

} // namespace mlac::reference
