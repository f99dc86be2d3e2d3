#include "lib/Reference/Storage.h"

#include <cmath>
#include <cstring>

using namespace mlir;

namespace mlac::reference {

/// Of a power of two that serves as a scale.
constexpr int kMaxExponent = 127;

/// Element `index` of an array of `type` at `start`.
static uint64_t readBits(const char *start, FloatType type, int64_t index) {
  int64_t width = type.getWidth(), bit = index * width;
  uint64_t bits = 0;
  std::memcpy(&bits, start + bit / 8, llvm::divideCeil(width, 8));
  return (bits >> bit % 8) & llvm::maskTrailingOnes<uint64_t>(width);
}

static APFloat readElement(const char *start, FloatType type, int64_t index) {
  return {type.getFloatSemantics(),
          APInt(type.getWidth(), readBits(start, type, index))};
}

static void writeElement(char *start, int64_t index, const APFloat &value) {
  APInt bits = value.bitcastToAPInt();
  int64_t width = bits.getBitWidth(), bit = index * width;
  uint64_t word = 0, size = llvm::divideCeil(width, 8);
  std::memcpy(&word, start + bit / 8, size);
  word &= ~(llvm::maskTrailingOnes<uint64_t>(width) << bit % 8);
  word |= bits.getZExtValue() << bit % 8;
  std::memcpy(start + bit / 8, &word, size);
}

APFloat roundSaturating(FloatType type, double value, double limit) {
  const llvm::fltSemantics &semantics = type.getFloatSemantics();
  if (std::isfinite(value))
    return roundTo(type, std::clamp(value, -limit, limit));
  if (std::isinf(value) && APFloat::semanticsHasInf(semantics))
    return APFloat::getInf(semantics, value < 0);
  return APFloat::semanticsHasNaN(semantics) ? APFloat::getQNaN(semantics)
                                             : APFloat::getZero(semantics);
}

/// As `roundTo`, which is too slow for every element of a cache.
static double roundQuickly(const llvm::fltSemantics &semantics, double value) {
  if (value == 0 || !std::isfinite(value))
    return value;
  int exponent =
      std::max(std::ilogb(value), APFloat::semanticsMinExponent(semantics));
  double unit =
      std::ldexp(2.0, exponent - int(APFloat::semanticsPrecision(semantics)));
  double rounded = std::nearbyint(value / unit) * unit;
  bool overflows =
      exponent >= APFloat::semanticsMaxExponent(semantics) &&
      std::ilogb(rounded) > APFloat::semanticsMaxExponent(semantics);
  return overflows ? rounded * HUGE_VAL : rounded;
}

static double getPowerOfTwo(int exponent) {
  return std::ldexp(1.0, std::clamp(exponent, -kMaxExponent, kMaxExponent));
}

static bool isPowerOfTwo(double value) {
  int exponent = 0;
  return std::abs(std::frexp(value, &exponent)) == 0.5;
}

static double applyRule(mla::ScaleAttr scale, float amax, float max) {
  auto floor = static_cast<float>(
      scale.getFloor() ? scale.getFloor().getValueAsDouble() : 0);
  switch (scale.getRule()) {
  case mla::ScaleRule::Quotient:
    return std::max(amax / max, floor);
  case mla::ScaleRule::Product:
    return std::max(amax, floor) * (1 / max);
  case mla::ScaleRule::Exponent:
    if (amax == 0)
      return getPowerOfTwo(-kMaxExponent);
    int exponent = std::ilogb(amax);
    return getPowerOfTwo(exponent + (std::ldexp(amax, -exponent) >= 1.75) -
                         std::ilogb(max));
  }
  llvm_unreachable("unknown rule");
}

APFloat chooseScale(mla::SegmentAttr segment, ArrayRef<float> group) {
  mla::ScaleAttr scale = segment.getScale();
  FloatType type = scale.getType();
  if (!APFloat::semanticsHasNaN(segment.getType().getFloatSemantics()) &&
      !llvm::all_of(group, [](float value) { return std::isfinite(value); }))
    return APFloat::getQNaN(type.getFloatSemantics());
  double value = applyRule(scale, getLargestMagnitude(group),
                           static_cast<float>(segment.getLimit()));
  if (scale.getPowerOfTwo() || isa<Float8E8M0FNUType>(type))
    value = getPowerOfTwo(
        value == 0 ? -kMaxExponent : std::ilogb(value) + !isPowerOfTwo(value));
  return roundSaturating(
      type, value, toDouble(APFloat::getLargest(type.getFloatSemantics())));
}

float getLargestMagnitude(ArrayRef<float> values) {
  float largest = 0;
  for (float value : values)
    if (std::isfinite(value))
      largest = std::max(largest, std::abs(value));
  return largest;
}

float unscale(float value, float scale) {
  constexpr float kLargest = std::numeric_limits<float>::max();
  if (!std::isfinite(value))
    return scale == 0 ? NAN : value / scale;
  return scale == 0 ? 0 : std::clamp(value / scale, -kLargest, kLargest);
}

int64_t Storage::getRowCount() const {
  return ShapedType::getNumElements(bytes.getShape().drop_back());
}

char *Storage::locate(int64_t row, int64_t offset) const {
  int64_t pageSize =
      format.getPlanes().size() > 1 ? bytes.getSizeFromEnd(3) : 1;
  char *plane = bytes.getBytes().data() +
                row / pageSize * pageSize * format.getRowBytes();
  for (int64_t size : format.getPlanes()) {
    if (offset < size)
      return plane + row % pageSize * size + offset;
    plane += pageSize * size;
    offset -= size;
  }
  llvm_unreachable("a format's bytes are in its planes");
}

char *Storage::locateCodes(int64_t row, mla::SegmentAttr segment,
                           int64_t &column) const {
  if (!segment.getShuffled())
    return locate(row, segment.getOffset());
  int64_t perRun = 8 * mla::kShuffledRun / segment.getType().getWidth();
  int64_t run = std::exchange(column, column % perRun) / perRun;
  int64_t turn = row % mla::kShuffledRows;
  return locate(row - turn, 0) +
         (run * mla::kShuffledRows + turn) * mla::kShuffledRun;
}

char *Storage::locateScale(int64_t row, mla::ScaleAttr scale,
                           int64_t group) const {
  int64_t offset = scale.getOffset() + group * scale.getElementBytes();
  if (!scale.getApart())
    return locate(row, offset);
  if (scale.getInterleaved()) {
    int64_t slot = row / getKVHeads();
    offset = locateInterleaved(slot % mla::kInterleavedRows, group);
    row = slot / mla::kInterleavedRows * getKVHeads() + row % getKVHeads();
  }
  return scales->getBytes().data() + row * scales->getRowBytes() + offset;
}

double Storage::readScale(int64_t row, mla::ScaleAttr scale,
                          int64_t group) const {
  return decodeBits(scale.getType(), readBits(locateScale(row, scale, group),
                                              scale.getType(), 0));
}

APFloat Storage::readCode(int64_t row, mla::SegmentAttr segment,
                          int64_t column) const {
  const char *start = locateCodes(row, segment, column);
  return readElement(start, segment.getType(), column);
}

void Storage::writeCode(int64_t row, mla::SegmentAttr segment, int64_t column,
                        const APFloat &code) {
  char *start = locateCodes(row, segment, column);
  writeElement(start, column, code);
}

APFloat Storage::readStoredScale(int64_t row, mla::ScaleAttr scale,
                                 int64_t group) const {
  return readElement(locateScale(row, scale, group), scale.getType(), 0);
}

void Storage::writeScale(int64_t row, mla::ScaleAttr scale, int64_t group,
                         const APFloat &value) {
  writeElement(locateScale(row, scale, group), 0, value);
}

void Storage::decode(int64_t row, MutableArrayRef<double> values,
                     FloatType type, float factor) const {
  const llvm::fltSemantics &semantics = type.getFloatSemantics();
  for (mla::SegmentAttr segment : format.getSegments()) {
    const char *start = locate(row, segment.getOffset());
    FloatType stored = segment.getType();
    ArrayRef<double> table = getValueTable(stored);
    mla::ScaleAttr scale = segment.getScale();
    int64_t size = scale ? scale.getGroup() : segment.getWidth();
    for (int64_t group : llvm::seq(segment.getWidth() / size)) {
      float total =
          scale ? float(readScale(row, scale, group)) * factor : factor;
      for (int64_t column : llvm::seq(group * size, (group + 1) * size)) {
        int64_t index = column;
        if (segment.getShuffled())
          start = locateCodes(row, segment, index);
        float value = float(table[readBits(start, stored, index)]) * total;
        values[column] = total == 1 ? value : roundQuickly(semantics, value);
      }
    }
    values = values.drop_front(segment.getWidth());
  }
}

void Storage::encode(int64_t row, ArrayRef<float> values) {
  for (mla::SegmentAttr segment : format.getSegments()) {
    mla::ScaleAttr scale = segment.getScale();
    int64_t size = scale ? scale.getGroup() : segment.getWidth();
    double limit = segment.getLimit();
    for (int64_t group : llvm::seq(segment.getWidth() / size)) {
      ArrayRef<float> members = values.slice(group * size, size);
      float factor = 1;
      if (scale) {
        APFloat stored = chooseScale(segment, members);
        writeScale(row, scale, group, stored);
        factor = static_cast<float>(toDouble(stored));
      }
      for (auto [index, value] : llvm::enumerate(members))
        writeCode(
            row, segment, group * size + index,
            roundSaturating(segment.getType(), unscale(value, factor), limit));
    }
    values = values.drop_front(segment.getWidth());
  }
}

void Storage::copyRow(int64_t row, int64_t from) {
  for (mla::SegmentAttr segment : format.getSegments()) {
    int64_t size =
        segment.getShuffled() ? mla::kShuffledRun : segment.getBytes();
    for (int64_t byte = 0; byte < segment.getBytes(); byte += size) {
      int64_t to = 8 * byte / segment.getType().getWidth(), own = to;
      std::memcpy(locateCodes(row, segment, to),
                  locateCodes(from, segment, own), size);
    }
    if (mla::ScaleAttr scale = segment.getScale())
      for (int64_t group : llvm::seq(segment.getWidth() / scale.getGroup()))
        std::memcpy(locateScale(row, scale, group),
                    locateScale(from, scale, group), scale.getElementBytes());
  }
}

} // namespace mlac::reference
