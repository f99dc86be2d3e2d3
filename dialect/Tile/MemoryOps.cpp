#include "dialect/Tile/Tile.h"

using namespace mlir;

namespace mlac::tile {

LogicalResult verifyIndices(Operation *op, MemRefType tensor,
                            ValueRange indices) {
  if (int64_t(indices.size()) == tensor.getRank())
    return success();
  return op->emitOpError() << "expects " << tensor.getRank() << " indices into "
                           << tensor << ", but found " << indices.size();
}

template <typename OpT>
static LogicalResult verifyAddresses(OpT op, bool hasColumns) {
  MemRefType tensor = op.getTensor().getType();
  if (failed(verifyIndices(op, tensor, op.getOrigin())))
    return failure();
  int64_t axes = tensor.getRank() - hasColumns;
  if (int64_t(op.getAxis()) >= axes)
    return op.emitOpError() << "expects an axis below " << axes
                            << ", but found " << op.getAxis();
  if (hasColumns && !tensor.isLastDimUnitStride())
    return op.emitOpError("expects contiguous rows, but found ") << tensor;
  return success();
}

template <typename OpT>
static LogicalResult verifyRowNumbers(OpT op, ShapedType tile) {
  if (op.getOuter() && op.getAxis() == 0)
    return op.emitOpError("has no axis for 'outer' to move along");
  if (getShape(op.getRows()).row() == tile.getDimSize(0))
    return success();
  return op.emitOpError() << "expects " << tile.getDimSize(0)
                          << " 'rows', but found " << op.getRows().getType();
}

template <typename OpT>
static LogicalResult verifyRows(OpT op, ShapedType tile) {
  Type element = op.getTensor().getType().getElementType();
  bool readsBytes = element.isInteger(8) && !std::is_same_v<OpT, ScatterOp>;
  if (element != tile.getElementType() && !readsBytes)
    return op.emitOpError()
           << "expects a tile of " << element << ", but found " << tile;
  if (!llvm::is_contained({8U, 16U, 32U, 64U}, tile.getElementTypeBitWidth()))
    return op.emitOpError("expects elements of 1, 2, 4 or 8 bytes, but found ")
           << tile;
  return failure(failed(verifyRowNumbers(op, tile)) ||
                 failed(verifyAddresses(op, tile.getRank() == 2)));
}

template <typename OpT>
static LogicalResult verifyStoredRows(OpT op, mla::FormatAttr format) {
  if (failed(verifyAddresses(op, /*hasColumns=*/true)))
    return failure();
  MemRefType tensor = op.getTensor().getType();
  if (!tensor.getElementType().isIntOrFloat() ||
      tensor.isDynamicDim(tensor.getRank() - 1) ||
      tensor.getShape().back() * tensor.getElementTypeBitWidth() !=
          8 * format.getRowBytes())
    return op.emitOpError() << "expects rows of " << format.getRowBytes()
                            << " bytes, but found " << tensor;
  return success();
}

LogicalResult FetchOp::verify() {
  ArrayRef<mla::FormatAttr> formats = getType().getFormats();
  if (bool(getChoice()) != (formats.size() > 1))
    return emitOpError("expects a 'choice' if and only if its result has "
                       "several formats");
  for (mla::FormatAttr format : formats)
    if (bool(getScales()) != (format.getBytesApart() > 0) ||
        (getScales() &&
         getScales().getType().getRank() != getTensor().getType().getRank()))
      return emitOpError("expects 'scales', of the tensor's rank, if and only "
                         "if its format keeps scales apart");
  if (getChoice() && !getTensor().getType().getElementType().isInteger(8))
    return emitOpError("expects a tensor of i8 for a 'choice', but found ")
           << getTensor().getType();
  return failure(failed(verifyRowNumbers(*this, getType().getTile())) ||
                 failed(getChoice()
                            ? verifyAddresses(*this, /*hasColumns=*/true)
                            : verifyStoredRows(*this, formats.front())));
}

LogicalResult GatherScalesOp::verify() {
  mla::SegmentAttr segment = getFormat().getScaledFp4();
  if (!segment || getType().getElementType() != segment.getScale().getType() ||
      getType().getDimSize(1) != segment.getScaleBytes())
    return emitOpError("expects a format of FP4 alone, and a column for each "
                       "of its scales, but found ")
           << getType();
  return failure(failed(verifyRowNumbers(*this, getType())) ||
                 failed(verifyAddresses(*this, /*hasColumns=*/true)));
}

LogicalResult PrefetchOp::verify() {
  return verifyStoredRows(*this, getFormat());
}

LogicalResult LoadOp::verify() {
  return verifyIndices(*this, getTensor().getType(), getIndices());
}

LogicalResult GatherOp::verify() { return verifyRows(*this, getType()); }

void GatherOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  if (getCoherent())
    effects.emplace_back(MemoryEffects::Read::get(), &getTensorMutable());
}

Speculation::Speculatability GatherOp::getSpeculatability() {
  return getCoherent() ? Speculation::NotSpeculatable
                       : Speculation::Speculatable;
}

LogicalResult ScatterOp::verify() {
  return verifyRows(*this, getTile().getType());
}

LogicalResult ScatterAddOp::verify() {
  return verifyRows(*this, getTile().getType());
}

LogicalResult CopyOp::verify() {
  SharedType slot = getSlot().getType();
  if (slot.getRank() != 2 && slot.getElementBytes() != 4)
    return emitOpError("expects a 2D slot, or 4-byte elements, but found ")
           << slot;
  if (ThreadsAttr threads = getThreadsAttr())
    if (failed(threads.verifyEncoding(slot.getShape(), slot.getElementType(),
                                      [&] { return emitOpError(); })))
      return failure();
  return verifyRows(*this, slot);
}

} // namespace mlac::tile
