#include "dialect/MLA/MLA.h"

using namespace mlir;

namespace mlac::mla {

FormatAttr Cache::getFormat() const {
  if (format)
    return cast<FormatAttr>(format);
  return FormatAttr::getPlain(getType().getShape().back(),
                              cast<FloatType>(getType().getElementType()));
}

SmallVector<AxisMatch> Cache::matchLeadingAxes(Value other,
                                               StringRef otherName) const {
  auto at = [&](int64_t distance) {
    return Axis::fromEnd(other, otherName, distance);
  };
  SmallVector<AxisMatch> matches{
      {paged ? "rows to a page" : "keys", at(3), getRowAxis()},
      {"KV heads", at(2), getKVHeadAxis()}};
  if (getType().getRank() == 4)
    matches.push_back({paged ? "pages" : "requests", at(4), getOuterAxis()});
  return matches;
}

SmallVector<AxisMatch> Cache::getAxisMatches() const {
  if (!scales)
    return {};
  SmallVector<AxisMatch> matches = matchLeadingAxes(scales, scalesName);
  if (getFormat().isInterleaved())
    matches.erase(matches.begin());
  return matches;
}

static LogicalResult verifyScales(Operation *op, const Cache &cache) {
  int64_t bytes = cache.getFormat().getBytesApart();
  if (bool(cache.scales) != (bytes > 0))
    return op->emitOpError() << "expects '" << cache.scalesName
                             << "' if, and only if, its format keeps scales "
                                "apart";
  if (!cache.scales)
    return success();
  if (failed(verifyRank(op, cache.scales, cache.scalesName,
                        cache.getType().getRank(),
                        "the leading axes of '" + cache.name + "', scales")))
    return failure();
  auto type = cast<ShapedType>(cache.scales.getType());
  int64_t size = type.getShape().back();
  if (ShapedType::isStatic(size) &&
      size * type.getElementTypeBitWidth() / 8 < bytes)
    return op->emitOpError()
           << "expects rows of at least " << bytes << " bytes in '"
           << cache.scalesName << "', but found " << type;
  if (cache.getFormat().isInterleaved() &&
      (!cache.paged || cache.getRowAxis().getSize() != kInterleavedRows ||
       type.getDimSize(1) != 1 || !type.getElementType().isInteger()))
    return op->emitOpError()
           << "interleaves scales, so expects pages of " << kInterleavedRows
           << " rows, each with one row of i8 in '" << cache.scalesName << "'";
  return success();
}

LogicalResult Cache::verify(Operation *op, int64_t width) const {
  ShapedType type = getType();
  if (failed(paged ? verifyRank(op, rows, name, 4,
                                "pages, page_size, kv_heads, width")
                   : verifyRank(op, rows, name, 3 + isPerRequest(),
                                "requests?, keys, kv_heads, width")))
    return failure();
  if (bool(format) != type.getElementType().isInteger())
    return op->emitOpError() << "expects a 'format' if, and only if, '" << name
                             << "' holds i8, but found " << type;
  if (format && getFormat().getWidth() != width)
    return op->emitOpError() << "expects a format of width " << width
                             << ", but found " << getFormat().getWidth();
  int64_t size = format ? getFormat().getRowBytes() : width;
  if (type.getShape().back() != size)
    return op->emitOpError() << "expects '" << name << "' to have rows of "
                             << size << ", but found " << type;
  if (getKVHeadAxis().getSize() == 0)
    return op->emitOpError("expects at least one KV head");
  if (getFormat().getPlanes().size() > 1 &&
      (!paged || getKVHeadAxis().getSize() != 1))
    return op->emitOpError("expects a paged cache of one KV head, since its "
                           "format has several planes");
  return verifyScales(op, *this);
}

LogicalResult Cache::verifyElement(Operation *op, KVType view) const {
  for (SegmentAttr segment : getFormat().getSegments())
    if (segment.getType().getWidth() == 16 &&
        segment.getType() != view.getElementType())
      return op->emitOpError()
             << "expects '" << name << "' to have the rows of " << view
             << ", but it holds " << segment.getType();
  return success();
}

} // namespace mlac::mla
