// A builder with short names for scalar arithmetic.

#ifndef MLAC_LIB_SUPPORT_EMITTER_H
#define MLAC_LIB_SUPPORT_EMITTER_H

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Builders.h"

namespace mlac {

/// Emits `arith` ops at one location, folding as it goes. An operation picks
/// its integer or floating-point op from its first operand's type; integers
/// are signed unless the name says otherwise.
class Emitter : public mlir::ImplicitLocOpBuilder {
public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;

  /// A value, or a constant that takes the type of the other operand.
  class Operand {
  public:
    template <std::convertible_to<mlir::Value> T>
    Operand(T value) : value(value) {}
    template <std::integral T>
    Operand(T constant) : integer(constant), real(constant) {}
    Operand(double constant) : real(constant) {}

  private:
    friend class Emitter;
    mlir::Value value;
    int64_t integer = 0;
    double real = 0;
  };

  mlir::Value constant(mlir::Type type, Operand operand);
  mlir::Value i32(int64_t value) { return constant(getI32Type(), value); }
  mlir::Value i64(int64_t value) { return constant(getI64Type(), value); }
  mlir::Value index(int64_t value) { return constant(getIndexType(), value); }
  mlir::Value f32(double value) { return constant(getF32Type(), value); }

  mlir::Value add(mlir::Value lhs, Operand rhs);
  mlir::Value sub(mlir::Value lhs, Operand rhs);
  mlir::Value mul(mlir::Value lhs, Operand rhs);
  /// For floats, the operand that is not NaN.
  mlir::Value min(mlir::Value lhs, Operand rhs);
  mlir::Value max(mlir::Value lhs, Operand rhs);

  /// Integer division and remainder are unsigned.
  mlir::Value div(mlir::Value lhs, Operand rhs);
  mlir::Value rem(mlir::Value lhs, Operand rhs);
  mlir::Value ceilDiv(mlir::Value lhs, Operand rhs);

  mlir::Value bitAnd(mlir::Value lhs, Operand rhs);
  mlir::Value bitOr(mlir::Value lhs, Operand rhs);
  mlir::Value bitXor(mlir::Value lhs, Operand rhs);
  /// Shifts left, or right without the sign if `amount` is negative.
  mlir::Value shift(mlir::Value value, int amount);

  mlir::Value equal(mlir::Value lhs, Operand rhs);
  mlir::Value less(mlir::Value lhs, Operand rhs);
  mlir::Value atLeast(mlir::Value lhs, Operand rhs);
  mlir::Value isFinite(mlir::Value value);
  /// A finite `value` as it is, and else NaN.
  mlir::Value finiteOrNaN(mlir::Value value);
  /// Whether `0 <= value < limit`, for a limit that is not negative.
  mlir::Value inRange(mlir::Value value, Operand limit);
  mlir::Value select(mlir::Value condition, mlir::Value ifTrue,
                     Operand ifFalse);

  /// Converts between integer and index types, or between float types.
  mlir::Value convert(mlir::Value value, mlir::Type type);
  mlir::Value toIndex(mlir::Value value) {
    return convert(value, getIndexType());
  }
  mlir::Value toI32(mlir::Value value) { return convert(value, getI32Type()); }
  mlir::Value toI64(mlir::Value value) { return convert(value, getI64Type()); }

  /// Widens an integer with zeros.
  mlir::Value zeroExtend(mlir::Value value, mlir::Type type);
  /// The same bits, as another type of number or vector.
  mlir::Value bitcast(mlir::Value value, mlir::Type type);

  /// Joins scalars into one vector, and the reverse.
  mlir::Value pack(mlir::ValueRange elements);
  llvm::SmallVector<mlir::Value> unpack(mlir::Value vector);

  /// The bits of `elements`, the first in the low bits, as i32 words.
  llvm::SmallVector<mlir::Value> toWords(mlir::ValueRange elements);
  llvm::SmallVector<mlir::Value> fromWords(mlir::ValueRange words,
                                           mlir::Type element);

  /// Calls one of LLVM's intrinsics. With no `result`, it returns null.
  mlir::Value call(const llvm::Twine &intrinsic, mlir::ValueRange operands,
                   mlir::Type result = {});

  /// `pointer` moved by `bytes`.
  mlir::Value advance(mlir::Value pointer, Operand bytes);

  /// Emits `scf.if`, unless the condition is known to hold.
  void when(mlir::Value condition, llvm::function_ref<void()> body);

  /// Emits `scf.if` with both branches.
  void branch(mlir::Value condition, llvm::function_ref<void()> ifTrue,
              llvm::function_ref<void()> ifFalse);
  /// Emits a loop that runs `step` on `state`, at least once and for as long as
  /// it returns true. Returns the last state.
  mlir::ValueRange
  repeat(mlir::ValueRange state,
         llvm::function_ref<mlir::Value(llvm::MutableArrayRef<mlir::Value>)>
             step) {
    return loopWhile(state, step, [](State) {});
  }
  /// The values of `ifTrue` if `condition` holds, and otherwise `others`.
  mlir::ValueRange
  choose(mlir::Value condition,
         llvm::function_ref<llvm::SmallVector<mlir::Value>()> ifTrue,
         mlir::ValueRange others);

  /// A loop's body changes its state in place.
  using State = llvm::MutableArrayRef<mlir::Value>;
  /// Emits `scf.for`. Returns the last state.
  mlir::ValueRange loop(mlir::Value from, Operand to, Operand step,
                        mlir::ValueRange state,
                        llvm::function_ref<void(mlir::Value, State)> body);
  /// Emits a loop that runs `body` for as long as `condition` holds.
  mlir::ValueRange loopWhile(mlir::ValueRange state,
                             llvm::function_ref<mlir::Value(State)> condition,
                             llvm::function_ref<void(State)> body);
  /// Emits a loop that runs `pause` until `condition` holds.
  void until(llvm::function_ref<mlir::Value()> condition,
             llvm::function_ref<void()> pause = nullptr);

private:
  template <typename IntegerOp, typename FloatOp = IntegerOp>
  mlir::Value binary(mlir::Value lhs, Operand rhs);
  mlir::Value compare(mlir::arith::CmpIPredicate integer,
                      mlir::arith::CmpFPredicate real, mlir::Value lhs,
                      Operand rhs);
};

} // namespace mlac

#endif // MLAC_LIB_SUPPORT_EMITTER_H
