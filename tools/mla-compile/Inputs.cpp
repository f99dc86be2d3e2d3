#include "tools/mla-compile/Inputs.h"

#include "dialect/Tile/Tile.h"
#include "lib/Compiler/Compiler.h"
#include "mlir/IR/Verifier.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;
using llvm::MemoryBuffer;
using llvm::SourceMgr;

namespace mlac::compile {

llvm::Error addKernels(ArrayRef<model::StockKernel> kernels,
                       bool batchInvariant, SourceMgr &sources) {
  llvm::StringSet<> added;
  for (model::StockKernel kernel : kernels) {
    if (batchInvariant && kernel.name.family == "attention")
      kernel.name.options.try_emplace("batch_invariant");
    std::string name = kernel.name.str();
    if (!added.insert(name).second)
      continue;
    llvm::Expected<std::string> text = model::writeProgram(kernel);
    if (!text)
      return text.takeError();
    sources.AddNewSourceBuffer(
        MemoryBuffer::getMemBufferCopy(*text, "<" + name + ">"), SMLoc());
  }
  return llvm::Error::success();
}

static auto getBuffers(const SourceMgr &sources) {
  return llvm::map_range(
      llvm::seq(sources.getNumBuffers()),
      [&](unsigned index) { return sources.getMemoryBuffer(index + 1); });
}

std::string joinText(const SourceMgr &sources) {
  return llvm::join(llvm::map_to_vector(getBuffers(sources),
                                        std::mem_fn(&MemoryBuffer::getBuffer)),
                    "\n");
}

/// The joined module can say only once where the pipeline resumes.
static bool areLoweredAlike(ModuleOp first, ModuleOp second) {
  using tile::TileDialect;
  return llvm::all_of(
      ArrayRef{TileDialect::kAfterAttr, TileDialect::kTargetAttr},
      [&](StringRef name) {
        return first->getAttr(name) == second->getAttr(name);
      });
}

OwningOpRef<ModuleOp> parseAll(const SourceMgr &sources, MLIRContext &context) {
  OwningOpRef<ModuleOp> all;
  for (const MemoryBuffer *buffer : llvm::to_vector(getBuffers(sources))) {
    SourceMgr alone;
    alone.AddNewSourceBuffer(MemoryBuffer::getMemBuffer(*buffer), SMLoc());
    OwningOpRef<ModuleOp> one = parseProgram(alone, context);
    if (!one)
      return nullptr;
    if (all && !areLoweredAlike(*all, *one)) {
      emitError(one->getLoc())
          << "this file is not lowered as far as those before it, or not for "
             "the same target; compile it to a bundle of its own";
      return nullptr;
    }
    if (all)
      all->getBody()->getOperations().splice(all->end(),
                                             one->getBody()->getOperations());
    else
      all = std::move(one);
  }
  // Two inputs may define one name.
  if (failed(verify(*all, /*verifyRecursively=*/false)))
    return nullptr;
  return all;
}

} // namespace mlac::compile
