#include "lib/Reference/ScalarOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/APSInt.h"
#include "llvm/ADT/StringSwitch.h"

#include <cmath>

using namespace mlir;
namespace ints = llvm::APIntOps;

namespace mlac::reference {

using Int = const APInt &;
using Functions = llvm::StringSwitch<ScalarFunction>;

static ScalarFunction getFloatFunction(OpResult result) {
  auto viaAPFloat = [](APFloat (*function)(const APFloat &, const APFloat &)) {
    return wrap([=](double a, double b) {
      return toDouble(function(APFloat(a), APFloat(b)));
    });
  };
  return Functions(getMnemonic(result))
      .Case("addf", wrap([](double a, double b) { return a + b; }))
      .Case("subf", wrap([](double a, double b) { return a - b; }))
      .Case("mulf", wrap([](double a, double b) { return a * b; }))
      .Case("divf", wrap([](double a, double b) { return a / b; }))
      .Case("remf", wrap([](double a, double b) { return std::fmod(a, b); }))
      .Case("negf", wrap([](double a) { return -a; }))
      .Case("maximumf", viaAPFloat(llvm::maximum))
      .Case("minimumf", viaAPFloat(llvm::minimum))
      .Case("maxnumf", viaAPFloat(llvm::maximumnum))
      .Case("minnumf", viaAPFloat(llvm::minimumnum))
      .Default(nullptr);
}

static ScalarFunction getIntegerFunction(OpResult result) {
  bool first = result.getResultNumber() == 0;
  auto multiply = wrap([](Int a, Int b) { return a * b; });
  auto add = wrap([](Int a, Int b) { return a + b; });
  auto carry = wrap([](Int a, Int b) { return makeBool((a + b).ult(a)); });
  return Functions(getMnemonic(result))
      .Case("addi", add)
      .Case("subi", wrap([](Int a, Int b) { return a - b; }))
      .Case("muli", multiply)
      .Case("andi", wrap([](Int a, Int b) { return a & b; }))
      .Case("ori", wrap([](Int a, Int b) { return a | b; }))
      .Case("xori", wrap([](Int a, Int b) { return a ^ b; }))
      .Case("maxsi", wrap(&ints::smax))
      .Case("minsi", wrap(&ints::smin))
      .Case("maxui", wrap(&ints::umax))
      .Case("minui", wrap(&ints::umin))
      .Case("addui_extended", first ? add : carry)
      .Case("mulsi_extended", first ? multiply : wrap(&ints::mulhs))
      .Case("mului_extended", first ? multiply : wrap(&ints::mulhu))
      .Default(nullptr);
}

/// Divisions and shifts, which some operands leave undefined.
static ScalarFunction getPartialFunction(OpResult result) {
  auto where = [op = result.getOwner()](auto isDefined, auto function) {
    return wrap([=](Int a, Int b) {
      return isDefined(a, b) ? Scalar(function(a, b)) : Undefined{op};
    });
  };
  auto nonzero = [](Int, Int b) { return !b.isZero(); };
  auto fits = [](Int a, Int b) {
    return !b.isZero() && !(a.isMinSignedValue() && b.isAllOnes());
  };
  auto narrow = [](Int a, Int b) { return b.ult(a.getBitWidth()); };
  auto divide = [](auto function, APInt::Rounding rounding) {
    return [=](Int a, Int b) { return function(a, b, rounding); };
  };
  using enum APInt::Rounding;
  return Functions(getMnemonic(result))
      .Case("divsi", where(fits, divide(ints::RoundingSDiv, TOWARD_ZERO)))
      .Case("floordivsi", where(fits, divide(ints::RoundingSDiv, DOWN)))
      .Case("ceildivsi", where(fits, divide(ints::RoundingSDiv, UP)))
      .Case("divui", where(nonzero, divide(ints::RoundingUDiv, DOWN)))
      .Case("ceildivui", where(nonzero, divide(ints::RoundingUDiv, UP)))
      .Case("remsi", where(nonzero, [](Int a, Int b) { return a.srem(b); }))
      .Case("remui", where(nonzero, [](Int a, Int b) { return a.urem(b); }))
      .Case("shli", where(narrow, [](Int a, Int b) { return a.shl(b); }))
      .Case("shrsi", where(narrow, [](Int a, Int b) { return a.ashr(b); }))
      .Case("shrui", where(narrow, [](Int a, Int b) { return a.lshr(b); }))
      .Default(nullptr);
}

static ScalarFunction getBitcast(Type from, Type to) {
  return [=](ArrayRef<Scalar> operands) -> Scalar {
    auto source = dyn_cast<FloatType>(from);
    APInt bits =
        source ? roundTo(source, std::get<double>(operands[0])).bitcastToAPInt()
               : std::get<APInt>(operands[0]);
    if (auto target = dyn_cast<FloatType>(to))
      return toDouble({target.getFloatSemantics(), bits});
    return bits;
  };
}

static ScalarFunction getCast(OpResult result) {
  Operation *op = result.getOwner();
  Type type = getElementTypeOrSelf(result);
  if (isa<arith::BitcastOp>(op))
    return getBitcast(getElementTypeOrSelf(op->getOperand(0)), type);
  // Rounding is all that this op is for, so it rounds even to f32.
  if (auto narrow = dyn_cast<arith::TruncFOp>(op);
      narrow && !narrow.getRoundingmode())
    return wrap([=](double a) {
      return isQuantized(type) ? a
                               : toDouble(roundTo(cast<FloatType>(type), a));
    });

  unsigned width = getBitWidth(type);
  auto toInteger = [=](bool isUnsigned) {
    return wrap([=](double a) -> Scalar {
      APSInt integer(width, isUnsigned);
      bool exact = false;
      if (APFloat(a).convertToInteger(integer, APFloat::rmTowardZero, &exact) ==
          APFloat::opInvalidOp)
        return Undefined{op};
      return APInt(integer);
    });
  };
  return Functions(getMnemonic(result))
      .Cases({"extsi", "trunci", "index_cast"},
             wrap([=](Int a) { return a.sextOrTrunc(width); }))
      .Cases({"extui", "index_castui"},
             wrap([=](Int a) { return a.zextOrTrunc(width); }))
      .Case("extf", wrap([](double a) { return a; }))
      .Case("sitofp", wrap([](Int a) { return a.signedRoundToDouble(); }))
      .Case("uitofp", wrap([](Int a) { return a.roundToDouble(); }))
      .Case("fptosi", toInteger(/*isUnsigned=*/false))
      .Case("fptoui", toInteger(/*isUnsigned=*/true))
      .Default(nullptr);
}

Scalar getConstant(TypedAttr value) {
  if (auto number = dyn_cast<FloatAttr>(value))
    return toDouble(number.getValue());
  return cast<IntegerAttr>(value).getValue();
}

ScalarFunction getArithFunction(OpResult result) {
  Operation *op = result.getOwner();
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    return wrap([value = getConstant(constant.getValue())] { return value; });
  if (auto compare = dyn_cast<arith::CmpIOp>(op))
    return wrap([predicate = compare.getPredicate()](Int a, Int b) {
      return makeBool(arith::applyCmpPredicate(predicate, a, b));
    });
  if (auto compare = dyn_cast<arith::CmpFOp>(op))
    return wrap([predicate = compare.getPredicate()](double a, double b) {
      return makeBool(
          arith::applyCmpPredicate(predicate, APFloat(a), APFloat(b)));
    });
  for (auto family :
       {getFloatFunction, getIntegerFunction, getPartialFunction, getCast})
    if (ScalarFunction function = family(result))
      return function;
  return nullptr;
}

} // namespace mlac::reference
