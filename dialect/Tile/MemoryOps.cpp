#include "dialect/Tile/Tile.h"

using namespace mlir;

namespace mlac::tile {

static LogicalResult verifyIndices(Operation *op, MemRefType tensor,
                                   ValueRange indices) {
  if (int64_t(indices.size()) == tensor.getRank())
    return success();
  return op->emitOpError() << "expects " << tensor.getRank() << " indices into "
                           << tensor << ", but found " << indices.size();
}

template <typename OpT>
static LogicalResult verifyRows(OpT op, ShapedType tile) {
  MemRefType tensor = op.getTensor().getType();
  if (failed(verifyIndices(op, tensor, op.getOrigin())))
    return failure();
  if (tensor.getElementType() != tile.getElementType())
    return op.emitOpError() << "expects a tile of " << tensor.getElementType()
                            << ", but found " << tile;
  if (getShape(op.getRows()).row() != tile.getDimSize(0))
    return op.emitOpError() << "expects " << tile.getDimSize(0)
                            << " 'rows', but found " << op.getRows().getType();

  if (!llvm::is_contained({8U, 16U, 32U, 64U}, tile.getElementTypeBitWidth()))
    return op.emitOpError("expects elements of 1, 2, 4 or 8 bytes, but found ")
           << tile;

  bool hasColumns = tile.getRank() == 2;
  int64_t axes = tensor.getRank() - hasColumns;
  if (int64_t(op.getAxis()) >= axes)
    return op.emitOpError() << "expects an axis below " << axes
                            << ", but found " << op.getAxis();
  if (hasColumns && !tensor.isLastDimUnitStride())
    return op.emitOpError("expects contiguous rows, but found ") << tensor;
  return success();
}

LogicalResult LoadOp::verify() {
  return verifyIndices(*this, getTensor().getType(), getIndices());
}

LogicalResult GatherOp::verify() { return verifyRows(*this, getType()); }

LogicalResult ScatterOp::verify() {
  return verifyRows(*this, getTile().getType());
}

LogicalResult CopyOp::verify() {
  SharedType slot = getSlot().getType();
  if (slot.getRank() != 2)
    return emitOpError("expects a 2D slot, but found ") << slot;
  if (ThreadsAttr threads = getThreadsAttr())
    if (failed(threads.verifyEncoding(slot.getShape(), slot.getElementType(),
                                      [&] { return emitOpError(); })))
      return failure();
  return verifyRows(*this, slot);
}

} // namespace mlac::tile
