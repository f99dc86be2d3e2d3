#include "dialect/MLA/MLA.h"

using namespace mlir;

namespace mlac::mla {

using ErrorFn = function_ref<InFlightDiagnostic()>;

/// Far beyond any row; it keeps sums of offsets from overflowing.
constexpr int64_t kMaxBytes = 1 << 16;
/// The fewest elements that a thread decodes at once.
constexpr int64_t kMinGroup = 16;

static LogicalResult verifyOffset(ErrorFn emitError, int64_t offset,
                                  int64_t alignment) {
  if (offset >= 0 && offset < kMaxBytes && offset % alignment == 0)
    return success();
  return emitError() << "expects an offset that is a multiple of " << alignment
                     << " from 0 to " << kMaxBytes << ", but found " << offset;
}

static bool isStoredType(Type type) {
  return isa<BFloat16Type, Float16Type, Float8E4M3FNType, Float8E4M3FNUZType,
             Float4E2M1FNType>(type);
}

LogicalResult ScaleAttr::verify(ErrorFn emitError, FloatType type,
                                int64_t group, int64_t offset, bool apart,
                                bool interleaved, ScaleRule rule,
                                FloatAttr floor, bool) {
  if (!isa<Float32Type, Float8E8M0FNUType, Float8E4M3FNType>(type))
    return emitError() << "expects scales of f32, f8E8M0FNU or f8E4M3FN, but "
                          "found "
                       << type;
  if (group <= 0 || group % kMinGroup != 0)
    return emitError() << "expects a group that is a multiple of " << kMinGroup
                       << ", but found " << group;
  if (floor &&
      (rule == ScaleRule::Exponent || floor.getValue().isNegative() ||
       !(floor.getValueAsDouble() <= std::numeric_limits<float>::max())))
    return emitError()
           << "expects a 'floor' that is a finite f32, not negative, "
              "and none with the rule 'exponent'";
  if (interleaved && (!apart || offset != 0 || type.isF32()))
    return emitError() << "expects 'interleaved' scales to be bytes, 'apart', "
                          "and at offset 0";
  return verifyOffset(emitError, offset, type.getWidth() / 8);
}

LogicalResult SegmentAttr::verify(ErrorFn emitError, int64_t width,
                                  FloatType type, int64_t offset,
                                  ScaleAttr scale, bool) {
  if (!isStoredType(type))
    return emitError() << "expects a segment of bf16, f16, f8E4M3FN, "
                          "f8E4M3FNUZ or f4E2M1FN, but found "
                       << type;
  if (!isValidWidth(width))
    return emitError() << "expects a segment's width to be a multiple of "
                       << kWidthStep << " up to " << kMaxWidth << ", but found "
                       << width;
  if (scale && width % scale.getGroup() != 0)
    return emitError() << "expects whole groups of " << scale.getGroup()
                       << ", but found a width of " << width;
  if (int64_t group = scale ? scale.getGroup() : width;
      group != width && kWidthGranule % group != 0 &&
      group % kWidthGranule != 0)
    return emitError() << "expects a group of 16, 32, a multiple of "
                       << kWidthGranule << " or the whole segment, but found "
                       << group;
  if (width * type.getWidth() / 8 % kRowAlignment != 0)
    return emitError() << "expects a segment of a multiple of " << kRowAlignment
                       << " bytes, but found " << width << " elements of "
                       << type;
  return verifyOffset(emitError, offset, kRowAlignment);
}

int64_t SegmentAttr::getScaleBytes() const {
  ScaleAttr scale = getScale();
  return scale ? getWidth() / scale.getGroup() * scale.getElementBytes() : 0;
}

double SegmentAttr::getLimit() const {
  // Half of e4m3fn's, so that both kinds of cache hold the same codes.
  if (isa<Float8E4M3FNUZType>(getType()))
    return 224;
  return APFloat::getLargest(getType().getFloatSemantics()).convertToDouble();
}

static Plane findPlane(ArrayRef<int64_t> planes, int64_t offset) {
  int64_t start = 0;
  for (int64_t bytes : planes) {
    if (offset < start + bytes)
      return {start, bytes};
    start += bytes;
  }
  return {start, 0};
}

namespace {
/// The bytes of a segment's elements, or of its scales.
struct Extent {
  bool apart;
  int64_t begin, end, alignment;

  auto operator<=>(const Extent &) const = default;
};
} // namespace

static LogicalResult verifyExtents(ErrorFn emitError, ArrayRef<int64_t> planes,
                                   ArrayRef<Extent> sorted) {
  for (auto [index, extent] : llvm::enumerate(sorted)) {
    auto error = [&] {
      return emitError() << "has bytes " << extent.begin << " to "
                         << extent.end - 1 << " ";
    };
    if (index > 0 && sorted[index - 1].apart == extent.apart &&
        sorted[index - 1].end > extent.begin)
      return error() << "overlap another part of the row";
    if (extent.apart)
      continue;
    auto [start, bytes] = findPlane(planes, extent.begin);
    if (extent.end > start + bytes)
      return error() << "outside any one plane";
    if ((start | bytes) % extent.alignment != 0)
      return error() << "in a plane whose start and size are not multiples of "
                     << extent.alignment;
  }
  return success();
}

LogicalResult FormatAttr::verify(ErrorFn emitError, ArrayRef<int64_t> planes,
                                 ArrayRef<SegmentAttr> segments) {
  if (planes.empty() || segments.empty())
    return emitError() << "expects at least one plane and one segment";
  for (int64_t bytes : planes)
    if (bytes <= 0 || bytes > kMaxBytes)
      return emitError() << "expects planes of 1 to " << kMaxBytes
                         << " bytes, but found " << bytes;
  SmallVector<Extent> extents;
  for (SegmentAttr segment : segments) {
    if (segments.size() > 1 && segment.getScale() &&
        segment.getScale().getInterleaved())
      return emitError() << "expects one segment, to interleave its scales";
    if (segment.getWidth() % kWidthGranule != 0 &&
        (segment != segments.back() || segment.getOffset() >= planes.front()))
      return emitError() << "expects a segment whose width is no multiple of "
                         << kWidthGranule
                         << " to be the last, and in the first plane";
    if (segment.getShuffled() &&
        (segments.size() > 1 || planes.size() < 2 ||
         segment.getBytes() != planes.front() || segment.getOffset() != 0))
      return emitError() << "expects a 'shuffled' segment to be the only one, "
                            "and to fill the first of several planes";
    extents.push_back({false, segment.getOffset(),
                       segment.getOffset() + segment.getBytes(),
                       kRowAlignment});
    if (ScaleAttr scale = segment.getScale())
      extents.push_back({scale.getApart(), scale.getOffset(),
                         scale.getOffset() + segment.getScaleBytes(),
                         scale.getElementBytes()});
  }
  llvm::sort(extents);
  return verifyExtents(emitError, planes, extents);
}

FormatAttr FormatAttr::getPlain(int64_t width, FloatType type) {
  auto segment = SegmentAttr::get(type.getContext(), width, type, 0, {},
                                  /*shuffled=*/false);
  return get(type.getContext(), segment.getBytes(), segment);
}

int64_t FormatAttr::getWidth() const {
  return llvm::sum_of(
      llvm::map_range(getSegments(), std::mem_fn(&SegmentAttr::getWidth)),
      int64_t(0));
}

int64_t FormatAttr::getRowBytes() const { return llvm::sum_of(getPlanes()); }

int64_t FormatAttr::getBytesApart() const {
  int64_t end = 0;
  for (SegmentAttr segment : getSegments())
    if (ScaleAttr scale = segment.getScale(); scale && scale.getApart())
      end = std::max(end, scale.getOffset() + segment.getScaleBytes());
  return isInterleaved() ? getInterleavedBytes(end) : end;
}

bool FormatAttr::isInterleaved() const {
  ScaleAttr scale = getSegments().front().getScale();
  return scale && scale.getInterleaved();
}

ScaleAttr FormatAttr::getRowScale() const {
  ScaleAttr scale = getSegments().front().getScale();
  return scale && scale.getType().isF32() && scale.getGroup() == getWidth()
             ? scale
             : nullptr;
}

SegmentAttr FormatAttr::getScaledFp4() const {
  SegmentAttr first = getSegments().front();
  bool holds = getSegments().size() == 1 && first.getScale() &&
               !first.getShuffled() && isa<Float4E2M1FNType>(first.getType());
  return holds ? first : nullptr;
}

FloatType FormatAttr::getPlainFp8() const {
  SegmentAttr first = getSegments().front();
  bool holds = getSegments().size() == 1 && !first.getScale() &&
               !first.getShuffled() && first.getType().getWidth() == 8;
  return holds ? first.getType() : nullptr;
}

FormatAttr FormatAttr::dropRowScale() const {
  if (!getRowScale())
    return *this;
  SegmentAttr only = getSegments().front();
  return get(getContext(), getPlanes(),
             SegmentAttr::get(getContext(), only.getWidth(), only.getType(),
                              only.getOffset(), {}, only.getShuffled()));
}

Plane FormatAttr::getPlaneAt(int64_t offset) const {
  return findPlane(getPlanes(), offset);
}

} // namespace mlac::mla
