#include "lib/Reference/ScalarOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringSwitch.h"

#include <cmath>

using namespace mlir;

namespace mlac::reference {

using Int = const APInt &;
using Unary = double (*)(double);

static Unary getUnaryFunction(OpResult result) {
  return llvm::StringSwitch<Unary>(getMnemonic(result))
      .Case("absf", std::fabs)
      .Case("acos", std::acos)
      .Case("acosh", std::acosh)
      .Case("asin", std::asin)
      .Case("asinh", std::asinh)
      .Case("atan", std::atan)
      .Case("atanh", std::atanh)
      .Case("cbrt", std::cbrt)
      .Case("ceil", std::ceil)
      .Case("cos", std::cos)
      .Case("cosh", std::cosh)
      .Case("erf", std::erf)
      .Case("erfc", std::erfc)
      .Case("exp", std::exp)
      .Case("exp2", std::exp2)
      .Case("expm1", std::expm1)
      .Case("floor", std::floor)
      .Case("log", std::log)
      .Case("log10", std::log10)
      .Case("log1p", std::log1p)
      .Case("log2", std::log2)
      .Case("round", std::round)
      .Case("roundeven", std::nearbyint)
      .Case("rsqrt", [](double a) { return 1 / std::sqrt(a); })
      .Case("sin", std::sin)
      .Case("sincos",
            result.getResultNumber() == 0 ? Unary(std::sin) : Unary(std::cos))
      .Case("sinh", std::sinh)
      .Case("sqrt", std::sqrt)
      .Case("tan", std::tan)
      .Case("tanh", std::tanh)
      .Case("trunc", std::trunc)
      .Default(nullptr);
}

/// `base` to a signed power, rounded toward zero and wrapped to its width.
static Scalar raise(Operation *op, APInt base, APInt exponent) {
  if (exponent.isNegative() && base.isZero())
    return Undefined{op};
  if (exponent.isNegative() && !base.abs().isOne())
    return APInt::getZero(base.getBitWidth());
  APInt power(base.getBitWidth(), 1);
  for (; !exponent.isZero(); exponent.lshrInPlace(1), base *= base)
    if (exponent[0])
      power *= base;
  return power;
}

ScalarFunction getMathFunction(OpResult result) {
  if (Unary function = getUnaryFunction(result))
    return wrap(function);

  Operation *op = result.getOwner();
  auto binary = [](double (*function)(double, double)) {
    return wrap(function);
  };
  auto test = [](bool (*function)(double)) {
    return wrap([=](double a) { return makeBool(function(a)); });
  };
  auto count = [](unsigned (APInt::*function)() const) {
    return wrap([=](Int a) { return APInt(a.getBitWidth(), (a.*function)()); });
  };
  auto isNormal = [type = getElementTypeOrSelf(op->getOperand(0))](double a) {
    return makeBool(roundTo(cast<FloatType>(type), a).isNormal());
  };
  return llvm::StringSwitch<ScalarFunction>(getMnemonic(result))
      .Case("atan2", binary(std::atan2))
      .Case("copysign", binary(std::copysign))
      .Case("powf", binary(std::pow))
      .Case("fpowi", wrap([](double a, Int b) {
              return std::pow(a, b.signedRoundToDouble());
            }))
      .Case("fma", wrap([](double a, double b, double c) {
              return std::fma(a, b, c);
            }))
      .Case("clampf", wrap([](double a, double low, double high) {
              return std::max(std::min(a, high), low);
            }))
      .Case("isfinite", test(std::isfinite))
      .Case("isinf", test(std::isinf))
      .Case("isnan", test(std::isnan))
      .Case("isnormal", wrap(isNormal))
      .Case("absi", wrap([](Int a) { return a.abs(); }))
      .Case("ctlz", count(&APInt::countl_zero))
      .Case("cttz", count(&APInt::countr_zero))
      .Case("ctpop", count(&APInt::popcount))
      .Case("ipowi", wrap([=](Int a, Int b) { return raise(op, a, b); }))
      .Default(nullptr);
}

} // namespace mlac::reference
