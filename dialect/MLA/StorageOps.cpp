#include "dialect/MLA/MLA.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace mlac::mla {

static FailureOr<int64_t> verifyWidth(Operation *op, RankedTensorType rows) {
  int64_t width = rows.getShape().back();
  if (isValidWidth(width))
    return width;
  return op->emitOpError() << "expects the width of 'rows' to be a multiple of "
                           << kWidthStep << " up to " << kMaxWidth
                           << ", but found " << rows;
}

/// A writer stores whole elements of `scales`.
static LogicalResult verifyScaleType(Operation *op, const Cache &cache) {
  if (!cache.scales || !getElementTypeOrSelf(cache.scales).isF32())
    return success();
  for (SegmentAttr segment : cache.getFormat().getSegments())
    if (ScaleAttr scale = segment.getScale();
        scale && scale.getApart() && !scale.getType().isF32())
      return op->emitOpError()
             << "expects 'scales' of i8, to hold " << scale.getType();
  return success();
}

template <typename OpT>
static SmallVector<AxisMatch> matchSlotAxes(OpT op) {
  SmallVector<AxisMatch> matches = op.getStorage().getAxisMatches();
  matches.push_back({"tokens", {op.getRows(), "rows", 0}, op.getSlotAxis()});
  matches.push_back(
      {"KV heads", {op.getRows(), "rows", 1}, op.getStorage().getKVHeadAxis()});
  return matches;
}

template <typename OpT>
static LogicalResult verifySlotsOp(OpT op) {
  if (failed(
          verifyRank(op, op.getRows(), "rows", 3, "tokens, kv_heads, width")) ||
      (!op.getPaged() && failed(verifyRank(op, op.getCache(), "cache", 3,
                                           "keys, kv_heads, width"))))
    return failure();
  FailureOr<int64_t> width = verifyWidth(op, op.getRows().getType());
  return failure(failed(width) || failed(op.getStorage().verify(op, *width)) ||
                 failed(verifyAxisMatches(op, op.getAxisMatches())));
}

SmallVector<AxisMatch> StoreKVOp::getAxisMatches() {
  return matchSlotAxes(*this);
}

LogicalResult StoreKVOp::verify() {
  for (auto buffer : {getCache(), getScales()})
    if (buffer && !buffer.getType().isStrided())
      return emitOpError("expects strided memrefs, but found ")
             << buffer.getType();
  if (getCache() == getScales())
    return emitOpError("expects 'scales' to be another buffer than 'cache'");
  return failure(failed(verifySlotsOp(*this)) ||
                 failed(verifyScaleType(*this, getStorage())));
}

void LoadKVOp::getAsmResultNames(OpAsmSetValueNameFn setName) {
  setName(getRows(), "rows");
}

SmallVector<AxisMatch> LoadKVOp::getAxisMatches() {
  return matchSlotAxes(*this);
}

LogicalResult LoadKVOp::verify() {
  if (failed(verifySlotsOp(*this)))
    return failure();
  Type element = getType().getElementType();
  for (SegmentAttr segment : getStorage().getFormat().getSegments())
    if (segment.getType().getWidth() == 16 && segment.getType() != element)
      return emitOpError() << "expects 'rows' to hold " << segment.getType()
                           << ", as 'cache' does, but found " << getType();
  return success();
}

static bool keepsScalesApart(QuantizeOp op) {
  return op.getFormat() && op.getFormat()->getBytesApart() > 0;
}

Value QuantizeOp::getScales() {
  return keepsScalesApart(*this) && !getFactors().empty() ? getFactors().front()
                                                          : Value();
}

Value QuantizeOp::getTensorScale() {
  return getFactors().size() > keepsScalesApart(*this) ? getFactors().back()
                                                       : Value();
}

void QuantizeOp::getAsmResultNames(OpAsmSetValueNameFn setName) {
  setName(getCodes(), "codes");
  if (Value scales = getScales())
    setName(scales, "scales");
  if (Value scale = getTensorScale())
    setName(scale, "tensor_scale");
}

SmallVector<AxisMatch> QuantizeOp::getAxisMatches() {
  constexpr StringRef kCounted[] = {"tokens", "heads"};
  SmallVector<AxisMatch> matches;
  getAsmResultNames([&](Value result, StringRef name) {
    if (result != getTensorScale())
      for (int64_t axis : llvm::seq(getRows().getType().getRank() - 1))
        matches.push_back(
            {kCounted[axis], {result, name, axis}, {getRows(), "rows", axis}});
  });
  return matches;
}

/// Checks a result whose rows take `bytes`.
static LogicalResult verifyEncoded(QuantizeOp op, Value result, StringRef name,
                                   int64_t bytes) {
  auto type = cast<ShapedType>(result.getType());
  if (failed(verifyRank(op, result, name, op.getRows().getType().getRank(),
                        "the leading axes of 'rows', " + name)))
    return failure();
  int64_t size = type.getElementTypeBitWidth() / 8;
  if (bytes % size == 0 && type.getShape().back() == bytes / size)
    return success();
  return op.emitOpError() << "expects rows of " << bytes << " bytes in '"
                          << name << "', but found " << type;
}

static LogicalResult verifyFormat(QuantizeOp op, FormatAttr format,
                                  int64_t width) {
  if (format.getWidth() != width)
    return op.emitOpError() << "expects a format of width " << width
                            << ", but found " << format.getWidth();
  int64_t unused = format.getRowBytes() + format.getBytesApart();
  for (SegmentAttr segment : format.getSegments())
    unused -= segment.getBytes() + segment.getScaleBytes();
  if (format.getPlanes().size() > 1 || unused > 0)
    return op.emitOpError("expects a format of one plane and no unused byte; "
                          "'mla.store_kv' writes the others");
  if (op.getTensorScale() && format.getSegments().size() > 1)
    return op.emitOpError("expects a format of one segment, to find a "
                          "'tensor_scale'");
  return success();
}

LogicalResult QuantizeOp::verify() {
  RankedTensorType rows = getRows().getType(), codes = getCodes().getType();
  if (failed(verifyRank(*this, getRows(), "rows", 2 + (rows.getRank() == 3),
                        "tokens, heads?, width")))
    return failure();
  FailureOr<int64_t> width = verifyWidth(*this, rows);
  if (failed(width))
    return failure();
  FormatAttr format = getFormatAttr();
  if (bool(format) != codes.getElementType().isInteger())
    return emitOpError("expects a 'format' if, and only if, 'codes' holds i8, "
                       "but found ")
           << codes;

  size_t apart = keepsScalesApart(*this);
  if (getFactors().size() < apart || getFactors().size() > apart + 1)
    return emitOpError() << "expects the results 'codes'"
                         << (apart ? ", 'scales'" : "")
                         << " and, optionally, 'tensor_scale'";
  auto single = RankedTensorType::get({1}, Float32Type::get(getContext()));
  if (getTensorScale() && getTensorScale().getType() != single)
    return emitOpError() << "expects 'tensor_scale' to be " << single
                         << ", but found " << getTensorScale().getType();
  return failure(
      (format && failed(verifyFormat(*this, format, *width))) ||
      failed(verifyEncoded(*this, getCodes(), "codes",
                           format ? format.getRowBytes() : *width)) ||
      (apart && failed(verifyEncoded(*this, getScales(), "scales",
                                     format.getBytesApart()))) ||
      failed(verifyScaleType(*this, getStorage())) ||
      failed(verifyAxisMatches(*this, getAxisMatches())));
}

void ReorderScalesOp::getAsmResultNames(OpAsmSetValueNameFn setName) {
  setName(getScales(), "scales");
}

SmallVector<AxisMatch> ReorderScalesOp::getAxisMatches() {
  SmallVector<AxisMatch> matches{{"heads",
                                  Axis::fromEnd(getScales(), "scales", 2),
                                  Axis::fromEnd(getSource(), "source", 2)}};
  if (isPaged())
    matches.push_back(
        {"pages", {getScales(), "scales", 0}, {getSource(), "source", 0}});
  return matches;
}

LogicalResult ReorderScalesOp::verify() {
  constexpr int64_t kMaxScales = 64;
  auto fit = [&] {
    if (getSource().getType().getRank() < 3 || getType().getRank() < 3)
      return false;
    ArrayRef<int64_t> plain = getPlain().getType().getShape(),
                      mixed = getInterleaved().getType().getShape();
    return plain.back() > 0 && plain.back() <= kMaxScales &&
           (isPaged() ? plain[1] == kInterleavedRows : plain.size() == 3) &&
           mixed.size() == 4 && mixed[1] == 1 &&
           mixed[3] == getInterleavedBytes(plain.back());
  };
  if (!fit())
    return emitOpError() << "expects [pages, 128, heads, G] or [tokens, heads, "
                            "G] on one side, with G up to "
                         << kMaxScales
                         << ", and [pages, 1, heads, 128 * G] on the other";
  if (bool(getTokens()) !=
      (getType().getRank() == 3 && getType().isDynamicDim(0)))
    return emitOpError("expects 'tokens' if, and only if, its result has a "
                       "dynamic number of them");
  return verifyAxisMatches(*this, getAxisMatches());
}

} // namespace mlac::mla
