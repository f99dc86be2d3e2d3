#include "passes/Support/ResumablePass.h"

#include "passes/Support/Kernels.h"

using namespace mlir;
using mlac::tile::TileDialect;

namespace mlac {

void ResumablePass::chain(ArrayRef<OpPassManager *> groups, size_t first,
                          StringRef target) {
  Position next{target.str()};
  for (OpPassManager *passes : groups)
    for (Pass &pass : llvm::drop_begin(passes->getPasses(), first)) {
      if (!pass.getArgument().starts_with("mla-"))
        continue;
      static_cast<ResumablePass &>(pass).position = next;
      next.earlier.push_back(pass.getArgument().str());
    }
}

FailureOr<bool> ResumablePass::isDue(const Position &place) {
  ModuleOp module = getOperation();
  if (auto own = module->getAttrOfType<StringAttr>(TileDialect::kTargetAttr);
      own && own != place.target)
    return emitError(module.getLoc())
           << "this module is lowered for '" << own.getValue()
           << "', so it cannot be compiled for '" << place.target
           << "'; start again from its source program";
  auto last = module->getAttrOfType<StringAttr>(TileDialect::kAfterAttr);
  return !last || llvm::is_contained(place.earlier, last.getValue());
}

void ResumablePass::runOnOperation() {
  std::optional<bool> due = position ? isDue(*position) : true;
  if (!due)
    return signalPassFailure();
  if (!*due)
    return markAllAnalysesPreserved();
  transform();
  if (getPassState().preservedAnalyses.isAll() ||
      getPassState().irAndPassFailed.getInt())
    return;
  for (ModuleOp module : getSubjects())
    module->setAttr(TileDialect::kAfterAttr,
                    StringAttr::get(&getContext(), getArgument()));
}

SmallVector<ModuleOp> KernelPass::getSubjects() {
  // A module that holds others holds their launch plans.
  return llvm::filter_to_vector(
      collect<ModuleOp>(getOperation()),
      [](ModuleOp module) { return module.getOps<ModuleOp>().empty(); });
}

} // namespace mlac
