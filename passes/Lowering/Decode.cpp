#include "passes/Lowering/Decode.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "passes/Support/FloatFields.h"

using namespace mlir;

namespace mlac {

SmallVector<Stretch> getSegmentRanges(tile::PackedType type,
                                      mla::FormatAttr format) {
  int64_t first = type.getFirstColumn();
  int64_t end = first + type.getTile().getDimSize(1), segmentStart = 0;
  SmallVector<Stretch> stretches;
  for (mla::SegmentAttr segment : format.getSegments()) {
    int64_t from = std::max(first, segmentStart);
    int64_t to = std::min(end, segmentStart + segment.getWidth());
    if (from < to)
      stretches.push_back(
          {segment, from - first, from - segmentStart, to - from});
    segmentStart += segment.getWidth();
  }
  return stretches;
}

SmallVector<Value>
switchOnFormat(Emitter &b, ArrayRef<mla::FormatAttr> formats, Value choice,
               function_ref<SmallVector<Value>(mla::FormatAttr)> body) {
  if (formats.size() == 1)
    return body(formats.front());
  auto inLast = [&](OpBuilder &, Location) {
    scf::YieldOp::create(b, body(formats.back()));
  };
  auto inOthers = [&](OpBuilder &, Location) {
    scf::YieldOp::create(b,
                         switchOnFormat(b, formats.drop_back(), choice, body));
  };
  Value isLast = b.equal(choice, std::ssize(formats) - 1);
  return scf::IfOp::create(b, isLast, inLast, inOthers).getResults();
}

Value decodeFloat(Emitter &b, Value bits, FloatType type) {
  Type f32 = b.getF32Type();
  int width = int(type.getWidth());
  if (width >= 16)
    return b.convert(b.bitcast(b.convert(bits, b.getIntegerType(width)), type),
                     f32);
  // Its least value is the one that f32 has only as a subnormal, and its NaN
  // has the exponent of f32's infinity.
  if (isa<Float8E8M0FNUType>(type))
    return b.finiteOrNaN(
        b.bitcast(b.max(b.shift(b.bitAnd(bits, 0xFF), kFractionBits),
                        1 << (kFractionBits - 1)),
                  f32));

  int fractionBits = int(type.getFPMantissaWidth()) - 1;
  int minExponent = APFloat::semanticsMinExponent(type.getFloatSemantics());
  Value magnitude = b.bitAnd(bits, (1 << (width - 1)) - 1);
  Value normal = b.add(b.shift(magnitude, kFractionBits - fractionBits),
                       (kBias + minExponent - 1) << kFractionBits);
  Value subnormal = b.mul(arith::SIToFPOp::create(b, f32, magnitude),
                          std::ldexp(1.0, minExponent - fractionBits));
  Value size = b.select(b.less(magnitude, 1 << fractionBits),
                        b.bitcast(subnormal, b.getI32Type()), normal);
  Value sign = b.bitAnd(b.shift(bits, 32 - width), INT32_MIN);
  Value value = b.bitcast(b.bitOr(size, sign), f32);
  if (!APFloat::semanticsHasNaN(type.getFloatSemantics()))
    return value;
  Value isNaN = isa<Float8E4M3FNUZType>(type)
                    ? b.equal(b.bitAnd(bits, 0xFF), 0x80)
                    : b.equal(magnitude, 0x7F);
  return b.select(isNaN, b.f32(NAN), value);
}

Value emitTotalScale(Emitter &b, Value scale, Value factor) {
  return scale && factor ? b.mul(scale, factor) : scale ? scale : factor;
}

Value widenPair(Emitter &b, const GpuTarget &gpu, Value word, int pair,
                FloatType from, FloatType to) {
  int width = int(from.getWidth());
  if (width == 16)
    return b.convert(b.bitcast(word, VectorType::get(2, from)),
                     VectorType::get(2, to));
  if (Value quick = gpu.widenPair(b, word, pair, from, to))
    return quick;
  Value low = decodeFloat(b, b.shift(word, -2 * pair * width), from);
  Value high = decodeFloat(b, b.shift(word, -(2 * pair + 1) * width), from);
  return b.pack({low, high});
}

} // namespace mlac
