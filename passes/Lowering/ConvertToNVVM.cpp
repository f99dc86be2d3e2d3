#include "mlir/Conversion/NVVMToLLVM/NVVMToLLVM.h"
#include "passes/Kernels.h"
#include "passes/Lowering/PortableMath.h"
#include "passes/Lowering/ToLLVM.h"
#include "passes/Passes.h"

using namespace mlir;

namespace mlac {

#define GEN_PASS_DEF_CONVERTTONVVM
#include "passes/Passes.h.inc"

template <typename OpT>
static LogicalResult useInstruction(OpT op, PatternRewriter &rewriter) {
  if (!op.getType().isF32())
    return failure();
  StringRef name = isa<math::Exp2Op>(op) ? "llvm.nvvm.ex2.approx.ftz.f32"
                                         : "llvm.nvvm.lg2.approx.ftz.f";
  rewriter.replaceOpWithNewOp<LLVM::CallIntrinsicOp>(
      op, op.getType(), rewriter.getStringAttr(name), op.getOperand());
  return success();
}

static void annotate(func::FuncOp function) {
  Builder b(function);
  if (auto threads =
          function->getAttrOfType<IntegerAttr>(tile::TileDialect::kThreadsAttr)) {
    // ptxas lets roles trade registers only if it knows the block's share.
    using NVVM::NVVMDialect;
    function->setAttr(NVVMDialect::getKernelFuncAttrName(), b.getUnitAttr());
    function->setAttr(NVVMDialect::getReqntidAttrName(),
                      b.getDenseI32ArrayAttr(int32_t(threads.getInt())));
    function->setAttr(NVVMDialect::getMinctasmAttrName(),
                      b.getI32IntegerAttr(1));
  }

  // The exact forms call a subroutine, and any call serialises wgmma.
  function.walk([](arith::DivFOp op) { op.setFastmath(arith::FastMathFlags::afn); });
  function.walk([](math::SqrtOp op) { op.setFastmath(arith::FastMathFlags::afn); });
  function.walk([](math::RsqrtOp op) { op.setFastmath(arith::FastMathFlags::afn); });
  keepLoopsRolled(function);
}

static LogicalResult convert(ModuleOp module) {
  MLIRContext *context = module.getContext();
  RewritePatternSet math(context);
  populatePortableMathPatterns(math);
  math.add(useInstruction<math::Exp2Op>);
  math.add(useInstruction<math::Log2Op>);
  if (failed(expandArithmetic(module, std::move(math))))
    return failure();
  for (func::FuncOp function : module.getOps<func::FuncOp>())
    annotate(function);

  RewritePatternSet patterns(context);
  populateNVVMToLLVMConversionPatterns(patterns);
  return convertToLLVM(module, std::move(patterns), [](Operation *op) {
    auto ptx = dyn_cast<NVVM::BasicPtxBuilderInterface>(op);
    return isa<NVVM::NVVMDialect>(op->getDialect()) &&
           (!ptx || ptx.hasIntrinsic());
  });
}

namespace {

struct ConvertToNVVMPass : impl::ConvertToNVVMBase<ConvertToNVVMPass> {
  void runOnOperation() override {
    for (ModuleOp module : getKernelModules(getOperation()))
      if (failed(convert(module)))
        return signalPassFailure();
  }
};

} // namespace
} // namespace mlac
