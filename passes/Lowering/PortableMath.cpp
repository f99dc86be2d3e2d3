#include "passes/Lowering/PortableMath.h"

#include "lib/Support/Emitter.h"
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
  rewriter.replaceOp(op, b.mul(math::Log2Op::create(b, op.getOperand()), factor));
  return success();
}

void populatePortableMathPatterns(RewritePatternSet &patterns) {
  using namespace math;
  addWidening<AcosOp, AcoshOp, AsinOp, AsinhOp, Atan2Op, AtanOp, AtanhOp, CbrtOp,
              CosOp, CoshOp, ErfOp, ErfcOp, Exp2Op, ExpM1Op, ExpOp, FPowIOp,
              Log10Op, Log1pOp, Log2Op, LogOp, PowFOp, RsqrtOp, SinOp, SinhOp,
              SqrtOp, TanOp, TanhOp>(patterns);
  patterns.add(expandExp);
  patterns.add(expandLog<LogOp>);
  patterns.add(expandLog<Log10Op>);
  populateExpansionPatterns(patterns, {"acosh", "asinh", "atanh", "clampf", "cosh",
                                       "fpowi", "powf", "sinh", "tan"});
  populateMathPolynomialApproximationPatterns(patterns, [](StringRef name) {
    return !llvm::is_contained({ExpOp::getOperationName(), LogOp::getOperationName(),
                                Log2Op::getOperationName(),
                                RsqrtOp::getOperationName()},
                               name);
  });
}

} // namespace mlac
