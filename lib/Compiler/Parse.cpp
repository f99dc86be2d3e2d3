#include "dialect/MLA/MLA.h"
#include "dialect/MLA/Signature.h"
#include "lib/Compiler/Compiler.h"
#include "lib/Support/Source.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/ROCDL/ROCDLToLLVMIRTranslation.h"
#include "passes/Passes.h"

using namespace mlir;

namespace mlac {

void registerDialects(DialectRegistry &registry) {
  registry
      .insert<arith::ArithDialect, bufferization::BufferizationDialect,
              cf::ControlFlowDialect, func::FuncDialect, linalg::LinalgDialect,
              math::MathDialect, memref::MemRefDialect, mla::MLADialect,
              scf::SCFDialect, tensor::TensorDialect, tile::TileDialect,
              vector::VectorDialect>();
  registerBuiltinDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registerNVVMDialectTranslation(registry);
  registerROCDLDialectTranslation(registry);
}

void nameOperands(func::FuncOp function,
                  function_ref<StringRef(BlockArgument)> getSpelling) {
  StringRef attr = mla::MLADialect::kNameAttr;
  Builder b(function);
  for (auto [index, argument] : llvm::enumerate(function.getArguments()))
    if (StringRef name = getSpelling(argument).ltrim('%');
        !name.empty() && !function.getArgAttr(index, attr))
      function.setArgAttr(index, attr, b.getStringAttr(name));
  auto names = llvm::map_to_vector(
      llvm::seq(function.getNumResults()),
      [&](unsigned index) { return mla::getResultName(function, index); });
  for (auto [index, name] : llvm::enumerate(names))
    function.setResultAttr(index, attr, b.getStringAttr(name));
}

OwningOpRef<ModuleOp> parseProgram(llvm::SourceMgr &sources,
                                   MLIRContext &context) {
  AsmParserState state;
  OwningOpRef<ModuleOp> module = parseSource(sources, context, &state);
  auto getSpelling = [&](BlockArgument argument) {
    auto [start, end] = state.getBlockDef(argument.getOwner())
                            ->arguments[argument.getArgNumber()]
                            .loc;
    return StringRef(start.getPointer(), end.getPointer() - start.getPointer());
  };
  if (module)
    for (func::FuncOp function : module->getOps<func::FuncOp>())
      if (!function.isDeclaration())
        nameOperands(function, getSpelling);
  return module;
}

} // namespace mlac
