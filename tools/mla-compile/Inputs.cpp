#include "tools/mla-compile/Inputs.h"

#include "dialect/Tile/Tile.h"
#include "lib/Compiler/Compiler.h"
#include "lib/Model/StockKernels.h"
#include "mlir/IR/Verifier.h"

using namespace mlir;
using llvm::MemoryBuffer;
using llvm::SourceMgr;

namespace mlac::compile {

static auto getBuffers(const SourceMgr &sources) {
  return llvm::map_range(
      llvm::seq(sources.getNumBuffers()),
      [&](unsigned index) { return sources.getMemoryBuffer(index + 1); });
}

std::string printAll(const SourceMgr &sources, ModuleOp kernels) {
  std::string text;
  llvm::raw_string_ostream os(text);
  llvm::interleave(
      getBuffers(sources), os,
      [&](const MemoryBuffer *buffer) { os << buffer->getBuffer(); }, "\n");
  if (!text.empty() && !kernels.getBody()->empty())
    os << "\n";
  model::printKernels(kernels, os);
  return text;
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

OwningOpRef<ModuleOp> joinAll(const SourceMgr &sources, ModuleOp kernels) {
  OwningOpRef<ModuleOp> all;
  auto append = [&](OwningOpRef<ModuleOp> one) -> LogicalResult {
    if (!all) {
      all = std::move(one);
      return success();
    }
    if (!one->getBody()->empty() && !areLoweredAlike(*all, *one))
      return emitError(one->getLoc())
             << "this file is not lowered as far as those before it, or not "
                "for the same target; compile it to a bundle of its own";
    all->getBody()->getOperations().splice(all->end(),
                                           one->getBody()->getOperations());
    return success();
  };
  for (const MemoryBuffer *buffer : llvm::to_vector(getBuffers(sources))) {
    SourceMgr alone;
    alone.AddNewSourceBuffer(MemoryBuffer::getMemBuffer(*buffer), SMLoc());
    OwningOpRef<ModuleOp> one = parseProgram(alone, *kernels.getContext());
    if (!one || failed(append(std::move(one))))
      return nullptr;
  }
  if (failed(verify(kernels)) || failed(append(kernels.clone())))
    return nullptr;
  // Two inputs may define one name.
  if (failed(verify(*all, /*verifyRecursively=*/false)))
    return nullptr;
  return all;
}

} // namespace mlac::compile
