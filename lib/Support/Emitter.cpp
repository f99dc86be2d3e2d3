#include "lib/Support/Emitter.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::arith;

namespace mlac {

Value Emitter::constant(Type type, Operand operand) {
  if (operand.value)
    return operand.value;
  if (isa<FloatType>(type))
    return ConstantOp::create(*this, getFloatAttr(type, operand.real));
  return ConstantOp::create(*this, getIntegerAttr(type, operand.integer));
}

template <typename IntegerOp, typename FloatOp>
Value Emitter::binary(Value lhs, Operand rhs) {
  Value other = constant(lhs.getType(), rhs);
  return isa<FloatType>(getElementTypeOrSelf(lhs))
             ? createOrFold<FloatOp>(lhs, other)
             : createOrFold<IntegerOp>(lhs, other);
}

Value Emitter::add(Value lhs, Operand rhs) {
  return binary<AddIOp, AddFOp>(lhs, rhs);
}
Value Emitter::sub(Value lhs, Operand rhs) {
  return binary<SubIOp, SubFOp>(lhs, rhs);
}
Value Emitter::mul(Value lhs, Operand rhs) {
  return binary<MulIOp, MulFOp>(lhs, rhs);
}
Value Emitter::min(Value lhs, Operand rhs) {
  return binary<MinSIOp, MinNumFOp>(lhs, rhs);
}
Value Emitter::max(Value lhs, Operand rhs) {
  return binary<MaxSIOp, MaxNumFOp>(lhs, rhs);
}
Value Emitter::div(Value lhs, Operand rhs) {
  return binary<DivUIOp, DivFOp>(lhs, rhs);
}
Value Emitter::rem(Value lhs, Operand rhs) { return binary<RemUIOp>(lhs, rhs); }
Value Emitter::ceilDiv(Value lhs, Operand rhs) {
  Value divisor = constant(lhs.getType(), rhs);
  return div(add(lhs, sub(divisor, 1)), divisor);
}

Value Emitter::bitAnd(Value lhs, Operand rhs) {
  return binary<AndIOp>(lhs, rhs);
}
Value Emitter::bitOr(Value lhs, Operand rhs) { return binary<OrIOp>(lhs, rhs); }
Value Emitter::bitXor(Value lhs, Operand rhs) {
  return binary<XOrIOp>(lhs, rhs);
}
Value Emitter::shift(Value value, int amount) {
  return amount >= 0 ? binary<ShLIOp>(value, amount)
                     : binary<ShRUIOp>(value, -amount);
}

Value Emitter::compare(CmpIPredicate integer, CmpFPredicate real, Value lhs,
                       Operand rhs) {
  Value other = constant(lhs.getType(), rhs);
  return isa<FloatType>(lhs.getType())
             ? createOrFold<CmpFOp>(real, lhs, other)
             : createOrFold<CmpIOp>(integer, lhs, other);
}

Value Emitter::equal(Value lhs, Operand rhs) {
  return compare(CmpIPredicate::eq, CmpFPredicate::OEQ, lhs, rhs);
}
Value Emitter::less(Value lhs, Operand rhs) {
  return compare(CmpIPredicate::slt, CmpFPredicate::OLT, lhs, rhs);
}
Value Emitter::atLeast(Value lhs, Operand rhs) {
  return compare(CmpIPredicate::sge, CmpFPredicate::OGE, lhs, rhs);
}
Value Emitter::isFinite(Value value) {
  return less(math::AbsFOp::create(*this, value), HUGE_VAL);
}
Value Emitter::finiteOrNaN(Value value) {
  return math::FmaOp::create(*this, value, constant(value.getType(), 0), value);
}
Value Emitter::inRange(Value value, Operand limit) {
  return createOrFold<CmpIOp>(CmpIPredicate::ult, value,
                              constant(value.getType(), limit));
}
Value Emitter::select(Value condition, Value ifTrue, Operand ifFalse) {
  return createOrFold<SelectOp>(condition, ifTrue,
                                constant(ifTrue.getType(), ifFalse));
}

Value Emitter::convert(Value value, Type type) {
  if (value.getType() == type)
    return value;
  Type from = getElementTypeOrSelf(value), to = getElementTypeOrSelf(type);
  if (from.isIndex() || to.isIndex())
    return createOrFold<IndexCastOp>(type, value);
  bool widens = to.getIntOrFloatBitWidth() > from.getIntOrFloatBitWidth();
  if (isa<FloatType>(to))
    return widens ? createOrFold<ExtFOp>(type, value)
                  : createOrFold<TruncFOp>(type, value);
  return widens ? createOrFold<ExtSIOp>(type, value)
                : createOrFold<TruncIOp>(type, value);
}

Value Emitter::zeroExtend(Value value, Type type) {
  return value.getType() == type ? value : createOrFold<ExtUIOp>(type, value);
}

Value Emitter::bitcast(Value value, Type type) {
  return createOrFold<LLVM::BitcastOp>(type, value);
}

Value Emitter::pack(ValueRange elements) {
  auto type = VectorType::get(elements.size(), elements.front().getType());
  return vector::FromElementsOp::create(*this, type, elements);
}

SmallVector<Value> Emitter::unpack(Value vector) {
  return vector::ToElementsOp::create(*this, vector).getElements();
}

SmallVector<Value> Emitter::toWords(ValueRange elements) {
  size_t perWord = 32 / elements.front().getType().getIntOrFloatBitWidth();
  SmallVector<Value> words;
  for (size_t first = 0; first < elements.size(); first += perWord) {
    Value bits =
        perWord == 1 ? elements[first] : pack(elements.slice(first, perWord));
    words.push_back(createOrFold<LLVM::BitcastOp>(getI32Type(), bits));
  }
  return words;
}

SmallVector<Value> Emitter::fromWords(ValueRange words, Type element) {
  int64_t perWord = 32 / element.getIntOrFloatBitWidth();
  SmallVector<Value> elements;
  for (Value word : words) {
    if (perWord == 1)
      elements.push_back(createOrFold<LLVM::BitcastOp>(element, word));
    else
      elements.append(unpack(LLVM::BitcastOp::create(
          *this, VectorType::get(perWord, element), word)));
  }
  return elements;
}

Value Emitter::call(const Twine &intrinsic, ValueRange operands, Type result) {
  StringAttr name = getStringAttr(intrinsic);
  return (result ? LLVM::CallIntrinsicOp::create(*this, result, name, operands)
                 : LLVM::CallIntrinsicOp::create(*this, name, operands))
      .getResults();
}

Value Emitter::advance(Value pointer, Operand bytes) {
  if (!bytes.value && bytes.integer == 0)
    return pointer;
  LLVM::GEPArg offset = bytes.value ? LLVM::GEPArg(bytes.value)
                                    : LLVM::GEPArg(int32_t(bytes.integer));
  return LLVM::GEPOp::create(*this, pointer.getType(), getI8Type(), pointer,
                             ArrayRef(offset));
}

void Emitter::when(Value condition, function_ref<void()> body) {
  if (matchPattern(condition, m_One()))
    return body();
  auto branch = scf::IfOp::create(*this, condition, /*withElseRegion=*/false);
  InsertionGuard guard(*this);
  setInsertionPointToStart(branch.thenBlock());
  body();
}

void Emitter::branch(Value condition, function_ref<void()> ifTrue,
                     function_ref<void()> ifFalse) {
  if (matchPattern(condition, m_One()))
    return ifTrue();
  auto op = scf::IfOp::create(*this, condition, /*withElseRegion=*/true);
  InsertionGuard guard(*this);
  setInsertionPointToStart(op.thenBlock());
  ifTrue();
  setInsertionPointToStart(op.elseBlock());
  ifFalse();
}

ValueRange Emitter::choose(Value condition,
                           function_ref<SmallVector<Value>()> ifTrue,
                           ValueRange others) {
  return scf::IfOp::create(
             *this, condition,
             [&](OpBuilder &, Location) {
               scf::YieldOp::create(*this, ifTrue());
             },
             [&](OpBuilder &, Location) {
               scf::YieldOp::create(*this, others);
             })
      .getResults();
}

ValueRange Emitter::loop(Value from, Operand to, Operand step, ValueRange state,
                         function_ref<void(Value, State)> body) {
  Value end = constant(from.getType(), to);
  Value stride = constant(from.getType(), step);
  return scf::ForOp::create(
             *this, from, end, stride, state,
             [&](OpBuilder &, Location, Value index, ValueRange carried) {
               SmallVector<Value> own(carried);
               body(index, own);
               scf::YieldOp::create(*this, own);
             })
      .getResults();
}

ValueRange Emitter::loopWhile(ValueRange state,
                              function_ref<Value(State)> condition,
                              function_ref<void(State)> body) {
  return scf::WhileOp::create(
             *this, state.getTypes(), state,
             [&](OpBuilder &, Location, ValueRange carried) {
               SmallVector<Value> own(carried);
               Value goesOn = condition(own);
               scf::ConditionOp::create(*this, goesOn, own);
             },
             [&](OpBuilder &, Location, ValueRange carried) {
               SmallVector<Value> own(carried);
               body(own);
               scf::YieldOp::create(*this, own);
             })
      .getResults();
}

void Emitter::until(function_ref<Value()> condition,
                    function_ref<void()> pause) {
  loopWhile(
      {}, [&](State) { return bitXor(condition(), 1); },
      [&](State) {
        if (pause)
          pause();
      });
}

} // namespace mlac
