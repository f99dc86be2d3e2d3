#include "passes/Lowering/Decode.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "passes/Interleaving.h"
#include "passes/Lowering/RowAddresses.h"

using namespace mlir;

namespace mlac {

SmallVector<Stretch> getStretches(tile::PackedType type) {
  int64_t first = type.getFirstColumn();
  int64_t end = first + type.getTile().getDimSize(1), segmentStart = 0;
  SmallVector<Stretch> stretches;
  for (mla::SegmentAttr segment : type.getFormat().getSegments()) {
    int64_t from = std::max(first, segmentStart);
    int64_t to = std::min(end, segmentStart + segment.getWidth());
    if (from < to)
      stretches.push_back(
          {segment, from - first, from - segmentStart, to - from});
    segmentStart += segment.getWidth();
  }
  return stretches;
}

Value decodeFloat(Emitter &b, Value bits, FloatType type) {
  constexpr int kMantissaBits = 23, kBias = 127;
  Type f32 = b.getF32Type();
  int width = int(type.getWidth());
  if (width >= 16)
    return b.convert(b.bitcast(b.convert(bits, b.getIntegerType(width)), type),
                     f32);
  // Its least value is the one that f32 has only as a subnormal.
  if (isa<Float8E8M0FNUType>(type))
    return b.bitcast(b.max(b.shift(b.bitAnd(bits, 0xFF), kMantissaBits),
                           1 << (kMantissaBits - 1)),
                     f32);

  int mantissaBits = int(type.getFPMantissaWidth()) - 1;
  int minExponent = APFloat::semanticsMinExponent(type.getFloatSemantics());
  Value magnitude = b.bitAnd(bits, (1 << (width - 1)) - 1);
  Value normal = b.add(b.shift(magnitude, kMantissaBits - mantissaBits),
                       (kBias + minExponent - 1) << kMantissaBits);
  Value subnormal = b.mul(arith::SIToFPOp::create(b, f32, magnitude),
                          std::ldexp(1.0, minExponent - mantissaBits));
  Value size = b.select(b.less(magnitude, 1 << mantissaBits),
                        b.bitcast(subnormal, b.getI32Type()), normal);
  Value sign = b.bitAnd(b.shift(bits, 32 - width), INT32_MIN);
  return b.bitcast(b.bitOr(size, sign), f32);
}

Value widenPair(Emitter &b, const GpuTarget &gpu, Value word, int pair,
                FloatType from, FloatType to) {
  int width = int(from.getWidth());
  if (from == to)
    return b.bitcast(word, VectorType::get(2, to));
  if (width <= 8)
    if (Value quick = gpu.widenPair(b, word, pair, from, to))
      return quick;
  Value low = decodeFloat(b, b.shift(word, -2 * pair * width), from);
  Value high = decodeFloat(b, b.shift(word, -(2 * pair + 1) * width), from);
  return b.pack({low, high});
}

StoredRow::StoredRow(Emitter &b, tile::FetchOp op, mla::SegmentAttr segment,
                     Value row, Value outer)
    : b(b), segment(segment) {
  Value zero = b.i32(0);
  codes = RowAddresses(b, op, op.getType().getFormat(), segment.getOffset())
              .get(row, outer, zero, /*space=*/0);
  if (mla::ScaleAttr scale = segment.getScale())
    scales =
        RowAddresses::ofScales(b, op, scale).get(row, outer, zero, /*space=*/0);
}

Value StoredRow::load(Value first, Value index, FloatType type) {
  unsigned width = type.getWidth(), unit = std::max(width, 8U);
  Value bit = b.mul(index, width);
  Value bits =
      b.zeroExtend(LLVM::LoadOp::create(b, b.getIntegerType(unit),
                                        b.advance(first, b.div(bit, 8)),
                                        /*alignment=*/unit / 8),
                   b.getI32Type());
  if (width < 8)
    bits = arith::ShRUIOp::create(b, bits, b.rem(bit, 8));
  return decodeFloat(b, bits, type);
}

Value StoredRow::decode(Value index) {
  Value code = load(codes, index, segment.getType());
  mla::ScaleAttr scale = segment.getScale();
  if (!scale)
    return code;
  Value number = b.div(index, scale.getGroup());
  return b.mul(
      code,
      load(scales, scale.getInterleaved() ? interleaveScale(b, number) : number,
           scale.getType()));
}

} // namespace mlac
