// Converts one thread's code to the LLVM and ROCDL dialects.

#include "passes/Lowering/LLVM/ToLLVM.h"
#include "passes/Passes.h"

using namespace mlir;

namespace mlac {

#define GEN_PASS_DEF_CONVERTTOROCDL
#include "passes/Passes.h.inc"

/// LLVM's own intrinsics would add code for subnormal numbers.
template <typename OpT, typename InstructionT>
static LogicalResult useInstruction(OpT op, PatternRewriter &rewriter) {
  if (!op.getType().isF32())
    return failure();
  rewriter.replaceOpWithNewOp<InstructionT>(op, op.getType(), op.getOperand());
  return success();
}

static void addMathPatterns(RewritePatternSet &patterns) {
  patterns.add(useInstruction<math::Exp2Op, ROCDL::ROCDLExp2>);
  patterns.add(useInstruction<math::Log2Op, ROCDL::ROCDLLog>);
}

static void annotate(func::FuncOp kernel, int64_t threads) {
  // The block's size tells LLVM how many registers a lane may have.
  Builder b(kernel);
  auto *rocdl = kernel.getContext()->getLoadedDialect<ROCDL::ROCDLDialect>();
  rocdl->getKernelAttrHelper().setAttr(kernel, b.getUnitAttr());
  rocdl->getFlatWorkGroupSizeAttrHelper().setAttr(
      kernel, b.getStringAttr(Twine(threads) + "," + Twine(threads)));
  // With more than a wave to each of the four SIMDs, all of a lane's registers
  // can be ordinary ones, but LLVM would still set half aside.
  if (threads > 4 * 64)
    kernel->setAttr("passthrough", b.getArrayAttr(b.getStrArrayAttr(
                                       {"amdgpu-agpr-alloc", "0"})));
}

static bool isROCDL(Operation *op) {
  return isa_and_present<ROCDL::ROCDLDialect>(op->getDialect());
}

namespace {

struct ConvertToROCDLPass : impl::ConvertToROCDLBase<ConvertToROCDLPass> {
  void transform() override {
    if (failed(
            convertToLLVM(getOperation(), {.addMathPatterns = addMathPatterns,
                                           .annotate = annotate,
                                           .isKept = isROCDL})))
      signalPassFailure();
  }
};

} // namespace
} // namespace mlac
