// Converts one thread's code to the LLVM and NVVM dialects.

#include "mlir/Conversion/NVVMToLLVM/NVVMToLLVM.h"
#include "passes/Lowering/LLVM/ToLLVM.h"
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

static void addMathPatterns(RewritePatternSet &patterns) {
  patterns.add(useInstruction<math::Exp2Op>);
  patterns.add(useInstruction<math::Log2Op>);
}

static void passTensorMap(func::FuncOp kernel, unsigned argument) {
  constexpr int64_t kBytes = 128, kAlignment = 64;
  using LLVM::LLVMDialect;
  Builder b(kernel);
  kernel.setArgAttr(
      argument, LLVMDialect::getByValAttrName(),
      TypeAttr::get(LLVM::LLVMArrayType::get(b.getI8Type(), kBytes)));
  kernel.setArgAttr(argument, LLVMDialect::getAlignAttrName(),
                    b.getI64IntegerAttr(kAlignment));
  kernel.setArgAttr(argument, NVVM::NVVMDialect::getGridConstantAttrName(),
                    b.getUnitAttr());
}

static void annotate(func::FuncOp kernel, int64_t threads) {
  // ptxas lets roles trade registers only if it knows how many the block starts
  // with.
  using NVVM::NVVMDialect;
  Builder b(kernel);
  kernel->setAttr(NVVMDialect::getKernelFuncAttrName(), b.getUnitAttr());
  kernel->setAttr(NVVMDialect::getReqntidAttrName(),
                  b.getDenseI32ArrayAttr(int32_t(threads)));
  auto resident =
      kernel->getAttrOfType<IntegerAttr>(tile::TileDialect::kResidentAttr);
  kernel->setAttr(
      NVVMDialect::getMinctasmAttrName(),
      b.getI32IntegerAttr(resident ? int32_t(resident.getInt()) : 1));
  if (auto cluster =
          kernel->getAttrOfType<IntegerAttr>(tile::TileDialect::kClusterAttr))
    kernel->setAttr(NVVMDialect::getClusterDimAttrName(),
                    b.getDenseI32ArrayAttr({int32_t(cluster.getInt()), 1, 1}));
  for (BlockArgument argument : kernel.getArguments())
    if (isa<LLVM::LLVMPointerType>(argument.getType()))
      passTensorMap(kernel, argument.getArgNumber());
}

/// NVVM ops without an intrinsic become inline assembly.
static bool hasIntrinsic(Operation *op) {
  auto ptx = dyn_cast<NVVM::BasicPtxBuilderInterface>(op);
  return isa_and_present<NVVM::NVVMDialect>(op->getDialect()) &&
         (!ptx || ptx.hasIntrinsic());
}

namespace {

struct ConvertToNVVMPass : impl::ConvertToNVVMBase<ConvertToNVVMPass> {
  void transform() override {
    if (failed(
            convertToLLVM(getOperation(), {addMathPatterns, annotate,
                                           populateNVVMToLLVMConversionPatterns,
                                           hasIntrinsic})))
      signalPassFailure();
  }
};

} // namespace
} // namespace mlac
