#include "passes/Support/StoredRows.h"

using namespace mlir;

namespace mlac {

bool isStoredAs(mla::FormatAttr format, Type type) {
  mla::SegmentAttr first = format.getSegments().front();
  // TMA pads a row with zeros only where its plane ends.
  bool canPad =
      first.getWidth() == mla::padWidth(first.getWidth()) ||
      first.getOffset() + first.getBytes() == format.getPlanes().front();
  return format.getSegments().size() == 1 && first.getType() == type &&
         !first.getScale() && !first.getShuffled() && canPad;
}

Value withRowStride(Emitter &b, Value tensor, int64_t stride) {
  auto whole = memref::ExtractStridedMetadataOp::create(b, tensor);
  SmallVector<OpFoldResult> strides = whole.getConstifiedMixedStrides();
  strides[1] = b.getIndexAttr(stride);
  return memref::ReinterpretCastOp::create(
      b, tensor, b.getIndexAttr(0), whole.getConstifiedMixedSizes(), strides);
}

Place Place::find(Emitter &b, Value cache, mla::FormatAttr format,
                  int64_t offset) {
  if (format.getPlanes().size() == 1)
    return {cache, b.index(offset)};
  mla::Plane plane = format.getPlaneAt(offset);
  Value pageSize = b.createOrFold<memref::DimOp>(cache, 1);
  return {withRowStride(b, cache, plane.bytes),
          b.add(b.mul(pageSize, plane.start), offset - plane.start)};
}

Value StoredRows::gather(const Rows &rows, Type element, bool appliesRowScale,
                         Value factor) const {
  mla::FormatAttr read = appliesRowScale ? format : format.dropRowScale();
  if (isStoredAs(read, element) && !factor)
    return gatherCodes(rows);
  return rows.decode(b, bytes, read.getBytesApart() ? scales : nullptr, read,
                     element, factor);
}

Value StoredRows::gatherCodes(const Rows &rows) const {
  mla::SegmentAttr segment = format.getSegments().front();
  auto [tensor, column] = Place::find(b, bytes, format, segment.getOffset());
  if (segment.getType().getWidth() < 8)
    return rows.gather(b, tensor, column, segment.getBytes(), b.getI8Type());
  return rows.gatherPadded(b, tensor, column, segment.getWidth(),
                           segment.getType());
}

Value StoredRows::gatherGroupScales(const Rows &rows) const {
  mla::SegmentAttr segment = format.getScaledFp4();
  mla::ScaleAttr scale = segment.getScale();
  auto type = RankedTensorType::get(
      {tile::getShape(rows.rows).row(), segment.getScaleBytes()},
      scale.getType());
  return tile::GatherScalesOp::create(
      b, type, scale.getApart() ? scales : bytes, rows.at(b.index(0)),
      rows.rows, rows.outer, rows.axis, format);
}

Place StoredRows::findScales() const {
  mla::ScaleAttr scale = format.getRowScale();
  if (!scale.getApart())
    return Place::find(b, bytes, format, scale.getOffset());
  int64_t unit = getElementTypeOrSelf(scales).getIntOrFloatBitWidth() / 8;
  return {scales, b.index(scale.getOffset() / unit)};
}

Value StoredRows::gatherScales(const Rows &rows) const {
  auto [tensor, column] = findScales();
  return rows.gather(b, tensor, column, /*width=*/{}, b.getF32Type());
}

Value StoredRows::loadScale(ValueRange indices) const {
  Place place = findScales();
  auto load = [&](int index) {
    SmallVector<Value> at(indices);
    at.push_back(b.add(place.column, index));
    return emitLoad(b, place.tensor, at);
  };
  if (getElementTypeOrSelf(place.tensor).isF32())
    return load(0);
  Value bits = b.i32(0);
  for (int byte : llvm::seq(4))
    bits = b.bitOr(b.shift(b.zeroExtend(load(byte), b.getI32Type()), 8 * byte),
                   bits);
  return arith::BitcastOp::create(b, b.getF32Type(), bits);
}

} // namespace mlac
