#include "passes/Support/Encode.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "passes/Support/FloatFields.h"

#include <cmath>

using namespace mlir;

namespace mlac {

constexpr int kMaxExponentField = 254;
constexpr int32_t kFractionMask = (1 << kFractionBits) - 1;
constexpr double kSmallestPower = 0x1p-127;

static Value toBits(Emitter &b, Value value) {
  Type bits = b.getIntegerType(value.getType().getIntOrFloatBitWidth());
  return b.zeroExtend(arith::BitcastOp::create(b, bits, value), b.getI32Type());
}

static Value fromExponentField(Emitter &b, Value field) {
  return arith::BitcastOp::create(b, b.getF32Type(),
                                  b.shift(field, kFractionBits));
}

Value emitPowerOver(Emitter &b, int exponent, Value value) {
  Value field = b.shift(toBits(b, value), -kFractionBits);
  return fromExponentField(b, b.sub(b.i32(2 * kBias + exponent), field));
}

Value emitMagnitude(Emitter &b, Value value, double ifNotFinite) {
  return b.select(b.isFinite(value), math::AbsFOp::create(b, value),
                  ifNotFinite);
}

Value emitUnscaled(Emitter &b, Value value, Value scale) {
  return b.select(b.equal(scale, 0), b.sub(value, value),
                  arith::DivFOp::create(b, value, scale));
}

Value emitUnscaledSaturating(Emitter &b, Value value, Value scale) {
  Value quotient = emitUnscaled(b, value, scale);
  Value overflows = b.bitAnd(
      b.isFinite(value), b.equal(math::AbsFOp::create(b, quotient), HUGE_VAL));
  double largest = std::numeric_limits<float>::max();
  return b.select(overflows, b.max(b.min(quotient, largest), -largest),
                  quotient);
}

namespace {
struct Rounded {
  Value code, value;
};
} // namespace

/// Rounds a magnitude within the range of `type`, which has 8 bits or fewer.
/// Adding a power of two whose last place is the result's rounds to even, and
/// leaves the result's significand in the sum's low bits.
static Rounded roundMagnitude(Emitter &b, FloatType type, Value magnitude) {
  int fractionBits = type.getFPMantissaWidth() - 1;
  int lowest = kBias + APFloat::semanticsMinExponent(type.getFloatSemantics());
  Value field = b.max(b.shift(toBits(b, magnitude), -kFractionBits), lowest);
  Value anchor =
      fromExponentField(b, b.add(field, kFractionBits - fractionBits));
  Value sum = b.add(magnitude, anchor);
  Value significand = b.sub(toBits(b, sum), toBits(b, anchor));
  return {b.add(b.shift(b.sub(field, lowest), fractionBits), significand),
          b.sub(sum, anchor)};
}

/// The `code` of a magnitude, with the sign of `value`.
static Value addSign(Emitter &b, Value code, Value value, FloatType type) {
  Value sign =
      b.shift(b.shift(toBits(b, value), -31), int(type.getWidth()) - 1);
  // In such a type, the code of -0 is its NaN.
  if (!APFloat::getZero(type.getFloatSemantics(), /*Negative=*/true)
           .isNegative())
    sign = b.select(b.equal(code, 0), b.i32(0), sign);
  return b.bitOr(code, sign);
}

Value emitCode(Emitter &b, mla::SegmentAttr segment, Value value) {
  FloatType type = segment.getType();
  const llvm::fltSemantics &semantics = type.getFloatSemantics();
  int width = type.getWidth();
  Value size = math::AbsFOp::create(b, value);
  Value magnitude = b.min(size, segment.getLimit());
  Value hasCode = b.isFinite(value);
  if (APFloat::semanticsHasInf(semantics)) {
    magnitude = b.select(hasCode, magnitude, size);
    hasCode = b.equal(value, value);
  }
  Value code = width == 16 ? toBits(b, b.convert(magnitude, type))
                           : roundMagnitude(b, type, magnitude).code;

  APFloat nan = APFloat::semanticsHasNaN(semantics)
                    ? APFloat::getQNaN(semantics)
                    : APFloat::getZero(semantics);
  return b.select(hasCode, addSign(b, code, value, type),
                  nan.bitcastToAPInt().getZExtValue());
}

static double getLargest(FloatType type) {
  return APFloat::getLargest(type.getFloatSemantics()).convertToDouble();
}

Value emitSaturated(Emitter &b, Value value, FloatType type) {
  return arith::MaximumFOp::create(
      b, arith::MinimumFOp::create(b, value, b.f32(getLargest(type))),
      b.f32(-getLargest(type)));
}

Value emitNarrowing(Emitter &b, Value value, FloatType type) {
  const llvm::fltSemantics &semantics = type.getFloatSemantics();
  value = b.convert(value, b.getF32Type());
  // Twice the largest value is out of range too, and rounds without overflow.
  auto [code, rounded] = roundMagnitude(
      b, type, b.min(math::AbsFOp::create(b, value), 2 * getLargest(type)));
  Value isInRange = b.atLeast(b.f32(getLargest(type)), rounded);
  code = b.select(isInRange, addSign(b, code, value, type),
                  APFloat::getQNaN(semantics).bitcastToAPInt().getZExtValue());
  return arith::BitcastOp::create(b, type, b.convert(code, b.getI8Type()));
}

/// The code's exponent and fraction, in the low end of f32's fields, are its
/// value times a power of two. Subnormal codes are counted instead, since some
/// chips flush subnormal f32.
Value emitWidening(Emitter &b, Value value) {
  constexpr int kSignBit = 7;
  auto type = cast<FloatType>(value.getType());
  const llvm::fltSemantics &semantics = type.getFloatSemantics();
  int fractionBits = type.getFPMantissaWidth() - 1;
  int lowest = APFloat::semanticsMinExponent(semantics);
  Value code = toBits(b, value);
  Value size = b.bitAnd(code, (1 << kSignBit) - 1);
  Value normal = b.add(b.shift(size, kFractionBits - fractionBits),
                       (kBias + lowest - 1) << kFractionBits);
  Value small = b.mul(arith::UIToFPOp::create(b, b.getF32Type(), size),
                      std::ldexp(1, lowest - fractionBits));
  Value magnitude =
      b.select(b.less(size, 1 << fractionBits), small,
               arith::BitcastOp::create(b, b.getF32Type(), normal));
  Value isNaN = APFloat::getZero(semantics, /*Negative=*/true).isNegative()
                    ? b.equal(size, (1 << kSignBit) - 1)
                    : b.equal(code, 1 << kSignBit);
  Value result = b.select(b.equal(code, size), magnitude,
                          arith::NegFOp::create(b, magnitude));
  return b.select(isNaN, b.f32(NAN), result);
}

/// The power of two whose exponent field is `field`, or the nearest in range.
static Value getPowerOfTwo(Emitter &b, Value field) {
  return b.select(b.atLeast(field, 1),
                  fromExponentField(b, b.min(field, kMaxExponentField)),
                  kSmallestPower);
}

/// The exponent field of `value`, plus 1 if adding `fraction` to its own
/// carries.
static Value roundExponent(Emitter &b, Value value, int32_t fraction) {
  return b.shift(b.add(toBits(b, value), fraction), -kFractionBits);
}

static Value applyRule(Emitter &b, mla::ScaleAttr scale, Value amax,
                       float max) {
  constexpr int32_t kQuarter = 1 << (kFractionBits - 2);
  Value floor =
      b.f32(scale.getFloor() ? scale.getFloor().getValueAsDouble() : 0);
  switch (scale.getRule()) {
  case mla::ScaleRule::Quotient:
    return b.max(arith::DivFOp::create(b, amax, b.f32(max)), floor);
  case mla::ScaleRule::Product:
    return b.mul(b.max(amax, floor), 1 / max);
  case mla::ScaleRule::Exponent:
    return getPowerOfTwo(
        b, b.sub(roundExponent(b, amax, kQuarter), std::ilogb(max)));
  }
  llvm_unreachable("unknown rule");
}

Value emitScale(Emitter &b, mla::SegmentAttr segment, Value amax) {
  mla::ScaleAttr scale = segment.getScale();
  FloatType type = scale.getType();
  Value value =
      applyRule(b, scale, amax, static_cast<float>(segment.getLimit()));
  if (scale.getPowerOfTwo() || isa<Float8E8M0FNUType>(type))
    value = b.select(b.less(b.f32(kSmallestPower), value),
                     getPowerOfTwo(b, roundExponent(b, value, kFractionMask)),
                     kSmallestPower);
  if (isa<Float8E4M3FNType>(type))
    value = roundMagnitude(b, type, b.min(value, getLargest(type))).value;
  return hasNaN(segment) ? value : b.select(b.equal(amax, amax), value, NAN);
}

Value emitScaleCode(Emitter &b, mla::ScaleAttr scale, Value value) {
  FloatType type = scale.getType();
  if (isa<Float8E4M3FNType>(type))
    return b.select(b.equal(value, value), roundMagnitude(b, type, value).code,
                    0x7F);
  return b.shift(toBits(b, value), type.isF32() ? 0 : -kFractionBits);
}

} // namespace mlac
