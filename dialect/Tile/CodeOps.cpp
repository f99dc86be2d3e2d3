#include "dialect/Tile/Tile.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace mlac::tile {

LogicalResult EncodeOp::verify() {
  Coord size = getShape(getTile());
  if (countCodes(getCodes()) != size)
    return emitOpError("expects a code for each element, but found ")
           << getCodes().getType();
  if (!getScales())
    return success();
  Coord groups = getShape(getScales());
  if (groups.row() != size.row() || groups.column() == 0 ||
      size.column() % groups.column() != 0 ||
      (groups.column() > 1 &&
       !llvm::isPowerOf2_64(size.column() / groups.column())))
    return emitOpError("expects a scale for each row, or for each power of two "
                       "of its elements, but found ")
           << getScales().getType();
  return success();
}

LogicalResult TranscodeOp::verify() {
  ShapedType codes = getCodes().getType(), scales = getScales().getType();
  if (codes.getRank() != 2 || scales.getRank() != 2 ||
      !isPair(codes.getElementType()) ||
      !isa<Float8E8M0FNUType>(scales.getElementType()) ||
      getShape(getScales()) * Coord(1, mla::kMxGroup) != countCodes(getCodes()))
    return emitOpError("expects MXFP4, but found ")
           << codes << " and " << scales;
  Coord size = getShape(getValues());
  if (size.row() != codes.getDimSize(0) ||
      size.column() > countCodes(getCodes()).column() ||
      getShape(getBlockScales()) * Coord(mla::kMxGroup, mla::kMxGroup) != size)
    return emitOpError() << "expects whole blocks of " << mla::kMxGroup << "x"
                         << mla::kMxGroup << " of the codes' first columns";
  return success();
}

void TranscodeOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  readSlots(*this, effects);
}

} // namespace mlac::tile
