#include "lib/Compiler/Report.h"

#include "dialect/Tile/Tile.h"
#include "lib/Compiler/Manifest.h"
#include "lib/Target/GpuTarget.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

namespace mlac {

static auto getKernels(ModuleOp module) {
  return llvm::make_filter_range(
      module.getOps<LLVM::LLVMFuncOp>(),
      [](LLVM::LLVMFuncOp function) { return !function.isExternal(); });
}

void warnOfSlowCode(ModuleOp kernels, const CodeObject &code) {
  for (const std::string &warning : code.warnings)
    emitWarning(kernels.getLoc(), warning);
  for (LLVM::LLVMFuncOp kernel : getKernels(kernels))
    if (int64_t bytes = code.resources.lookup(kernel.getName()).spilledBytes)
      emitWarning(kernel.getLoc())
          << "this kernel spills " << bytes << " bytes of registers";
}

/// How many blocks a processor can hold at once.
static int64_t countResidentBlocks(const GpuLimits &limits, BlockSize block,
                                   int64_t registers) {
  int64_t granted =
      llvm::alignTo(std::max<int64_t>(registers, 1), limits.registerGranule);
  return std::min(
      {limits.sharedBytesPerProcessor / std::max<int64_t>(block.sharedBytes, 1),
       limits.warpsPerProcessor * limits.warpSize / block.threads,
       limits.registersPerProcessor / (granted * block.threads)});
}

void Report::add(StringRef function, const Target &target, ModuleOp kernels,
                 const CodeObject &code) {
  for (LLVM::LLVMFuncOp kernel : getKernels(kernels)) {
    auto preset =
        kernel->getAttrOfType<StringAttr>(tile::TileDialect::kPresetAttr);
    BlockSize block = BlockSize::of(kernel);
    auto known = code.resources.find(kernel.getName());
    bool isKnown = known != code.resources.end();
    KernelResources used = isKnown ? known->second : KernelResources();
    auto show = [](bool shown, int64_t value) {
      return shown ? std::to_string(value) : "-";
    };
    const GpuTarget *gpu = target.asGpu();
    rows.push_back(
        {function.str(), target.getName().str(), preset ? preset.str() : "-",
         code.kind, show(gpu, block.threads), show(isKnown, used.registers),
         show(isKnown, used.spilledBytes), show(gpu, block.sharedBytes),
         isKnown ? std::to_string(countResidentBlocks(gpu->getLimits(), block,
                                                      used.registers))
                 : "-"});
  }
}

} // namespace mlac
