#include "lib/Compiler/Report.h"

#include "dialect/Tile/Tile.h"
#include "lib/Compiler/Manifest.h"
#include "lib/Target/GpuTarget.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace mlac {

static auto getKernels(ModuleOp module) {
  return llvm::make_filter_range(
      module.getOps<LLVM::LLVMFuncOp>(),
      [](LLVM::LLVMFuncOp function) { return !function.isExternal(); });
}

/// A schedule's name, and then any limits, as in "seesaw (to 64 heads)".
static StringRef getLabel(LLVM::LLVMFuncOp kernel) {
  auto name = kernel->getAttrOfType<StringAttr>(tile::TileDialect::kPresetAttr);
  return name ? name.getValue() : "-";
}

/// A notice of the assembler's that names no kernel counts for each.
static std::vector<std::string> findSlowCode(LLVM::LLVMFuncOp kernel,
                                             const CodeObject &code) {
  std::vector<std::string> signs;
  for (const std::string &notice : code.warnings) {
    auto isNamed = [&](StringRef name) {
      return StringRef(notice).contains(("'" + name + "'").str());
    };
    if (isNamed(kernel.getName()) ||
        llvm::none_of(code.resources.keys(), isNamed))
      signs.push_back(notice);
  }
  if (int64_t bytes = code.resources.lookup(kernel.getName()).spilledBytes)
    signs.push_back(
        llvm::formatv("this kernel spills {0} bytes of registers", bytes));
  return signs;
}

void warnOfSlowCode(ModuleOp kernels, const CodeObject &code,
                    const llvm::StringSet<> &schedules) {
  for (LLVM::LLVMFuncOp kernel : getKernels(kernels))
    if (schedules.contains(getLabel(kernel).split(" (").first))
      for (const std::string &sign : findSlowCode(kernel, code))
        emitWarning(kernel.getLoc(), sign);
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
    StringRef schedule = getLabel(kernel);
    BlockSize block = BlockSize::of(kernel);
    auto known = code.resources.find(kernel.getName());
    bool isKnown = known != code.resources.end();
    KernelResources used = isKnown ? known->second : KernelResources();
    auto show = [](bool shown, int64_t value) {
      return shown ? std::to_string(value) : "-";
    };
    const GpuTarget *gpu = target.asGpu();
    rows.push_back(
        {function.str(), target.getName().str(), schedule.str(), code.kind,
         show(gpu, block.threads), show(isKnown, used.registers),
         show(isKnown, used.spilledBytes), show(gpu, block.sharedBytes),
         isKnown ? std::to_string(countResidentBlocks(gpu->getLimits(), block,
                                                      used.registers))
                 : "-"});
    for (const std::string &sign : findSlowCode(kernel, code))
      notes += llvm::formatv("note: {0}, {1}, {2}: {3}\n", function,
                             target.getName(), schedule, sign);
  }
}

void Report::print(llvm::raw_ostream &os) const {
  printTable(rows, os);
  os << notes;
}

} // namespace mlac
