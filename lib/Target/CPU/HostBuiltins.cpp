#include "lib/Target/CPU/HostBuiltins.h"

#include "llvm/IR/IRBuilder.h"

#include <cmath>

using namespace llvm;

namespace {

/// The fields of an IEEE-style binary format.
struct Format {
  explicit Format(Type *type)
      : width(type->getScalarSizeInBits()),
        fraction(type->getFPMantissaWidth() - 1),
        bias(APFloat::semanticsMaxExponent(type->getFltSemantics())) {}

  uint64_t signBit() const { return uint64_t{1} << (width - 1); }
  uint64_t infinity() const { return uint64_t(2 * bias + 1) << fraction; }

  unsigned width;
  int fraction;
  int bias;
};

/// Rounds to nearest even.
Value *narrow(IRBuilder<> &b, Value *value, Type *type) {
  Type *wideType = value->getType();
  Format from(wideType), to(type);
  auto constant = [&](uint64_t bits) { return b.getIntN(from.width, bits); };
  Value *bits = b.CreateBitCast(value, b.getIntNTy(from.width));
  Value *magnitude = b.CreateAnd(bits, from.signBit() - 1);

  // A carry out of the fraction raises the exponent, as it should.
  int dropped = from.fraction - to.fraction;
  uint64_t rebias = uint64_t(from.bias - to.bias) << from.fraction;
  Value *odd = b.CreateAnd(b.CreateLShr(magnitude, dropped), 1);
  Value *nearlyHalf = constant((uint64_t{1} << (dropped - 1)) - 1);
  Value *rounded = b.CreateAdd(b.CreateSub(magnitude, constant(rebias)),
                               b.CreateAdd(nearlyHalf, odd));
  Value *result = b.CreateBinaryIntrinsic(
      Intrinsic::umin, b.CreateLShr(rounded, dropped), constant(to.infinity()));

  // Adding a number whose last place is the smallest subnormal rounds to one.
  Value *anchor =
      ConstantFP::get(wideType, std::ldexp(1.0, 1 - to.bias + dropped));
  Value *sum = b.CreateFAdd(b.CreateBitCast(magnitude, wideType), anchor);
  Value *subnormal = b.CreateSub(b.CreateBitCast(sum, bits->getType()),
                                 b.CreateBitCast(anchor, bits->getType()));
  result = b.CreateSelect(
      b.CreateICmpULT(magnitude,
                      constant(rebias + (uint64_t{1} << from.fraction))),
      subnormal, result);

  result = b.CreateSelect(b.CreateFCmpUNO(value, value),
                          constant(to.signBit() - 1), result);
  Value *sign =
      b.CreateLShr(b.CreateAnd(bits, from.signBit()), from.width - to.width);
  return b.CreateBitCast(
      b.CreateTrunc(b.CreateOr(result, sign), b.getIntNTy(to.width)), type);
}

Value *widen(IRBuilder<> &b, Value *value, Type *type) {
  Format from(value->getType()), to(type);
  Type *bitsType = b.getIntNTy(to.width);
  Value *bits =
      b.CreateZExt(b.CreateBitCast(value, b.getIntNTy(from.width)), bitsType);
  Value *magnitude = b.CreateAnd(bits, from.signBit() - 1);
  Value *shifted = b.CreateShl(magnitude, to.fraction - from.fraction);

  // Scaling corrects the bias and normalises subnormals.
  Value *finite =
      b.CreateFMul(b.CreateBitCast(shifted, type),
                   ConstantFP::get(type, std::ldexp(1.0, to.bias - from.bias)));
  Value *result = b.CreateSelect(
      b.CreateICmpULT(magnitude, b.getIntN(to.width, from.infinity())),
      b.CreateBitCast(finite, bitsType), b.CreateOr(shifted, to.infinity()));
  Value *sign =
      b.CreateShl(b.CreateAnd(bits, from.signBit()), to.width - from.width);
  return b.CreateBitCast(b.CreateOr(result, sign), type);
}

} // namespace

std::unique_ptr<Module> mlac::createHostBuiltins(LLVMContext &context) {
  auto module = std::make_unique<Module>("builtins", context);
  IRBuilder<> b(context);
  auto define = [&](StringRef name, Type *from, Type *to, auto convert) {
    auto *function = Function::Create(FunctionType::get(to, from, false),
                                      Function::ExternalLinkage, name, *module);
    function->setVisibility(Function::HiddenVisibility);
    b.SetInsertPoint(BasicBlock::Create(context, "", function));
    b.CreateRet(convert(b, function->getArg(0), to));
  };
  define("__truncsfbf2", b.getFloatTy(), b.getBFloatTy(), narrow);
  define("__truncdfbf2", b.getDoubleTy(), b.getBFloatTy(), narrow);
  define("__truncsfhf2", b.getFloatTy(), b.getHalfTy(), narrow);
  define("__truncdfhf2", b.getDoubleTy(), b.getHalfTy(), narrow);
  define("__extendhfsf2", b.getHalfTy(), b.getFloatTy(), widen);
  define("__extendhfdf2", b.getHalfTy(), b.getDoubleTy(), widen);
  return module;
}
