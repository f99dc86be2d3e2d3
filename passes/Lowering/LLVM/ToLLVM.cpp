#include "passes/Lowering/LLVM/ToLLVM.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Transforms/DialectConversion.h"
#include "passes/Lowering/LLVM/PortableMath.h"
#include "passes/Passes.h"
#include "passes/Support/Kernels.h"

using namespace mlir;

namespace mlac {

/// Stops later compilers from unrolling loops that a schedule has shaped.
static void keepLoopsRolled(Operation *root) {
  MLIRContext *context = root->getContext();
  auto unroll = LLVM::LoopUnrollAttr::get(
      context, /*disable=*/BoolAttr::get(context, true), {}, {}, {}, {}, {},
      {});
  auto annotation = LLVM::LoopAnnotationAttr::get(
      context, {}, {}, {}, unroll, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {});
  root->walk(
      [&](scf::ForOp loop) { loop->setAttr("loop_annotation", annotation); });
}

static LogicalResult convertModule(ModuleOp module,
                                   const LLVMConversion &conversion) {
  RewritePatternSet math(module.getContext());
  if (conversion.addMathPatterns)
    conversion.addMathPatterns(math);
  if (failed(expandMath(module, std::move(math))))
    return failure();
  for (func::FuncOp function : module.getOps<func::FuncOp>()) {
    auto threads =
        function->getAttrOfType<IntegerAttr>(tile::TileDialect::kThreadsAttr);
    if (!threads || !conversion.annotate)
      continue;
    conversion.annotate(function, threads.getInt());
    keepLoopsRolled(function);
  }

  RewritePatternSet patterns(module.getContext());
  if (conversion.addPatterns)
    conversion.addPatterns(patterns);
  LLVMTypeConverter types(module.getContext());
  populateSCFToControlFlowConversionPatterns(patterns);
  arith::populateArithToLLVMConversionPatterns(types, patterns);
  cf::populateControlFlowToLLVMConversionPatterns(types, patterns);
  populateFinalizeMemRefToLLVMConversionPatterns(types, patterns);
  populateFuncToLLVMConversionPatterns(types, patterns);
  populateMathToLLVMConversionPatterns(types, patterns);
  populateVectorToLLVMConversionPatterns(types, patterns);
  ub::populateUBToLLVMConversionPatterns(types, patterns);

  ConversionTarget target(*module.getContext());
  target.addLegalDialect<LLVM::LLVMDialect>();
  target.addLegalOp<ModuleOp, UnrealizedConversionCastOp>();
  if (conversion.isKept)
    target.markUnknownOpDynamicallyLegal(conversion.isKept);
  // Folding `memref.extract_strided_metadata` would add ops behind its back.
  ConversionConfig config;
  config.foldingMode = DialectConversionFoldingMode::Never;
  if (failed(applyFullConversion(module, target, std::move(patterns), config)))
    return failure();
  reconcileUnrealizedCasts(collect<UnrealizedConversionCastOp>(module));
  return success();
}

LogicalResult convertToLLVM(ModuleOp root, const LLVMConversion &conversion) {
  // A module that holds others holds their launch plans.
  for (ModuleOp module : collect<ModuleOp>(root))
    if (module.getOps<ModuleOp>().empty() &&
        failed(convertModule(module, conversion)))
      return failure();
  return success();
}

} // namespace mlac
