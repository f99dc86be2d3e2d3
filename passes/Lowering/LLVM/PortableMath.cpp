// MLIR's polynomials do most of the work. The code here covers the functions
// that MLIR has none for, and the arguments for which its own go wrong.

#include "passes/Lowering/LLVM/PortableMath.h"

#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "passes/Support/Kernels.h"

#include "llvm/ADT/TypeSwitch.h"

#include <numbers>

using namespace mlir;
using namespace mlir::math;
using std::numbers::ln2;

namespace mlac {

/// From here on, 1 is lost beside an f32's square.
constexpr double kLarge = 1e4;

static Value abs(Emitter &b, Value x) { return AbsFOp::create(b, x); }
static Value withSign(Emitter &b, Value x, Value sign) {
  return CopySignOp::create(b, x, sign);
}
static Value log(Emitter &b, Value x) {
  return b.mul(Log2Op::create(b, x), ln2);
}
static Value is(Emitter &b, Value x, llvm::FPClassTest classes) {
  return LLVM::IsFPClass::create(b, b.getI1Type(), x, classes);
}

/// `angle`, less its whole turns. In f64, since positions are large angles.
/// NaN if even that is too short.
static Value reduceAngle(Emitter &b, Value angle) {
  constexpr double kTurn = 2 * std::numbers::pi,
                   kTurnError = 2.4492935982947064e-16, kMaxAngle = 1e15;
  Value rest = b.convert(angle, b.getF64Type());
  Value turns = RoundEvenOp::create(b, b.mul(rest, 1 / kTurn));
  for (double part : {kTurn, kTurnError})
    rest = FmaOp::create(b, turns, b.constant(rest.getType(), -part), rest);
  return b.select(b.less(b.f32(kMaxAngle), abs(b, angle)), b.f32(NAN),
                  b.convert(rest, angle.getType()));
}

/// GPUs subtract a rounded multiple, which f32 is too short for. NaN if f64 is
/// too.
static Value remainder(Emitter &b, Value x, Value y) {
  constexpr double kMaxQuotient = 0x1p29;
  Value rest = arith::RemFOp::create(b, b.convert(x, b.getF64Type()),
                                     b.convert(y, b.getF64Type()));
  return b.select(b.less(b.mul(abs(b, y), kMaxQuotient), abs(b, x)),
                  b.constant(rest.getType(), NAN), rest);
}

static Value power(Emitter &b, Value x, Value y) {
  auto isWhole = [&](Value value) {
    return b.equal(FloorOp::create(b, value), value);
  };
  Value size = Exp2Op::create(b, b.mul(y, Log2Op::create(b, abs(b, x))));
  size =
      b.select(b.bitOr(b.equal(y, 0), b.equal(abs(b, x), 1)), b.f32(1), size);
  Value ofWhole = b.select(isWhole(b.mul(y, 0.5)), size, withSign(b, size, x));
  Value ofFraction =
      b.select(is(b, x, llvm::fcNegNormal | llvm::fcNegSubnormal),
               b.f32(std::numeric_limits<double>::quiet_NaN()), size);
  return b.select(isWhole(y), ofWhole, ofFraction);
}

/// By squaring. A negative exponent gives 0, unless the base is 1 or -1.
static Value integerPower(Emitter &b, Value base, Value exponent) {
  Type type = base.getType();
  Value result = b.constant(type, 1), square = base;
  for (int bit :
       llvm::seq<int>(type.isIndex() ? 64 : type.getIntOrFloatBitWidth())) {
    Value isClear = b.equal(b.bitAnd(b.shift(exponent, -bit), 1), 0);
    result = b.select(isClear, result, b.mul(result, square));
    square = b.mul(square, square);
  }
  Value isUnit = b.bitOr(b.equal(base, 1), b.equal(base, -1));
  return b.select(b.bitOr(b.atLeast(exponent, 0), isUnit), result, 0);
}

/// ln(x + sqrt(x^2 + one)), for x >= 0.
static Value inverseHyperbolic(Emitter &b, Value x, double one) {
  Value root = SqrtOp::create(b, FmaOp::create(b, x, x, b.f32(one)));
  return b.select(b.atLeast(x, kLarge), b.add(log(b, x), ln2),
                  log(b, b.add(x, root)));
}

/// Two zeros, or two infinities, have an angle although they have no ratio.
static Value angleOf(Emitter &b, Value y, Value x) {
  Value zeros = b.bitAnd(b.equal(y, 0), b.equal(x, 0));
  Value infinities = b.bitAnd(is(b, y, llvm::fcInf), is(b, x, llvm::fcInf));
  Value unitX =
      b.select(b.bitOr(zeros, infinities), withSign(b, b.f32(1), x), x);
  Value unitY = b.select(infinities, withSign(b, b.f32(1), y), y);
  return withSign(b, Atan2Op::create(b, abs(b, unitY), unitX), y);
}

/// What `op` gives on `in`, its operands as f32, in terms of ops that MLIR or
/// LLVM lower well. Empty if `op` is such an op already.
static SmallVector<Value, 2> restate(Emitter &b, Operation *op,
                                     ArrayRef<Value> in) {
  Value x = in.front();
  auto sine = [&]() -> Value { return SinOp::create(b, reduceAngle(b, x)); };
  auto cosine = [&]() -> Value { return CosOp::create(b, reduceAngle(b, x)); };
  if (isa<SincosOp>(op))
    return {sine(), cosine()};
  Value result =
      llvm::TypeSwitch<Operation *, Value>(op)
          .Case([&](SinOp) { return sine(); })
          .Case([&](CosOp) { return cosine(); })
          .Case([&](TanOp) {
            Value numerator = sine();
            return b.div(numerator, cosine());
          })
          .Case([&](Atan2Op) { return angleOf(b, x, in[1]); })
          .Case([&](AsinhOp) {
            return withSign(b, inverseHyperbolic(b, abs(b, x), 1), x);
          })
          .Case([&](AcoshOp) { return inverseHyperbolic(b, x, -1); })
          .Case([&](PowFOp) { return power(b, x, in[1]); })
          .Case([&](FPowIOp) {
            return power(b, x, arith::SIToFPOp::create(b, x.getType(), in[1]));
          })
          .Case([&](IPowIOp) { return integerPower(b, x, in[1]); })
          .Case([&](IsInfOp) { return is(b, op->getOperand(0), llvm::fcInf); })
          .Case([&](IsNormalOp) {
            return is(b, op->getOperand(0), llvm::fcNormal);
          })
          // MLIR's expansion has the bounds the wrong way round.
          .Case([&](ClampFOp) {
            return arith::MaximumFOp::create(
                b, arith::MinimumFOp::create(b, x, in[2]), in[1]);
          })
          .Case([&](arith::RemFOp) { return remainder(b, x, in[1]); })
          .Default(Value());
  if (result)
    return {result};
  if (ValueRange(in) == op->getOperands())
    return {};
  // Any other function of a narrow float is computed in f32.
  Type type = op->getResult(0).getType();
  return b
      .create(b.getLoc(), op->getName().getIdentifier(), in,
              isa<FloatType>(type) ? b.getF32Type() : type)
      ->getResults();
}

static void restateAll(Operation *root) {
  for (Operation *op : collect<Operation *>(root)) {
    bool isMath = isa_and_present<MathDialect>(op->getDialect()) &&
                  !isa<IsNaNOp, IsFiniteOp>(op);
    if (!isMath && !isa<arith::RemFOp>(op))
      continue;
    Emitter b(op->getLoc(), op);
    auto in = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
      return isa<FloatType>(operand.getType())
                 ? b.convert(operand, b.getF32Type())
                 : operand;
    });
    SmallVector<Value, 2> results = restate(b, op, in);
    for (auto [old, result] : llvm::zip(op->getResults(), results))
      old.replaceAllUsesWith(b.convert(result, old.getType()));
    if (!results.empty())
      op->erase();
  }
}

// These two are patterns because MLIR's expansions produce their ops.

static LogicalResult expandExp(ExpOp op, PatternRewriter &rewriter) {
  Emitter b(op.getLoc(), rewriter);
  rewriter.replaceOpWithNewOp<Exp2Op>(
      op, b.mul(op.getOperand(), std::numbers::log2e));
  return success();
}

template <typename OpT>
static LogicalResult expandLog(OpT op, PatternRewriter &rewriter) {
  Emitter b(op.getLoc(), rewriter);
  rewriter.replaceOp(op, b.mul(log(b, op.getOperand()),
                               isa<Log10Op>(op) ? std::numbers::log10e : 1.0));
  return success();
}

namespace {

/// A polynomial's divisions need not be exact, unlike those of the program.
struct ApproximateDivisions : RewriterBase::Listener {
  void notifyOperationInserted(Operation *op, OpBuilder::InsertPoint) override {
    if (auto division = dyn_cast<arith::DivFOp>(op))
      division.setFastmath(arith::FastMathFlags::afn);
  }
};

} // namespace

LogicalResult expandMath(Operation *root, RewritePatternSet patterns) {
  restateAll(root);
  patterns.add(expandExp);
  patterns.add(expandLog<LogOp>);
  patterns.add(expandLog<Log10Op>);
  arith::populateCeilFloorDivExpandOpsPatterns(patterns);
  populateExpansionPatterns(patterns, {"atanh", "cosh", "sinh"});
  populateMathPolynomialApproximationPatterns(patterns, [](StringRef name) {
    return !llvm::is_contained(
        {ExpOp::getOperationName(), LogOp::getOperationName(),
         Log2Op::getOperationName(), RsqrtOp::getOperationName()},
        name);
  });

  // Only the ops that have a pattern are visited, since kernels are long.
  FrozenRewritePatternSet frozen(std::move(patterns));
  auto candidates =
      llvm::filter_to_vector(collect<Operation *>(root), [&](Operation *op) {
        return frozen.getOpSpecificNativePatterns().contains(op->getName());
      });
  ApproximateDivisions listener;
  return applyOpPatternsGreedily(
      candidates, frozen,
      GreedyRewriteConfig().setListener(&listener).setStrictness(
          GreedyRewriteStrictness::ExistingAndNewOps));
}

} // namespace mlac
