#include "passes/Lowering/PortableMath.h"
#include "passes/Lowering/ToLLVM.h"
#include "passes/Passes.h"

using namespace mlir;

namespace mlac {

#define GEN_PASS_DEF_CONVERTTOHOST
#include "passes/Passes.h.inc"

static LogicalResult convert(ModuleOp module) {
  RewritePatternSet math(module.getContext());
  populatePortableMathPatterns(math);
  if (failed(expandArithmetic(module, std::move(math))))
    return failure();
  return convertToLLVM(module, RewritePatternSet(module.getContext()),
                       [](Operation *) { return false; });
}

namespace {

struct ConvertToHostPass : impl::ConvertToHostBase<ConvertToHostPass> {
  void runOnOperation() override {
    for (ModuleOp module : getKernelModules(getOperation()))
      if (failed(convert(module)))
        return signalPassFailure();
  }
};

} // namespace
} // namespace mlac
