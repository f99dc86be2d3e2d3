#include "passes/Lowering/PortableMath.h"

#include "lib/Support/Emitter.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Math/Transforms/Passes.h"

#include <numbers>

using namespace mlir;

namespace mlac {
namespace {

/// Computes in f32 what is asked of a narrower float.
template <typename OpT>
struct WidenToF32 : OpRewritePattern<OpT> {
  WidenToF32(MLIRContext *context)
      : OpRewritePattern<OpT>(context, /*benefit=*/2) {}

  LogicalResult matchAndRewrite(OpT op,
                                PatternRewriter &rewriter) const override {
    Type type = op.getType();
    if (type.isF32())
      return failure();
    Emitter b(op.getLoc(), rewriter);
    SmallVector<Value> operands;
    for (Value operand : op->getOperands())
      operands.push_back(isa<FloatType>(operand.getType())
                             ? b.convert(operand, b.getF32Type())
                             : operand);
    Value wide = OpT::create(b, TypeRange(b.getF32Type()), operands);
    rewriter.replaceOp(op, b.convert(wide, type));
    return success();
  }
};

template <typename... OpTs>
void addWidening(RewritePatternSet &patterns) {
  patterns.add<WidenToF32<OpTs>...>(patterns.getContext());
}

} // namespace

static LogicalResult expandExp(math::ExpOp op, PatternRewriter &rewriter) {
  Emitter b(op.getLoc(), rewriter);
  rewriter.replaceOpWithNewOp<math::Exp2Op>(
      op, b.mul(op.getOperand(), std::numbers::log2e));
  return success();
}

template <typename OpT>
static LogicalResult expandLog(OpT op, PatternRewriter &rewriter) {
  using namespace std::numbers;
  Emitter b(op.getLoc(), rewriter);
  double factor = isa<math::Log10Op>(op) ? ln2 / ln10 : ln2;
  rewriter.replaceOp(op,
                     b.mul(math::Log2Op::create(b, op.getOperand()), factor));
  return success();
}

static LogicalResult expandSincos(math::SincosOp op,
                                  PatternRewriter &rewriter) {
  Emitter b(op.getLoc(), rewriter);
  Value sine = math::SinOp::create(b, op.getOperand());
  Value cosine = math::CosOp::create(b, op.getOperand());
  rewriter.replaceOp(op, {sine, cosine});
  return success();
}

template <typename OpT, llvm::FPClassTest Classes>
static LogicalResult expandClassTest(OpT op, PatternRewriter &rewriter) {
  rewriter.replaceOpWithNewOp<LLVM::IsFPClass>(op, op.getType(),
                                               op.getOperand(), Classes);
  return success();
}

/// MLIR's own expansion has the bounds the wrong way round.
static LogicalResult expandClamp(math::ClampFOp op, PatternRewriter &rewriter) {
  Value capped = arith::MinimumFOp::create(rewriter, op.getLoc(), op.getValue(),
                                           op.getMax());
  rewriter.replaceOpWithNewOp<arith::MaximumFOp>(op, capped, op.getMin());
  return success();
}

/// By squaring, once for each bit of the exponent. A negative exponent gives 0,
/// unless the base is 1 or -1.
static LogicalResult expandIPowI(math::IPowIOp op, PatternRewriter &rewriter) {
  Emitter b(op.getLoc(), rewriter);
  Value base = op.getLhs(), exponent = op.getRhs();
  Value power = b.constant(op.getType(), 1), square = base;
  int bits = op.getType().isIndex() ? 64 : op.getType().getIntOrFloatBitWidth();
  for (int bit : llvm::seq(bits)) {
    Value isClear = b.equal(b.bitAnd(b.shift(exponent, -bit), 1), 0);
    power = b.select(isClear, power, b.mul(power, square));
    square = b.mul(square, square);
  }
  Value isUnit = b.bitOr(b.equal(base, 1), b.equal(base, -1));
  rewriter.replaceOp(
      op, b.select(b.bitOr(b.atLeast(exponent, 0), isUnit), power, 0));
  return success();
}

void populatePortableMathPatterns(RewritePatternSet &patterns) {
  using namespace math;
  addWidening<AcosOp, AcoshOp, AsinOp, AsinhOp, Atan2Op, AtanOp, AtanhOp,
              CbrtOp, CosOp, CoshOp, ErfOp, ErfcOp, Exp2Op, ExpM1Op, ExpOp,
              FPowIOp, Log10Op, Log1pOp, Log2Op, LogOp, PowFOp, RsqrtOp, SinOp,
              SinhOp, SqrtOp, TanOp, TanhOp>(patterns);
  patterns.add(expandClamp);
  patterns.add(expandExp);
  patterns.add(expandIPowI);
  patterns.add(expandClassTest<IsInfOp, llvm::fcInf>);
  patterns.add(expandClassTest<IsNormalOp, llvm::fcNormal>);
  patterns.add(expandSincos);
  patterns.add(expandLog<LogOp>);
  patterns.add(expandLog<Log10Op>);
  populateExpansionPatterns(patterns, {"acosh", "asinh", "atanh", "cosh",
                                       "fpowi", "powf", "sinh", "tan"});
  populateMathPolynomialApproximationPatterns(patterns, [](StringRef name) {
    return !llvm::is_contained(
        {ExpOp::getOperationName(), LogOp::getOperationName(),
         Log2Op::getOperationName(), RsqrtOp::getOperationName()},
        name);
  });
}

} // namespace mlac
